package plan

import (
	"fmt"
	"slices"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/cond"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/resolve"
)

// This file turns holds into guards. holdcheck.go finds those that can no longer be applied.

// edge says that the policy gives one table's rows children in another.
type edge struct {
	// node is a child node, in any rule, that has this link to its parent.
	node *Node
	// repeats is how often one way up can take the edge: more than once where a table is its own descendant.
	repeats int
}

// ancestry is a way up from a row to its parent, its parent's parent and so on, as a list of child nodes.
type ancestry []*Node

// top is the table in which the way ends.
func (a ancestry) top() *catalog.Table { return a[len(a)-1].Parent.Table }

func (a ancestry) takes(node *Node) (times int) {
	for _, step := range a {
		if sameEdge(step, node) {
			times++
		}
	}
	return times
}

// forks reports whether other joins lead to one of the way's nodes too.
func (a ancestry) forks() bool {
	return slices.ContainsFunc(a, func(step *Node) bool { return step.further != nil })
}

func sameEdge(a, b *Node) bool {
	return a.Table == b.Table && a.Parent.Table == b.Parent.Table && a.link.Equals(b.link) && a.filterSQL() == b.filterSQL()
}

// wayToRoot is the node's ancestry within its own unit.
func (n *Node) wayToRoot() (way ancestry) {
	for ; n.Parent != nil; n = n.Parent {
		way = append(way, n)
	}
	return way
}

func edgesOf(rules []*Rule) (edges []edge) {
	for _, rule := range rules {
		for _, node := range slices.Concat(rule.Joins(), rule.movedNodes()) {
			i := slices.IndexFunc(edges, func(e edge) bool { return sameEdge(e.node, node) })
			if i < 0 {
				i = len(edges)
				edges = append(edges, edge{node: node})
			}
			edges[i].repeats = max(edges[i].repeats, node.wayToRoot().takes(node))
		}
	}
	return edges
}

// movedNodes are the rule's child nodes as they lie in its targets, where a held row keeps its children too.
func (r *Rule) movedNodes() (children []*Node) {
	if r.Targets == nil || r.Targets.Missing() {
		return nil
	}
	moved := map[*Node]*Node{}
	for _, node := range ParentsFirst.of(&r.Unit) {
		moved[node] = &Node{Table: r.Targets[node.Slot].Table, Parent: moved[node.Parent], link: node.link, filter: node.filter}
		children = append(children, moved[node])
	}
	return children[1:]
}

// maxAncestries is how many ways up from one node are each given a subquery.
const maxAncestries = 8

// findAncestries finds the ways up from the rule's rows, and the tables outside its units whose held rows
// would keep one: as parents, or as rows to be unlinked.
func (r *Rule) findAncestries() {
	r.tangled, r.above = r.merges(), nil
	for _, node := range r.Touched() {
		if node.stays {
			r.above = append(r.above, node.Table)
		}
		node.ancestries = ancestriesOf(node, r.edges)
		r.tangled = r.tangled || len(node.ancestries) > maxAncestries
		for _, way := range node.ancestries {
			r.above = append(r.above, way.top())
		}
	}
	if r.tangled {
		r.above = append(r.above, tablesAbove(r.edges, r.touchedTables()...)...)
	}
}

func (u *Unit) touchedTables() (tables []*catalog.Table) {
	for _, node := range u.Touched() {
		tables = append(tables, node.Table)
	}
	return tables
}

// ancestriesOf lists the ways up from a node that lead out of its unit. It stops once they are too many.
func ancestriesOf(node *Node, edges []edge) (found []ancestry) {
	own := node.wayToRoot()
	var climb func(from *catalog.Table, way ancestry)
	climb = func(from *catalog.Table, way ancestry) {
		for _, e := range edges {
			if !e.node.Table.Overlaps(from.OID) || way.takes(e.node) >= e.repeats || len(found) > maxAncestries {
				continue
			}
			longer := append(slices.Clone(way), e.node)
			if len(longer) > len(own) || !slices.EqualFunc(longer, own[:len(longer)], sameEdge) {
				found = append(found, longer)
			}
			climb(longer.top(), longer)
		}
	}
	climb(node.Table, nil)
	return found
}

// tablesAbove lists the tables in which the rows of some others have parents, or parents' parents and so on.
func tablesAbove(edges []edge, tables ...*catalog.Table) []*catalog.Table {
	reached := slices.Clone(tables)
	for i := 0; i < len(reached); i++ {
		for _, e := range edges {
			if parent := e.node.Parent.Table; e.node.Table.Overlaps(reached[i].OID) && !slices.Contains(reached[len(tables):], parent) {
				reached = append(reached, parent)
			}
		}
	}
	return reached[len(tables):]
}

// BoundBy returns those of the holds that could keep one of the rule's rows.
func (r *Rule) BoundBy(holds []ledger.HoldCondition) []ledger.HoldCondition {
	return slices.DeleteFunc(slices.Clone(holds), func(hold ledger.HoldCondition) bool { return !r.binds(hold) && !r.disturbs(hold) })
}

// binds reports whether a hold's condition has a say in which of the rule's units are due. One without a table could.
func (r *Rule) binds(hold ledger.HoldCondition) bool {
	return hold.Table == 0 || OverlapsAny(r.Tables, hold.Table) || OverlapsAny(r.above, hold.Table)
}

// OverlapsAny reports whether one of some tables can share a row with another.
func OverlapsAny(tables []*catalog.Table, oid uint32) bool {
	return slices.ContainsFunc(tables, func(table *catalog.Table) bool { return table.Overlaps(oid) })
}

// addHolds gives all the holds on one table one guard, so that its rows are looked up once however many there are.
func (q *Query) addHolds() {
	if slices.ContainsFunc(q.holds, func(hold ledger.HoldCondition) bool { return hold.Broken != "" }) {
		q.addHeld(q.Root, "true")
	}
	for _, group := range resolve.GroupHolds(q.holds) {
		q.addHold(q.mergeHolds(group))
	}
	for _, hold := range q.holds {
		q.addRowsRead(hold)
	}
	q.held = q.guardsOf(q.heldProbes...)
	if q.heldByWalk != nil {
		q.held = append(q.held, q.walkToHolds(q.heldByWalk))
	}
}

// mergeHolds makes one condition of some holds on one table.
func (r *Rule) mergeHolds(group []ledger.HoldCondition) ledger.HoldCondition {
	var conditions []resolve.Condition
	for _, hold := range group {
		condition := resolve.Condition{SQL: hold.Where}
		if held, known := r.studies.of(hold); known {
			condition = resolve.ConditionOn(held.Table, hold.Where)
		}
		conditions = append(conditions, condition)
	}
	merged := group[0]
	merged.Where = cond.AnyOf(resolve.Gather(conditions))
	return merged
}

func (q *Query) addHold(hold ledger.HoldCondition) {
	if q.tangled {
		q.addHoldByWalk(hold)
		return
	}
	for _, node := range q.Touched() {
		row := q.AliasOf(node)
		if node.Table.Overlaps(hold.Table) {
			q.addHeld(node, cond.About(row, node.Table, hold.Table, hold.Alias, hold.Where))
		}
		for _, way := range node.ancestries {
			if way.top().Overlaps(hold.Table) {
				q.addHeld(node, way.held(row, node.Table, hold))
				q.heldFromAbove = true
			}
		}
	}
}

func (q *Query) addHeld(node *Node, condition string) {
	if held := (probe{node: node, condition: condition}); !slices.Contains(q.heldProbes, held) {
		q.heldProbes = append(q.heldProbes, held)
	}
}

// held is true for a row of table whose ancestor at the top of the way is under the hold.
func (a ancestry) held(row string, table *catalog.Table, hold ledger.HoldCondition) string {
	if len(a) == 0 {
		return cond.About(row, table, hold.Table, hold.Alias, hold.Where)
	}
	child, parent := a[0], fmt.Sprintf("ebb_above_%d", len(a))
	where := cond.And(child.up(row, table, parent), a[1:].held(parent, child.Parent.Table, hold))
	return cond.And(cond.Within(row, table, child.Table.OID), cond.Exists(child.Parent.Table.SQL()+" AS "+parent, where, child.parentage().indexed()))
}

// WhyNamed says which hold or policy needs a partition to stay, even an empty one, or returns "".
func (q *Query) WhyNamed(partition catalog.Member) (string, error) {
	if q.named[partition.OID] {
		return "the policy names it", nil
	}
	for _, hold := range q.allHolds {
		if hold.Table == 0 {
			return "", BrokenHold(hold)
		}
		if held, _ := q.studies.of(hold); hold.Table == partition.OID || slices.Contains(held.Relations, partition.OID) {
			return fmt.Sprintf("hold %q names it", hold.Name), nil
		}
	}
	return "", nil
}
