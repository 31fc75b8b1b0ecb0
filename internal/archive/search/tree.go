package search

import (
	"context"
	"slices"

	"github.com/ebb/ebb/internal/archive/format"
)

// This file is the one place that follows a segment's joins. Searches, restores, reindex and erasures all go by it.

// joinSide is some rows of one of the two tables of a join.
type joinSide struct {
	slot    int
	columns []string
	rows    format.RowSet
}

func (c *Contents) parentSide(join format.Join, rows format.RowSet) joinSide {
	return joinSide{c.SlotOf(join.Parent), join.ParentColumns, rows}
}

// childSide leaves out the rows of a polymorphic table that belong to another kind of parent.
func (c *Contents) childSide(ctx context.Context, join format.Join, rows format.RowSet) (joinSide, error) {
	side := joinSide{join.Table, join.Columns, rows}
	if join.KindColumn == "" {
		return side, nil
	}
	side.rows = nil
	places, _ := c.Tables[join.Table].Places(join.KindColumn)
	err := c.Scan(ctx, join.Table, places, rows, func(n int, texts [][]byte) error {
		if texts[0] != nil && string(texts[0]) == join.Kind {
			side.rows.Add(n)
		}
		return nil
	})
	return side, err
}

// follow returns the rows of one side that join a row of the other. If see is not nil, it gets each of them with the rows that it joins.
func (c *Contents) follow(ctx context.Context, join format.Join, from, to joinSide, see func(row int, fromRows []int)) (joined format.RowSet, err error) {
	if from.rows.Count() == 0 {
		return nil, nil
	}
	spelt, err := c.joinSpellings(ctx, join)
	if err != nil {
		return nil, err
	}
	byKey := map[string][]int{}
	if err := c.scanKeys(ctx, from, spelt, func(n int, key []byte) { byKey[string(key)] = append(byKey[string(key)], n) }); err != nil {
		return nil, err
	}
	err = c.scanKeys(ctx, to, spelt, func(n int, key []byte) {
		fromRows := byKey[string(key)]
		if len(fromRows) == 0 {
			return
		}
		joined.Add(n)
		if see != nil {
			see(n, fromRows)
		}
	})
	return joined, err
}

// scanKeys shows the key of each row, unless a part of it is NULL.
func (c *Contents) scanKeys(ctx context.Context, side joinSide, spelt []spellings, see func(n int, key []byte)) error {
	places, _ := c.Tables[side.slot].Places(side.columns...)
	keyer := format.NewKeyer(c.Tables[side.slot], places)
	return c.files[side.slot].ScanText(ctx, places, side.rows, func(n int, texts [][]byte) error {
		for i, text := range texts {
			if spelt[i] != nil && text != nil {
				texts[i] = spelt[i][string(text)]
			}
		}
		if key, whole := keyer.Key(texts); whole {
			see(n, key)
		}
		return nil
	})
}

func (c *Contents) children(ctx context.Context, join format.Join, parents, among format.RowSet, see func(child int, parents []int)) (format.RowSet, error) {
	if parents.Count() == 0 {
		return nil, nil
	}
	children, err := c.childSide(ctx, join, among)
	if err != nil {
		return nil, err
	}
	return c.follow(ctx, join, c.parentSide(join, parents), children, see)
}

// ChildrenOf returns the children that some rows have by one join.
func (c *Contents) ChildrenOf(ctx context.Context, join format.Join, parents format.RowSet) (format.RowSet, error) {
	return c.children(ctx, join, parents, format.AllRows(c.Tables[join.Table].Rows), nil)
}

// ParentsOf returns the parents that some rows have by one join.
func (c *Contents) ParentsOf(ctx context.Context, join format.Join, children format.RowSet) (format.RowSet, error) {
	side, err := c.childSide(ctx, join, children)
	if err != nil {
		return nil, err
	}
	return c.follow(ctx, join, side, c.parentSide(join, format.AllRows(c.Tables[c.SlotOf(join.Parent)].Rows)), nil)
}

// AddDescendants adds to some rows of each table their children, the children of those, and so on.
func (c *Contents) AddDescendants(ctx context.Context, rows []format.RowSet) error {
	// A manifest lists each join after the one that leads to its parent.
	for _, join := range c.Joins {
		children, err := c.ChildrenOf(ctx, join, rows[c.SlotOf(join.Parent)])
		if err != nil {
			return err
		}
		rows[join.Table] = rows[join.Table].With(children)
	}
	return nil
}

// unitTree says which rows are whose children, below some roots.
type unitTree struct {
	manifest *format.Manifest
	// reached has the rows of each node: the root, and then one for each join.
	reached []format.RowSet
	// children has, for each join, the children of each parent row.
	children []map[int][]int
}

// walk finds the units of some roots, among the rows that have left the database.
func (c *Contents) walk(ctx context.Context, roots format.RowSet) (*unitTree, error) {
	tree := &unitTree{manifest: c.Manifest, reached: []format.RowSet{roots}}
	for _, join := range c.Joins {
		byParent := map[int][]int{}
		reached, err := c.children(ctx, join, tree.reached[join.Parent], c.Offered(join.Table), func(child int, parents []int) {
			for _, parent := range parents {
				byParent[parent] = append(byParent[parent], child)
			}
		})
		if err != nil {
			return nil, err
		}
		if join.Also != 0 {
			reached = reached.With(tree.reached[join.Also])
		}
		tree.reached, tree.children = append(tree.reached, reached), append(tree.children, byParent)
	}
	return tree, nil
}

// rows returns the reached rows, table by table.
func (t *unitTree) rows() []format.RowSet {
	rows := make([]format.RowSet, len(t.manifest.Tables))
	for node, reached := range t.reached {
		slot := t.manifest.SlotOf(node)
		rows[slot] = rows[slot].With(reached)
	}
	return rows
}

// below lists the rows of a root's unit, parents first and each once, without the root.
func (t *unitTree) below(root int) (places []Place) {
	if len(t.manifest.Joins) == 0 {
		return nil
	}
	nodes, seen := [][]int{{root}}, map[Place]bool{{0, root}: true}
	for i, join := range t.manifest.Joins {
		var rows []int
		for _, parent := range nodes[join.Parent] {
			rows = append(rows, t.children[i][parent]...)
		}
		for _, row := range rows {
			if place := (Place{join.Table, row}); !seen[place] {
				seen[place], places = true, append(places, place)
			}
		}
		if join.Also != 0 {
			rows = slices.Compact(slices.Sorted(slices.Values(append(rows, nodes[join.Also]...))))
		}
		nodes = append(nodes, rows)
	}
	return places
}
