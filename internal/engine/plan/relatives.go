package plan

import (
	"context"
	"fmt"
	"slices"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/cond"
)

// relative is a table whose rows refer to a node's rows, or are their other parents.
type relative struct {
	table *catalog.Table
	link  catalog.Link
	// isParent is true when the node's rows refer to the relative's.
	isParent bool
	// target is the table on the node's side of the link. It may be one partition of the node's table.
	target uint32
	// key names the foreign key, or is "" where only the policy relates the tables.
	key string
	// child is the node whose join this is, where the policy relates the tables.
	child *Node
}

// on joins the relative's alias to the alias of a row of node.
func (r relative) on(alias string, node *Node, row string) string {
	join := r.link.On(alias, row)
	if r.isParent {
		join = r.child.up(row, node.Table, alias)
	} else if r.child != nil {
		join = r.child.On(alias, row)
	}
	return cond.And(join, cond.Within(row, node.Table, r.target))
}

// indexed reports whether the relative's rows can be looked up from the node's.
func (r relative) indexed() bool {
	child, parent := r.link.Columns()
	if r.isParent {
		return len(r.table.Unindexed(parent)) == 0
	}
	return len(r.table.Unindexed(child)) == 0 || r.child != nil && r.child.indexed()
}

// findPeers finds the rules that compete for this rule's rows.
func (r *Rule) findPeers(all []*Rule) {
	for _, other := range all {
		if r.Redacts() == other.Redacts() && other.Table().Overlaps(r.Table().OID) {
			r.neighbours = append(r.neighbours, other)
		}
		if other == r || !r.Redacts() && !other.Redacts() && other.Table().Overlaps(r.Table().OID) {
			r.peers = append(r.peers, other)
		}
	}
}

// relate finds, for each node, all that can keep a unit in place.
func (b *binder) relate(ctx context.Context, rule *Rule, all []*Rule) error {
	for _, node := range rule.Touched() {
		if node.stays || rule.Redacts() || rule.Asks() {
			continue // only a hold protects a row that stays, and a subject sees to its own references
		}
		if err := b.findReferrers(ctx, rule, node); err != nil {
			return err
		}
		rule.findChildrenOnOtherPaths(node)
		if node != rule.Root {
			rule.findSharedParents(node)
			rule.findProtectors(node, all)
		}
		rule.findPreservedParents(node, all)
		if b.policy.Erases {
			b.findUnlistedChildren(rule, node)
		}
	}
	// The rule's guards ask which rows a hold keeps from its redactions, also from those that are not to run.
	for _, each := range append([]*Rule{rule}, rule.redactions...) {
		each.edges = b.edges
		each.findAncestries()
	}
	return nil
}

// findReferrers adds each foreign key whose rows are not among the node's children.
func (b *binder) findReferrers(ctx context.Context, rule *Rule, node *Node) error {
	for _, key := range node.Table.Inbound {
		join := key.Link()
		if node.takes(key.From, join) || node.unlinksBy(key) {
			continue
		}
		from, err := b.catalog.Table(ctx, key.From)
		if err != nil {
			return err
		}
		rule.addReferrer(node, relative{table: from, link: join, target: key.To, key: key.Name})
	}
	return b.findUnkeyedPartitions(ctx, rule, node)
}

func (u *Unit) addReferrer(node *Node, referrer relative) {
	if OverlapsAny(u.Tables, referrer.table.OID) {
		node.insiders = append(node.insiders, referrer)
	} else {
		node.outsiders = append(node.outsiders, referrer)
	}
}

// findUnkeyedPartitions lets a key that only some partitions have speak for the others, whose rows would be orphaned.
// A partition with a key of its own from those columns means another table by them.
func (b *binder) findUnkeyedPartitions(ctx context.Context, rule *Rule, node *Node) error {
	seen := map[string]bool{}
	for _, key := range node.Table.Inbound {
		from, err := b.catalog.Table(ctx, key.From)
		if err != nil {
			return err
		}
		way := fmt.Sprint(from.Ancestors, key.FromColumns, key.ToColumns)
		if len(from.Ancestors) == 0 || seen[way] {
			continue
		}
		seen[way] = true
		_, others, err := b.catalog.OtherPartitions(ctx, from)
		if err != nil {
			return err
		}
		unkeyed, err := b.catalog.Unkeyed(ctx, slices.DeleteFunc(others, func(leaf catalog.Member) bool { return node.takes(leaf.OID, key.Link()) }), key.FromColumns)
		if err != nil {
			return err
		}
		for _, oid := range unkeyed {
			leaf, err := b.catalog.Table(ctx, oid)
			if err != nil {
				return err
			}
			if !slices.ContainsFunc(slices.Concat(node.outsiders, node.insiders), func(r relative) bool { return r.table == leaf && r.link.Equals(key.Link()) }) {
				rule.addReferrer(node, relative{table: leaf, link: key.Link(), target: node.Table.OID, key: key.Name})
			}
		}
	}
	return nil
}

// findUnlistedChildren keeps an erasure from a row that has children which only a rule names. With no foreign key
// they would be left behind, and nothing would tell whose they are. Only children that the subject redacts or retains are meant to outlast it.
func (b *binder) findUnlistedChildren(rule *Rule, node *Node) {
	for _, e := range edgesOf(slices.DeleteFunc(slices.Clone(b.rules), func(r *Rule) bool { return r.OnlyHolds })) {
		child := e.node.Table
		related := func(other *Node) bool { return other.Table.Overlaps(child.OID) }
		known := func(other relative) bool {
			return !other.isParent && other.table.Contains(child.OID) && other.link.Equals(e.node.link)
		}
		if !e.node.Parent.Table.Overlaps(node.Table.OID) || slices.ContainsFunc(slices.Concat(node.Children, node.unlinked), related) ||
			slices.ContainsFunc(slices.Concat(node.outsiders, node.insiders), known) ||
			slices.ContainsFunc(b.rules, func(entry *Rule) bool { return related(entry.Root) && (entry.Redacts() || entry.Keep.Forever) }) {
			continue
		}
		unlisted := relative{table: child, link: e.node.link, target: e.node.Parent.Table.OID, child: e.node}
		rule.addReferrer(node, unlisted)
	}
}

// takes reports whether all the rows of a table that a link joins to the node are among its children.
func (n *Node) takes(table uint32, join catalog.Link) bool {
	return slices.ContainsFunc(n.Children, func(c *Node) bool { return c.filter == nil && c.Table.Contains(table) && c.link.Covers(join) })
}

// findChildrenOnOtherPaths handles a table that the rule reaches by two paths. The children that it has on the other
// path tie its rows on this one too, even without a foreign key, or removing a row would orphan them.
func (u *Unit) findChildrenOnOtherPaths(node *Node) {
	for _, elsewhere := range u.Joins() {
		known := func(o relative) bool {
			return !o.isParent && o.table == elsewhere.Table && o.link.Equals(elsewhere.link) && (o.child == nil || o.child.filter == nil)
		}
		own := slices.ContainsFunc(node.Children, func(c *Node) bool { return sameEdge(c, elsewhere) })
		if elsewhere.Parent.Table == node.Table && !own && !node.takes(elsewhere.Table.OID, elsewhere.link) && !slices.ContainsFunc(node.insiders, known) {
			node.insiders = append(node.insiders, relative{table: elsewhere.Table, link: elsewhere.link, target: node.Table.OID, child: elsewhere})
		}
	}
}

// findSharedParents adds each way in which a child row can have a second parent in the same rule.
func (u *Unit) findSharedParents(node *Node) {
	for _, other := range u.Joins() {
		_, key := other.link.Columns()
		if other.Table == node.Table && (other != node || node.further != nil || !node.Parent.Table.UniqueBy(key)) {
			node.insiders = append(node.insiders, other.parentage())
		}
	}
}

func (n *Node) parentage() relative {
	return relative{table: n.Parent.Table, link: n.link, isParent: true, target: n.Table.OID, child: n}
}

func (r *Rule) findProtectors(node *Node, all []*Rule) {
	for _, other := range all {
		if !other.Redacts() && other.Table().Overlaps(node.Table.OID) && (other.keepsAllFrom(r) || other.Unless != nil) {
			node.protectors = append(node.protectors, other)
		}
	}
}

// keepsAllFrom reports whether no row that r owns may go as a child of remover.
func (r *Rule) keepsAllFrom(remover *Rule) bool {
	return r.Keep.Forever || r.preservesFrom(remover)
}

// preservesFrom reports whether r archives or moves its rows, and remover does something else with them.
func (r *Rule) preservesFrom(remover *Rule) bool {
	return r.Action.Preserves() && r.Action != remover.Action
}

// findPreservedParents keeps a rule from taking rows out of the units that another archives or moves.
func (r *Rule) findPreservedParents(node *Node, all []*Rule) {
	for _, other := range all {
		if !other.preservesFrom(r) || other.Keep.Forever {
			continue
		}
		for _, child := range other.Joins() {
			if child.Table.Overlaps(node.Table.OID) && (node == r.Root || !r.hasEdge(node.Table, child)) {
				node.outsiders = append(node.outsiders, child.parentage())
			}
		}
	}
}

// hasEdge reports whether this rule, too, joins table to the parent of another rule's node.
// Such a parent goes with this rule's unit or keeps it.
func (u *Unit) hasEdge(table *catalog.Table, foreign *Node) bool {
	return slices.ContainsFunc(u.Joins(), func(own *Node) bool {
		return own.Table == table && own.Parent.Table.Contains(foreign.Parent.Table.OID) && own.link.Equals(foreign.link) &&
			(own.filter == nil || own.filterSQL() == foreign.filterSQL())
	})
}

// HasTies reports whether one unit can need another to go at the same time.
func (u *Unit) HasTies() bool {
	return slices.ContainsFunc(u.Nodes, func(n *Node) bool { return len(n.insiders) > 0 })
}

// IsLoneTable reports whether one DELETE or UPDATE, with no lock taken first, is safe.
func (r *Rule) IsLoneTable() bool {
	return !r.action.namesTable(r) && len(r.Table().Wider) == 0 && r.action.isLone(r)
}

// BeforeDeleteTriggers names the triggers that could cancel the removal of one of the table's rows.
func BeforeDeleteTriggers(table *catalog.Table) []string {
	var names []string
	for _, member := range table.Members {
		names = append(names, member.BeforeDelete...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Keeper is a way in which other rows can keep a unit.
type Keeper struct {
	From, To *catalog.Table
	// Key names the foreign key, or is "" where only the policy relates the tables. Columns are the referring ones.
	Key     string
	Columns []string
	// Expected means that the policy allows for it. Ties means that its rows can belong to other units of the rule.
	Expected, Ties bool
}

func (r *Rule) keeper(node *Node, other relative, ties bool) Keeper {
	columns, _ := other.link.Columns()
	// A store's own keys keep rows by design, and its rules have no kept_by that anyone could edit.
	ofStore := r.Origin != "" && other.table.Schema == node.Table.Schema
	expected := other.key == "" || ofStore || OverlapsAny(r.keptBy, other.table.OID)
	return Keeper{From: other.table, To: node.Table, Key: other.key, Columns: columns, Expected: expected, Ties: ties}
}

// Keepers lists them all.
func (r *Rule) Keepers() (keepers []Keeper) {
	for _, node := range r.Nodes {
		for i, other := range slices.Concat(node.outsiders, node.insiders) {
			keepers = append(keepers, r.keeper(node, other, i >= len(node.outsiders)))
		}
	}
	return keepers
}
