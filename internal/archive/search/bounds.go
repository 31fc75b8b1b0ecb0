package search

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/human"
)

// valueOverhead is the memory that a value takes besides its text.
const valueOverhead = 24

// Bounds keep one search small enough for a server. Zero is no bound.
type Bounds struct {
	// Matches bounds the units that the query chooses, and Bytes the memory of the rows that are read.
	Matches, Bytes int64
}

// TooLarge is the refusal of a search that goes past its Bounds.
type TooLarge string

func (t TooLarge) Error() string { return string(t) }

// Within returns a reader for one search.
func (r *Reader) Within(bounds Bounds) *Reader {
	bounded := *r
	bounded.allowance = &allowance{Bounds: bounds}
	return &bounded
}

type allowance struct {
	Bounds
	spent atomic.Int64
}

func (a *allowance) admit(picks []*Pick) error {
	if a == nil || a.Matches == 0 || (&Selection{Picks: picks}).Units() <= a.Matches {
		return nil
	}
	return TooLarge(fmt.Sprintf("more than %s match: give a key, a search field or a shorter period, or use ebb archive search", human.Counted(a.Matches, "unit")))
}

func (a *allowance) spend(texts [][]byte) error {
	if a == nil || a.Bytes == 0 {
		return nil
	}
	size := valueOverhead * len(texts)
	for _, text := range texts {
		size += len(text)
	}
	if a.spent.Add(int64(size)) > a.Bytes {
		return TooLarge(fmt.Sprintf("these units take more than %s: ask for fewer at a time, or use ebb archive search", human.Size(a.Bytes)))
	}
	return nil
}

// Window returns the selection without its first units, and with at most limit of the others. A limit of 0 is none.
func (s *Selection) Window(offset, limit int64) *Selection {
	window := &Selection{}
	var n int64
	for _, pick := range s.Picks {
		part := *pick
		part.Roots = nil
		for root := range pick.Roots.All() {
			if n >= offset && (limit == 0 || n-offset < limit) {
				part.Roots.Add(root)
			}
			n++
		}
		if part.Roots != nil {
			window.Picks = append(window.Picks, &part)
		}
	}
	return window
}

// UnitsWith returns the chosen units that have one of some rows, which are given table by table.
func (c *Contents) UnitsWith(ctx context.Context, rows []format.RowSet) (roots format.RowSet, err error) {
	tree, err := c.walk(ctx, c.Roots)
	if err != nil {
		return nil, err
	}
	for root := range c.Roots.All() {
		for _, place := range append(tree.below(root), Place{0, root}) {
			if rows[place.Slot].Has(place.Row) {
				roots.Add(root)
			}
		}
	}
	return roots, nil
}
