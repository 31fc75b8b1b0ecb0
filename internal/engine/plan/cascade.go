package plan

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/cond"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
)

// This file lets foreign keys act: cascades become children, and SET NULL and SET DEFAULT unlink.

// maxJoins bounds the keys that a cascade follows, since each is a part of every batch's statement.
const maxJoins = 500

// bindCascade makes a child of each table that a cascade reaches. A key that it cannot follow stays a reference.
func (b *binder) bindCascade(ctx context.Context, rule *Rule) error {
	reached, joins := map[string]*Node{}, len(rule.Nodes)-1
	for i := 0; rule.Cascade && i < len(rule.Nodes); i++ {
		node := rule.Nodes[i]
		for _, key := range node.Table.Inbound {
			if !key.Cascades() || node.takes(key.From, key.Link()) {
				continue
			}
			from, err := b.catalog.Table(ctx, key.From)
			if err != nil {
				return err
			}
			if why := rule.whyNoCascade(node, key, from); why != "" {
				rule.caution("cascade does not follow foreign key %s of %s, because %s: a unit stays while a row that is not due refers to it that way",
					postgres.Ident(key.Name), from, why)
				continue
			}
			onward, err := b.onwardFrom(ctx, node, from)
			if err != nil {
				return err
			}
			if same := reached[onward]; same != nil {
				same.addJoin(node, key.Link())
			} else {
				reached[onward] = rule.addNode(from, node, key.Link())
			}
			if joins++; joins > maxJoins {
				return rule.At.Errorf("cascade follows more than %d keys from %s: list the children that matter instead", maxJoins, rule.Table())
			}
		}
	}
	rule.putParentsFirst()
	return b.findUnreached(ctx, rule)
}

// findUnreached finds the partitions that lack a key by which the cascade reaches others of their table.
func (b *binder) findUnreached(ctx context.Context, rule *Rule) error {
	if !rule.Cascade {
		return nil
	}
	for _, join := range rule.Joins() {
		whole, others, err := b.catalog.OtherPartitions(ctx, join.Table)
		if err != nil {
			return err
		}
		var missed []string
		for _, leaf := range others {
			keyed := slices.ContainsFunc(join.Parent.Table.Inbound, func(key catalog.ForeignKey) bool { return key.From == leaf.OID && key.Link().Equals(join.link) })
			if !keyed && !join.Parent.takes(leaf.OID, join.link) {
				missed = append(missed, leaf.Display)
			}
		}
		if missed == nil {
			continue
		}
		text := fmt.Sprintf("cascade reaches some partitions of %s from %s, but not %s, whose rows keep their parents: "+
			"add the others' foreign key there, or list %[1]s as a child, with a join", whole, join.Parent.Table, strings.Join(missed, ", "))
		if !slices.Contains(rule.Unreached, text) {
			rule.Unreached = append(rule.Unreached, text)
		}
	}
	return nil
}

// onwardFrom is equal for two paths to a table if the cascade goes on from both in the same way. It names the
// table, and those on the path to which a key could lead back.
func (b *binder) onwardFrom(ctx context.Context, parent *Node, table *catalog.Table) (string, error) {
	below, err := b.catalog.Cascade(ctx, table)
	var barred []uint32
	for above := parent; above != nil; above = above.Parent {
		if OverlapsAny(below, above.Table.OID) {
			barred = append(barred, above.Table.OID)
		}
	}
	slices.Sort(barred)
	return fmt.Sprint(table.OID, barred), err
}

func (n *Node) addJoin(parent *Node, link catalog.Link) {
	join := &Node{Table: n.Table, Parent: parent, Slot: n.Slot, number: n.number, link: link, leadsTo: n}
	n.further, parent.Children = append(n.further, join), append(parent.Children, join)
}

// putParentsFirst restores the order of Nodes, since a further join can come from a node that was found later.
func (u *Unit) putParentsFirst() {
	var ordered []*Node
	var visit func(*Node)
	visit = func(node *Node) {
		if node == nil || slices.Contains(ordered, node) {
			return
		}
		for _, join := range node.Joins() {
			visit(join.Parent)
		}
		ordered = append(ordered, node)
	}
	for _, node := range u.Nodes {
		visit(node)
	}
	u.Nodes = ordered
}

func (u *Unit) whyNoCascade(node *Node, key catalog.ForeignKey, from *catalog.Table) string {
	for above := node; above != nil; above = above.Parent {
		if above.Table.Overlaps(from.OID) {
			return "it leads back to a table on its own path"
		}
	}
	if !key.Spans(from, node.Table) || slices.ContainsFunc(u.Tables, func(t *catalog.Table) bool { return t != from && t.Overlaps(from.OID) }) {
		return "it binds only some partitions or inheritors"
	}
	return ""
}

// bindUnlinks gives each key that may unlink a node of its own, whose rows stay.
func (b *binder) bindUnlinks(ctx context.Context, rule *Rule) error {
	for _, name := range rule.Unlink {
		table, err := b.table(ctx, name)
		if err != nil {
			return err
		}
		found := false
		for _, node := range rule.Nodes {
			for _, key := range node.Table.Inbound {
				if !key.Unlinks() || !table.Contains(key.From) {
					continue
				}
				found = true
				if err := b.bindUnlink(ctx, rule, node, key, name.At); err != nil {
					return err
				}
			}
		}
		if !found {
			return name.At.Errorf("%s has no ON DELETE SET NULL or SET DEFAULT key to a table of the rule: give it one, or remove it from unlink", table)
		}
	}
	if rule.UnlinksOwnRows() {
		// Lanes would keep changing each other's rows.
		alone := *rule.Rule
		alone.Pace.Workers, rule.Rule = 1, &alone
	}
	return nil
}

func (b *binder) bindUnlink(ctx context.Context, rule *Rule, node *Node, key catalog.ForeignKey, at policy.Position) error {
	from, err := b.catalog.Table(ctx, key.From)
	if err != nil || node.takes(key.From, key.Link()) || node.unlinksBy(key) {
		return err
	}
	name := postgres.Ident(key.Name)
	nullable := slices.DeleteFunc(slices.Clone(key.FromColumns), func(column string) bool { return from.Column(column).NotNull })
	passesOn := func(other catalog.ForeignKey) bool {
		return slices.ContainsFunc(nullable, func(column string) bool { return slices.Contains(other.ToColumns, column) })
	}
	switch {
	case !key.Spans(from, node.Table):
		rule.caution("foreign key %s of %s binds only some partitions or inheritors, so it does not unlink: its rows keep their units", name, from)
		return nil
	case key.SetsNull() && len(nullable) == 0:
		return at.Errorf("foreign key %s would set a NOT NULL column of %s to NULL: allow NULL there, or make the table a child", name, from)
	case slices.ContainsFunc(from.Inbound, passesOn):
		return at.Errorf("another foreign key refers to the column of %s that %s would change: remove the table from unlink", from, name)
	}
	unlinked := &Node{Table: from, Parent: node, number: len(rule.Nodes) + len(rule.unlinked), link: key.Link(), stays: true, unlinks: key.Unlinked}
	node.unlinked, rule.unlinked = append(node.unlinked, unlinked), append(rule.unlinked, unlinked)
	return nil
}

func (n *Node) unlinksBy(key catalog.ForeignKey) bool {
	return key.Unlinks() && slices.ContainsFunc(n.unlinked, func(u *Node) bool { return u.Table.OID == key.From && u.link.Equals(key.Link()) })
}

// Touched lists the nodes whose rows a batch removes or unlinks, the root first.
func (u *Unit) Touched() []*Node { return slices.Concat(u.Nodes, u.unlinked) }

// UnlinksOwnRows reports whether removing one unit can change a row of another.
func (u *Unit) UnlinksOwnRows() bool {
	return slices.ContainsFunc(u.unlinked, func(n *Node) bool { return OverlapsAny(u.Tables, n.Table.OID) })
}

// countUnlinked counts the rows that refer to the units of unitSets, and do not go with them.
func (u *Unit) countUnlinked(scope Scope) string {
	var sql string
	for _, node := range u.unlinked {
		sql += " UNION " + u.placesOf(node, scope, "")
	}
	for _, node := range u.Nodes {
		if slices.ContainsFunc(u.unlinked, func(u *Node) bool { return u.Table.Overlaps(node.Table.OID) }) {
			sql += " EXCEPT " + u.placesOf(node, scope, "")
		}
	}
	return fmt.Sprintf("(SELECT count(*) FROM (%s) AS ebb_rows)", sql[len(" UNION "):])
}

// UnlinkProof shows, for one key that may unlink, that it has acted. A key does not under session_replication_role,
// with its triggers disabled, or if it is NOT ENFORCED, and a trigger can put a reference back.
type UnlinkProof struct {
	Table *catalog.Table
	// Note goes ahead of the DELETE, and keeps the units' keys in a setting of the transaction.
	Note Statement
	// Dangles selects whether a row still refers to one of those that has gone.
	Dangles string
}

// UnlinkProofs has one for each such key of the scope's locked units.
func (u *Unit) UnlinkProofs(scope Scope) (proofs []UnlinkProof) {
	for _, node := range u.unlinked {
		setting, parent := fmt.Sprintf("'ebb.unlinked_%d'", node.number), node.Parent.Table
		_, keys := node.JoinColumns()
		var typed []string
		for _, key := range keys {
			typed = append(typed, postgres.Ident(key)+" "+parent.Column(key).Type)
		}
		proofs = append(proofs, UnlinkProof{
			Table: node.Table,
			Note: Statement{fmt.Sprintf("%s\nSELECT set_config(%s, coalesce(jsonb_agg(ebb_key), '[]')::text, true) IS NULL FROM (SELECT %s FROM %s WHERE (%[3]s) IS NOT NULL) AS ebb_key",
				u.unitSets(scope, scope.Where), setting, postgres.Idents("", keys), setOf(node.Parent)), scope.args},
			Dangles: fmt.Sprintf("SELECT EXISTS (SELECT FROM jsonb_to_recordset(current_setting(%s)::jsonb) AS ebb_key(%s) WHERE %s)", setting, strings.Join(typed, ", "),
				cond.Exists(node.Table.SQL()+" AS ebb_other", cond.And(node.link.On("ebb_other", "ebb_key"),
					cond.Not(cond.Exists(parent.SQL()+" AS ebb_parent", node.link.On("ebb_other", "ebb_parent"), true))), node.indexed())),
		})
	}
	return proofs
}
