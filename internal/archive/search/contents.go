package search

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/engine/ledger"
)

// Contents is a pick's data files, each checked in full against the manifest.
type Contents struct {
	*Pick
	reader *Reader
	files  []*format.DataFile
}

// Load fetches a pick's files. If one has a Fault, nothing of the segment is offered.
func (r *Reader) Load(ctx context.Context, pick *Pick) (*Contents, error) {
	c := &Contents{Pick: pick, reader: r}
	for _, table := range pick.storedTables() {
		file, err := format.OpenChecked(ctx, r.Store, table)
		if err != nil {
			c.Close()
			return nil, r.orMoved(ctx, pick.Segment, err)
		}
		c.files = append(c.files, file)
	}
	return c, nil
}

// orMoved tells a file that a run has just replaced or expired from one that is lost.
func (r *Reader) orMoved(ctx context.Context, s *Segment, err error) error {
	if fault, ok := errors.AsType[*format.Fault](err); !ok || fault.Kind != format.FaultMissing || s.Entry == nil {
		return err
	}
	if now, unread := r.book.Segment(ctx, s.Segment); errors.Is(unread, ledger.ErrNoSegment) || now.State == ledger.SegmentDiscarded {
		return fmt.Errorf("segment %s: %w: run again", s.Segment, ledger.ErrSegmentMoved)
	}
	return err
}

// Close lets go of the files.
func (c *Contents) Close() {
	for _, file := range c.files {
		file.Close()
	}
}

// Scan shows some columns of some of a table's rows as text, with nil for NULL. The texts are
// only valid during the call.
func (c *Contents) Scan(ctx context.Context, slot int, places []int, rows format.RowSet, see func(n int, texts [][]byte) error) error {
	if c.conversions == nil {
		return c.files[slot].ScanText(ctx, places, rows, see)
	}
	converted := make([][]byte, len(places))
	return c.files[slot].ScanText(ctx, places, rows, func(n int, texts [][]byte) error {
		for i, text := range texts {
			converted[i] = text
			if convert := c.conversions[[2]int{slot, places[i]}]; convert != nil && text != nil {
				converted[i] = convert(text)
			}
		}
		return see(n, converted)
	})
}

// Read returns some of a table's rows whole, each under its number.
func (c *Contents) Read(ctx context.Context, slot int, rows format.RowSet) ([][][]byte, error) {
	table := c.Tables[slot]
	places, _ := table.Places(table.ColumnNames()...)
	read := make([][][]byte, rows.Last(0, int(table.Rows))+1)
	err := c.Scan(ctx, slot, places, rows, func(n int, texts [][]byte) error {
		line := append([]byte{}, bytes.Join(texts, nil)...)
		read[n] = make([][]byte, len(texts))
		for i, text := range texts {
			if text != nil {
				read[n][i], line = line[:len(text):len(text)], line[len(text):]
			}
		}
		return nil
	})
	return read, err
}

// Whole returns all of the segment's rows, table by table, if the pick has all of its units.
func (c *Contents) Whole(ctx context.Context) ([]format.RowSet, error) {
	roots, err := c.reader.roots(ctx, c.Segment)
	if err != nil || roots.Without(c.Roots).Count() > 0 {
		return nil, err
	}
	rows := make([]format.RowSet, len(c.Tables))
	for slot := range rows {
		rows[slot] = c.offered(slot)
	}
	return rows, nil
}

// links says which rows hang on which, below some roots.
type links struct {
	// reached has the rows of each node: the root, and then one for each join.
	reached []format.RowSet
	// children has, for each join, the rows that hang on each parent row.
	children []map[int][]int
}

func (c *Contents) link(ctx context.Context, roots format.RowSet) (*links, error) {
	l := &links{reached: []format.RowSet{roots}}
	for _, join := range c.Joins {
		spelt, err := c.joinSpellings(ctx, join)
		if err != nil {
			return nil, err
		}
		parents := map[string][]int{}
		err = c.scanKeys(ctx, c.SlotOf(join.Parent), join.ParentColumns, spelt, l.reached[join.Parent], func(n int, key []byte) {
			parents[string(key)] = append(parents[string(key)], n)
		})
		if err != nil {
			return nil, err
		}
		ofKind, err := c.ofKind(ctx, join, c.offered(join.Table))
		if err != nil {
			return nil, err
		}
		var reached format.RowSet
		children := map[int][]int{}
		err = c.scanKeys(ctx, join.Table, join.Columns, spelt, ofKind, func(n int, key []byte) {
			for _, parent := range parents[string(key)] {
				children[parent] = append(children[parent], n)
				reached.Add(n)
			}
		})
		if err != nil {
			return nil, err
		}
		l.reached, l.children = append(l.reached, reached), append(l.children, children)
	}
	return l, nil
}

// ofKind returns those of a child's rows that a join may take: all, but in a polymorphic table.
func (c *Contents) ofKind(ctx context.Context, join format.Join, given format.RowSet) (rows format.RowSet, err error) {
	if join.KindColumn == "" {
		return given, nil
	}
	places, _ := c.Tables[join.Table].Places(join.KindColumn)
	err = c.Scan(ctx, join.Table, places, given, func(n int, texts [][]byte) error {
		if texts[0] != nil && string(texts[0]) == join.Kind {
			rows.Add(n)
		}
		return nil
	})
	return rows, err
}

func (c *Contents) scanKeys(ctx context.Context, slot int, columns []string, spelt []spellings, rows format.RowSet, see func(n int, key []byte)) error {
	places, _ := c.Tables[slot].Places(columns...)
	keyer := format.NewKeyer(c.Tables[slot], places)
	return c.files[slot].ScanText(ctx, places, rows, func(n int, texts [][]byte) error {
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

// rowsOf returns the reached rows, table by table.
func (l *links) rowsOf(m *format.Manifest) []format.RowSet {
	rows := make([]format.RowSet, len(m.Tables))
	for node, reached := range l.reached {
		rows[m.SlotOf(node)] = rows[m.SlotOf(node)].With(reached)
	}
	return rows
}

// Place is a row of a segment.
type Place struct{ Slot, Row int }

// below lists the rows of a root's unit, parents first and each once, without the root.
func (l *links) below(m *format.Manifest, root int) (places []Place) {
	if len(m.Joins) == 0 {
		return nil
	}
	nodes, seen := [][]int{{root}}, map[Place]bool{{0, root}: true}
	for i, join := range m.Joins {
		var rows []int
		for _, parent := range nodes[join.Parent] {
			rows = append(rows, l.children[i][parent]...)
		}
		for _, row := range rows {
			if place := (Place{join.Table, row}); !seen[place] {
				seen[place], places = true, append(places, place)
			}
		}
		nodes = append(nodes, rows)
	}
	return places
}

// Group is one unit, or several that share a row. They left the database together, and go back together.
type Group struct {
	Roots []int
	// Rows has the roots too.
	Rows []Place
}

// Groups returns the groups that have a chosen unit.
func (c *Contents) Groups(ctx context.Context) ([]Group, error) {
	all, err := c.reader.roots(ctx, c.Segment)
	if err != nil {
		return nil, err
	}
	all = all.With(c.Roots)
	l, err := c.link(ctx, all)
	if err != nil {
		return nil, err
	}
	for slot, reached := range l.rowsOf(c.Manifest) {
		if lost := c.offered(slot).Without(reached).Count(); lost > 0 {
			return nil, fmt.Errorf("%d rows of %s in segment %s spell their parent's key in another way, so their units cannot be told apart: "+
				"restore the rule with --all --into a new schema", lost, c.Tables[slot], c.Manifest.Segment)
		}
	}
	var groups []Group
	// leader is a forest over the groups, in which each tree becomes one.
	var leader []int
	find := func(g int) int {
		for ; leader[g] != g; g = leader[g] {
			leader[g] = leader[leader[g]]
		}
		return g
	}
	owner := map[Place]int{}
	for root := range all.Without(c.stale).All() {
		g, group := len(groups), Group{Roots: []int{root}}
		leader = append(leader, g)
		for _, place := range append([]Place{{0, root}}, l.below(c.Manifest, root)...) {
			if other, shared := owner[place]; shared {
				a, b := find(g), find(other)
				leader[max(a, b)] = min(a, b)
			} else {
				owner[place], group.Rows = g, append(group.Rows, place)
			}
		}
		groups = append(groups, group)
	}
	chosen := make([]bool, len(groups))
	for g, group := range groups {
		first := find(g)
		chosen[first] = chosen[first] || c.Roots.Has(group.Roots[0])
		if first != g {
			groups[first] = Group{append(groups[first].Roots, group.Roots...), append(groups[first].Rows, group.Rows...)}
		}
	}
	kept := groups[:0]
	for g, group := range groups {
		if chosen[g] {
			kept = append(kept, group)
		}
	}
	return kept, nil
}
