package search

import (
	"context"
	"fmt"

	"github.com/ebb/ebb/internal/human"
)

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
	tree, err := c.walk(ctx, all)
	if err != nil {
		return nil, err
	}
	for slot, reached := range tree.rows() {
		if lost := c.Offered(slot).Without(reached).Count(); lost > 0 {
			return nil, fmt.Errorf("%s in segment %s has %s whose parent's key is spelt in another way, so its units cannot be told apart: "+
				"restore the rule with --all --into a new schema", c.Tables[slot], c.Manifest.Segment, human.Counted(lost, "row"))
		}
	}
	var groups []Group
	var merged DisjointSets
	owner := map[Place]int{}
	for root := range all.Without(c.stale).All() {
		g, group := len(groups), Group{Roots: []int{root}}
		merged.Add()
		for _, place := range append([]Place{{0, root}}, tree.below(root)...) {
			if other, shared := owner[place]; shared {
				merged.Join(g, other)
			} else {
				owner[place], group.Rows = g, append(group.Rows, place)
			}
		}
		groups = append(groups, group)
	}
	chosen := make([]bool, len(groups))
	for g, group := range groups {
		first := merged.First(g)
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

// DisjointSets divides the numbers from 0 on into sets, which can be joined. Each entry leads to a lesser number of its set, or to itself.
type DisjointSets []int

// Add adds the next number, as a set of its own.
func (s *DisjointSets) Add() { *s = append(*s, len(*s)) }

// First returns the least number of n's set.
func (s DisjointSets) First(n int) int {
	for ; s[n] != n; n = s[n] {
		s[n] = s[s[n]]
	}
	return n
}

// Join makes one set of those of two numbers.
func (s DisjointSets) Join(a, b int) {
	a, b = s.First(a), s.First(b)
	s[max(a, b)] = min(a, b)
}
