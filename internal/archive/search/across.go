package search

import (
	"context"

	"github.com/ebb/ebb/internal/archive/format"
)

// joinSide is one of the two tables of a join.
type joinSide struct {
	slot    int
	columns []string
}

// ChildrenOf returns the rows that hang on some parent rows by a join.
func (c *Contents) ChildrenOf(ctx context.Context, join format.Join, parents format.RowSet) (format.RowSet, error) {
	children, err := c.across(ctx, join, joinSide{c.SlotOf(join.Parent), join.ParentColumns}, joinSide{join.Table, join.Columns}, parents)
	if err != nil {
		return nil, err
	}
	return c.ofKind(ctx, join, children)
}

// ParentsOf returns the rows on which some child rows hang by a join.
func (c *Contents) ParentsOf(ctx context.Context, join format.Join, children format.RowSet) (format.RowSet, error) {
	children, err := c.ofKind(ctx, join, children)
	if err != nil {
		return nil, err
	}
	return c.across(ctx, join, joinSide{join.Table, join.Columns}, joinSide{c.SlotOf(join.Parent), join.ParentColumns}, children)
}

func (c *Contents) across(ctx context.Context, join format.Join, from, to joinSide, rows format.RowSet) (joined format.RowSet, err error) {
	if rows.Count() == 0 {
		return nil, nil
	}
	spelt, err := c.joinSpellings(ctx, join)
	if err != nil {
		return nil, err
	}
	keys := map[string]bool{}
	if err := c.scanKeys(ctx, from.slot, from.columns, spelt, rows, func(_ int, key []byte) { keys[string(key)] = true }); err != nil {
		return nil, err
	}
	err = c.scanKeys(ctx, to.slot, to.columns, spelt, format.AllRows(c.Tables[to.slot].Rows), func(n int, key []byte) {
		if keys[string(key)] {
			joined.Add(n)
		}
	})
	return joined, err
}
