package plan

import (
	"cmp"
	"slices"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/resolve"
	"github.com/ebb/ebb/internal/policy"
)

// Unit is the shape of what goes together: a root row and its children. Its methods write the SQL that reaches
// those rows, and know nothing of when they are due.
type Unit struct {
	Root *Node
	// Nodes starts with Root, and lists each parent before its children.
	Nodes []*Node
	// Tables lists each table once, the root's first.
	Tables []*catalog.Table

	// tangled means that too many ways lead up from its rows for each to be a subquery.
	tangled bool
	// unlinked are the nodes whose rows stay, and lose their reference.
	unlinked []*Node
	// omitted has, for each of Tables, the columns that stay out of the archive.
	omitted [][]string
}

// Node is one place in a unit. A table that the policy lists twice has two nodes. One that a cascade
// reaches by several keys has one, and a further join for each key after the first.
type Node struct {
	Table  *catalog.Table
	Parent *Node
	// Children has each join that starts here.
	Children []*Node
	// Slot is the table's index in Unit.Tables.
	Slot int
	// Kind is the node's where as an archive records it, or nil if the join alone tells its rows.
	Kind *resolve.Kind

	number int
	// further are the other joins that lead to this node's rows. Each has only a parent and a link of its own, and leadsTo this node.
	further []*Node
	leadsTo *Node
	// link joins this node's rows to its parent's.
	link catalog.Link
	// filter, if set, picks those of the joined rows that belong to the parent.
	filter *policy.Fragment
	// unlinked are the nodes below this one that are not children, and stays marks such a node.
	unlinked []*Node
	stays    bool
	// unlinks are the columns that change in the rows of such a node.
	unlinks   []string
	tombstone *policy.Tombstone
	// omit lists the columns that the policy leaves out of the archive here.
	omit []policy.ColumnName
	// protectors are the other rules that can keep a row of this node, and with it the unit.
	protectors []*Rule
	// outsiders are related rows that no unit of the rule has. Each keeps the unit that it is related to.
	outsiders []relative
	// insiders are related rows that can belong to another unit of the same rule.
	insiders []relative
	// ancestries are the ways up to rows outside the unit of which this node's rows are children.
	ancestries []ancestry
}

// TableNames lists Tables as reports show them.
func (u *Unit) TableNames() []string {
	names := make([]string, len(u.Tables))
	for i, table := range u.Tables {
		names[i] = table.Display
	}
	return names
}

// Target is the node to which a join leads.
func (n *Node) Target() *Node { return cmp.Or(n.leadsTo, n) }

// Joins lists all that lead to a node's rows, its own first.
func (n *Node) Joins() []*Node { return append([]*Node{n}, n.further...) }

// Joins lists all of the unit's, node by node.
func (u *Unit) Joins() (joins []*Node) {
	for _, node := range u.Nodes[1:] {
		joins = append(joins, node.Joins()...)
	}
	return joins
}

// merges reports whether several joins lead to one node.
func (u *Unit) merges() bool {
	return slices.ContainsFunc(u.Nodes, func(n *Node) bool { return n.further != nil })
}

// MorePathsThan reports whether more than so many paths lead from the root to the other nodes.
func (u *Unit) MorePathsThan(limit int) bool {
	paths, total := map[*Node]int{u.Root: 1}, 0
	for _, join := range u.Joins() {
		paths[join.Target()] += paths[join.Parent]
		if total += paths[join.Parent]; total > limit {
			return true
		}
	}
	return false
}
