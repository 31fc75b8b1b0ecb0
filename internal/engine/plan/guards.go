package plan

import (
	"slices"

	"github.com/ebb/ebb/internal/engine/cond"
)

// This file lifts conditions on the rows of a unit to its root.

// probe looks in a unit for a row of a node that meets a condition. With a relative, it looks for a related row that does, as ebb_other.
type probe struct {
	node      *Node
	other     *relative
	condition string
}

// guardsOf returns conditions, of which one is true for a candidate in whose unit a probe finds a row.
func (u *Unit) guardsOf(probes ...probe) (guards []string) {
	var walked []probe
	for _, p := range probes {
		switch {
		case p.node.wayToRoot().forks():
			walked = append(walked, p)
		case p.other != nil:
			where := cond.And(p.other.on("ebb_other", p.node, u.AliasOf(p.node)), p.condition)
			guards = append(guards, u.inUnit(p.node, cond.Exists(p.other.table.SQL()+" AS ebb_other", where, p.other.indexed())))
		default:
			guards = append(guards, u.inUnit(p.node, p.condition))
		}
	}
	if walked != nil {
		guards = append(guards, u.byWalk(walked))
	}
	return guards
}

// inUnit lifts a condition on a row of node to the candidate whose unit has such a row. The way up must not fork.
func (u *Unit) inUnit(node *Node, condition string) string {
	for ; node != u.Root; node = node.Parent {
		row := u.AliasOf(node)
		condition = cond.Exists(node.Table.SQL()+" AS "+row, cond.And(node.On(row, u.AliasOf(node.Parent)), condition), node.indexed())
	}
	return cond.OrTrue(condition)
}

// byWalk is one guard for all the probes, which finds each table's rows once.
func (u *Unit) byWalk(probes []probe) string {
	w := &walk{}
	own := u.walkDown(w)
	var goals []goal
	for _, p := range probes {
		if p.other == nil {
			goals = append(goals, goal{own[p.node], u.AliasOf(p.node), p.condition})
			continue
		}
		// The related rows of one table share a stop, since their condition may be long.
		i := slices.IndexFunc(goals, func(g goal) bool {
			return g.row == "ebb_other" && g.at.table == p.other.table && g.condition == p.condition
		})
		if i < 0 {
			i, goals = len(goals), append(goals, goal{w.add(p.other.table), "ebb_other", p.condition})
		}
		goals[i].at.addAside(own[p.node], p.node, *p.other)
	}
	return w.reaches(own[u.Root], u.Alias(), goals)
}
