package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/cond"
	"github.com/ebb/ebb/internal/engine/resolve"
	"github.com/ebb/ebb/internal/postgres"
)

// unitSets opens a WITH clause that holds the keys of the chosen root rows and of each node
// below them that has children. Every part of the statement then sees the same units.
func (u *Unit) unitSets(scope Scope, where string) string {
	sets := []string{fmt.Sprintf("%s AS MATERIALIZED (SELECT %[2]s.tableoid AS ebb_leaf, %[2]s.ctid AS ebb_place%s FROM %s WHERE %s)",
		setOf(u.Root), u.Alias(), u.keyList(u.Root), scope.From, where)}
	for _, node := range u.Nodes[1:] {
		if len(node.Children)+len(node.unlinked) > 0 {
			keys := u.byEachJoin(node, scope, "SELECT "+strings.TrimPrefix(u.keyList(node), ", "), " UNION ALL ")
			sets = append(sets, fmt.Sprintf("%s AS MATERIALIZED (%s)", setOf(node), keys))
		}
	}
	return "WITH " + strings.Join(sets, ",\n")
}

// byEachJoin unites what a SELECT takes from the rows that each of a node's joins leads to.
func (u *Unit) byEachJoin(node *Node, scope Scope, list, union string) string {
	var parts []string
	for _, join := range node.Joins() {
		parts = append(parts, list+" FROM "+u.joinedRows(join, scope))
	}
	return strings.Join(parts, union)
}

func setOf(node *Node) string { return fmt.Sprintf("ebb_keys_%d", node.number) }

// keyList selects the columns that a node's children join to, after a leading comma.
func (u *Unit) keyList(node *Node) string {
	var keys []string
	for _, child := range slices.Concat(node.Children, node.unlinked) {
		_, parent := child.link.Columns()
		keys = append(keys, parent...)
	}
	if len(keys) == 0 {
		return ""
	}
	slices.Sort(keys)
	return ", " + postgres.Idents(u.AliasOf(node), slices.Compact(keys))
}

// rowsOf is "table AS alias WHERE …" for a node's rows in the units of unitSets, each once. It may go by
// their places, and so miss a row that it has to wait for: locks and deletes need joinedRows.
func (u *Unit) rowsOf(node *Node, scope Scope) string {
	if node.further == nil {
		return u.joinedRows(node, scope)
	}
	row := u.AliasOf(node)
	from := fmt.Sprintf("%s AS %s WHERE ", node.Table.SQL(), row)
	if scope.byPlace && len(node.Table.Members) == 1 {
		return from + fmt.Sprintf("%s.ctid = ANY(ARRAY(%s))", row, u.byEachJoin(node, scope, "SELECT "+row+".ctid", " UNION ALL "))
	}
	return from + fmt.Sprintf("(%[1]s.tableoid, %[1]s.ctid) IN (%s)", row, u.placesOf(node, scope, ""))
}

// joinedRows is "table AS alias WHERE …" for the root rows of unitSets, or for those that one join leads to.
func (u *Unit) joinedRows(node *Node, scope Scope) string {
	row := u.AliasOf(node)
	if node == u.Root {
		where := fmt.Sprintf("(%[1]s.tableoid, %[1]s.ctid) IN (SELECT ebb_leaf, ebb_place FROM %s)", row, setOf(node))
		if scope.byPlace || scope.leaf != 0 {
			byPlace := fmt.Sprintf("%s.ctid = ANY(ARRAY(SELECT ebb_place FROM %s))", row, setOf(node))
			where = byPlace + " AND (" + where + ") IS TRUE"
			if scope.leaf != 0 {
				where = byPlace
			}
		}
		return scope.From + " WHERE " + where
	}
	parents := setOf(node.Parent)
	where := fmt.Sprintf("EXISTS (SELECT FROM %s WHERE %s)", parents, node.link.On(row, parents))
	// An array makes a batch use the index, where a join would often read the whole child table.
	if key := node.link[0]; scope.byPlace && len(node.link) == 1 && node.indexed() && node.scalarKey() {
		where = fmt.Sprintf("%s %s ANY(ARRAY(SELECT %s FROM %s))", key.ChildSQL(row), key.Operator, postgres.Ident(key.Parent), parents)
	}
	return node.Table.SQL() + " AS " + row + " WHERE " + cond.And(where, node.nearFilter(row))
}

// scalarKey reports whether the parent's keys can be gathered into an array.
func (n *Node) scalarKey() bool {
	return !strings.HasSuffix(n.Parent.Table.Column(n.link[0].Parent).Type, "]")
}

// countOf counts one table's rows in the units of unitSets, each once. Only those rows of a child
// node count that meet its filter, if it has one.
func (u *Unit) countOf(slot int, scope Scope, filter func(*Node) string) string {
	var parts []string
	for _, node := range u.Nodes {
		if node.Slot == slot {
			parts = append(parts, u.placesOf(node, scope, filter(node)))
		}
	}
	return "(SELECT count(*) FROM (" + strings.Join(parts, " UNION ") + ") AS ebb_rows)"
}

// placesOf selects the leaf and place of a node's rows in the units of unitSets. Below the root, they must meet a condition.
func (u *Unit) placesOf(node *Node, scope Scope, condition string) string {
	if node == u.Root {
		return "SELECT ebb_leaf, ebb_place FROM " + setOf(node)
	}
	list := fmt.Sprintf("SELECT %[1]s.tableoid, %[1]s.ctid", u.AliasOf(node))
	if condition == "" && node.further != nil {
		return "(" + u.byEachJoin(node, scope, list, " UNION ") + ")"
	}
	return list + " FROM " + cond.And(u.rowsOf(node, scope), condition)
}

// Select reads one node's rows in the units of the scope's root rows, which must be due. Each row
// starts with its leaf and its place, and goes on with what list makes of the row's alias.
func (u *Unit) Select(node *Node, scope Scope, list func(alias string) string) Statement {
	row := u.AliasOf(node)
	columns := fmt.Sprintf("SELECT %[1]s.tableoid, %[1]s.ctid, %s FROM ", row, list(row))
	if node == u.Root {
		return Statement{columns + scope.From + " WHERE " + scope.Where, scope.args}
	}
	return Statement{u.unitSets(scope, scope.Where) + "\n" + columns + u.rowsOf(node, scope), scope.args}
}

// walkDown adds a stop to a walk for each node, and the steps that lead there from the root's.
func (u *Unit) walkDown(w *walk) map[*Node]*stop {
	stops := map[*Node]*stop{}
	for _, node := range u.Touched() {
		stops[node] = w.add(node.Table)
		for _, join := range node.Joins() {
			if node != u.Root {
				stops[node].addDown(stops[join.Parent], join)
			}
		}
	}
	return stops
}

// walkFrom is a walk down from the scope's roots.
func (u *Unit) walkFrom(scope Scope) (*walk, map[*Node]*stop) {
	w := &walk{}
	stops := u.walkDown(w)
	stops[u.Root].seeds = []seed{{row: u.Alias(), rest: " FROM " + scope.From + " WHERE " + scope.Where}}
	return w, stops
}

// walkUp adds the steps from the rows of some stops to the roots whose units have them, and returns the stop of those.
func (u *Unit) walkUp(w *walk, from ...*stop) *stop {
	above := map[*Node]*stop{}
	for _, node := range slices.Backward(u.Nodes[1:]) {
		for _, below := range append(slices.Clip(from), above[node]) {
			if below == nil || !below.table.Overlaps(node.Table.OID) {
				continue
			}
			for _, join := range node.Joins() {
				if above[join.Parent] == nil {
					above[join.Parent] = w.add(join.Parent.Table)
				}
				above[join.Parent].addUp(below, join)
			}
		}
	}
	return above[u.Root]
}

// CompetesFor reports whether one row could be in a unit of this rule, and in another rule's as its node.
func (r *Rule) CompetesFor(node *Node) bool {
	if r.Redacts() || len(r.Nodes) == 1 && node.Parent == nil {
		return false // the usual case, which a plan of many rules asks about for each pair
	}
	way := node.wayToRoot()
	oneParent := !slices.ContainsFunc(way, func(step *Node) bool {
		_, key := step.link.Columns()
		return step.further != nil || !step.Parent.Table.UniqueBy(key)
	})
	return slices.ContainsFunc(r.Nodes, func(own *Node) bool {
		// A root row has one owner, and so has a row that only one root leads to.
		return own.Table.Overlaps(node.Table.OID) && (!oneParent || own.wayToRoot().forks() || !slices.EqualFunc(own.wayToRoot(), way, sameEdge))
	})
}

// InDueUnit is true for the rows of a table that are in a unit whose root meets the condition due.
func (u *Unit) InDueUnit(row string, table *catalog.Table, due string) string {
	atOwner := fmt.Sprintf("%[1]s.ctid = ebb_owner.place AND %[1]s.tableoid = ebb_owner.leaf AND (%s) IS TRUE", u.Alias(), due)
	return cond.Exists("("+u.ownersOf(row, table)+") AS ebb_owner(leaf, place)", cond.Exists(resolve.Aliased(u.Root.Table), atOwner, true), true)
}
