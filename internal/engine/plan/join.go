package plan

import (
	"context"
	"slices"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/cond"
	"github.com/ebb/ebb/internal/engine/resolve"
	"github.com/ebb/ebb/internal/policy"
)

// This file joins a child node's rows to its parent's: by its link, and by its where if it has one.

// bindFilter checks a child's where.
func (b *binder) bindFilter(ctx context.Context, rule *Rule, node *Node) error {
	if node.filter == nil || node.Table.Members[0].RowSecurity {
		return nil
	}
	if err := resolve.CheckCondition(ctx, b.tx, node.Table, "where", *node.filter); err != nil {
		return err
	}
	if rule.Copies() && slices.ContainsFunc(rule.Nodes, func(other *Node) bool { return other != node && other.Table == node.Table }) {
		// The archive's readers cannot run SQL, and the join's columns alone would mix up the paths' rows.
		if node.Kind = resolve.KindOf(node.Table, node.filter.SQL); node.Kind == nil {
			return node.filter.At.Errorf("the rule archives %s by more than one path, so its files must tell the rows apart: "+
				"write this where as COLUMN = 'VALUE', on a column of text or integers", node.Table)
		}
	}
	return b.checkSubquery(ctx, node.Table, *node.filter)
}

// On joins the alias of a row of a child node to the alias of its parent. The child must be the nearest table in scope.
func (n *Node) On(child, parent string) string {
	return cond.And(n.link.On(child, parent), n.nearFilter(child))
}

// JoinColumns pairs the columns that join a child node to its parent.
func (n *Node) JoinColumns() (child, parent []string) { return n.link.Columns() }

// up is On for a row of a table that overlaps the node's, wherever in scope it is.
func (n *Node) up(child string, table *catalog.Table, parent string) string {
	return cond.And(n.link.On(child, parent), n.filterOn(child, table))
}

func (n *Node) filterOn(row string, table *catalog.Table) string {
	if n.filter == nil {
		return ""
	}
	if table.HasWider(n.Table.OID) {
		return cond.About(row, table, n.Table.OID, n.Table.Name, n.filter.SQL)
	}
	// The parent may be nearer in scope, and have a column of the same name.
	return cond.And(cond.Within(row, table, n.Table.OID), cond.Alone(row, n.Table.Name, n.filter.SQL))
}

// nearFilter leaves the where bare if it can, so that an index on a type and an id serves the join.
func (n *Node) nearFilter(row string) string {
	if n.bareWords() == nil {
		return n.filterOn(row, n.Table)
	}
	return "(" + n.filter.SQL + ")"
}

// bareWords lists the names in a where that does not name its table, and so works under any alias.
func (n *Node) bareWords() (words []string) {
	for _, name := range policy.NamesIn(n.filterSQL()) {
		if slices.Contains(name.Parts, n.Table.Name) {
			return nil
		}
		words = append(words, name.Last())
	}
	return words
}

func (n *Node) filterSQL() string {
	if n.filter == nil {
		return ""
	}
	return n.filter.SQL
}

func (n *Node) indexed() bool {
	columns, _ := n.link.Columns()
	return len(n.Table.Unindexed(columns, n.bareWords()...)) == 0
}

// FilterReadsOtherRows reports whether a child's where depends on more than the child's own row.
func (r *Rule) FilterReadsOtherRows(node *Node) bool { return len(r.reads[node.filter].Sources) > 0 }
