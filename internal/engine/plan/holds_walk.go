package plan

import (
	"fmt"
	"slices"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/cond"
	"github.com/ebb/ebb/internal/engine/ledger"
)

// This file gives a tangled rule one guard for all its holds. It walks down through the unit, and from there up to every ancestor.

func (q *Query) addHoldByWalk(hold ledger.HoldCondition) {
	if above := OverlapsAny(q.above, hold.Table); above || OverlapsAny(q.Tables, hold.Table) {
		q.heldByWalk, q.heldFromAbove = append(q.heldByWalk, hold), q.heldFromAbove || above
	}
}

// walkToHolds is true for a candidate whose unit has a row that is held, or has a held ancestor.
func (r *Rule) walkToHolds(holds []ledger.HoldCondition) string {
	c := climb{walk: &walk{}, edges: r.edges, reached: map[string]*stop{}}
	own := r.walkDown(c.walk)
	for _, node := range r.Touched() {
		at := c.stopFor(node.Table, nil)
		at.steps = append(at.steps, step{from: own[node]})
	}
	var goals []goal
	for _, at := range c.stops[len(own):] {
		for _, hold := range holds {
			if at.table.Overlaps(hold.Table) {
				goals = append(goals, goal{at, "ebb_held", cond.About("ebb_held", at.table, hold.Table, hold.Alias, hold.Where)})
			}
		}
	}
	return c.reaches(own[r.Root], r.Alias(), goals)
}

// climb is a walk up all the edges of a policy.
type climb struct {
	*walk
	edges   []edge
	reached map[string]*stop
}

// stopFor returns the stop of a table to which a way has led by some edges. Two ways share it unless
// they differ in an edge that could come again, which only a ring of tables allows.
func (c climb) stopFor(table *catalog.Table, taken []int) *stop {
	onward := append(tablesAbove(c.edges, table), table)
	taken = slices.DeleteFunc(taken, func(i int) bool { return !OverlapsAny(onward, c.edges[i].node.Table.OID) })
	slices.Sort(taken)
	key := fmt.Sprint(table.OID, taken)
	if c.reached[key] != nil {
		return c.reached[key]
	}
	at := c.add(table)
	c.reached[key] = at
	for i, e := range c.edges {
		times := len(slices.DeleteFunc(slices.Clone(taken), func(other int) bool { return other != i }))
		if e.node.Table.Overlaps(table.OID) && times < e.repeats {
			c.stopFor(e.node.Parent.Table, append(slices.Clone(taken), i)).addUp(at, e.node)
		}
	}
	return at
}
