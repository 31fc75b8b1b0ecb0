package plan

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
)

// unboundRule is what can still be found of a rule that does not fit the database.
type unboundRule struct {
	*policy.Rule
	position int
	// root is nil if the rule's table cannot be found.
	root *catalog.Table
	// children are the OIDs of the tables that are, or might be, its children.
	children []uint32
}

func (b *binder) findRemnant(ctx context.Context, source *policy.Rule, position int) (remnant unboundRule, err error) {
	remnant = unboundRule{Rule: source, position: position}
	if remnant.root, err = b.findIfAny(ctx, source.Table); err != nil {
		return remnant, err
	}
	remnant.children, err = b.findChildren(ctx, remnant.root, source.Children)
	return remnant, err
}

func (b *binder) findIfAny(ctx context.Context, name policy.TableName) (*catalog.Table, error) {
	table, err := b.catalog.Find(ctx, name.Schema, name.Name)
	if errors.Is(err, catalog.ErrNotFound) {
		return nil, nil
	}
	// A migration often leaves a view under a table's old name.
	if err != nil || table.Members[0].Kind != catalog.KindTable && table.Members[0].Kind != catalog.KindPartitioned {
		return nil, err
	}
	return table, nil
}

// findChildren takes each table that refers to the parent for a child that cannot be found, which may have been renamed.
func (b *binder) findChildren(ctx context.Context, parent *catalog.Table, children []policy.Child) (found []uint32, err error) {
	for _, child := range children {
		table, err := b.findIfAny(ctx, child.Table)
		switch {
		case err != nil:
			return nil, err
		case table != nil:
			found = append(found, table.OID)
		case parent != nil:
			for _, key := range parent.Inbound {
				found = append(found, key.From)
			}
		}
		below, err := b.findChildren(ctx, table, child.Children)
		if err != nil {
			return nil, err
		}
		found = append(found, below...)
	}
	return found, nil
}

// findBlocker returns an unbound rule that might own or protect some of the rule's rows, or nil.
func (b *binder) findBlocker(ctx context.Context, rule *Rule, unbound []unboundRule, anyHold bool) (*policy.Rule, error) {
	for _, other := range unbound {
		if other.mightKeepChildren(rule, anyHold) {
			return other.Rule, nil
		}
		for _, table := range other.tablesAtStake(rule) {
			same, err := b.mightBeOn(ctx, other, table)
			if same || err != nil {
				return other.Rule, err
			}
		}
	}
	return nil, nil
}

// mightKeepChildren reports whether the rule could take rows that u would archive with their parent, or keep with a held one.
func (u unboundRule) mightKeepChildren(rule *Rule, anyHold bool) bool {
	tables := rule.Tables
	if u.root == rule.Table() {
		tables = nil // the two rules share out the parents, and each parent's children go with it
	}
	switch {
	case anyHold:
		tables = slices.Concat(tables, rule.tablesAbove())
	case u.Action != policy.ActionArchive || rule.Archives():
		return false
	}
	return slices.ContainsFunc(u.children, func(child uint32) bool { return overlapsAny(tables, child) })
}

// tablesAtStake lists the rule's tables from which u would keep rows, if it were on them.
func (u unboundRule) tablesAtStake(rule *Rule) (tables []*catalog.Table) {
	// With no where, u cannot have been on the very same table, or the rule could have owned no row.
	if u.position < rule.position && (u.root != nil || u.Where != nil || len(rule.Table().Members) > 1) {
		tables = append(tables, rule.Table())
	}
	if u.Keep.Forever || u.Unless != nil || u.Action == policy.ActionArchive && !rule.Archives() {
		for _, node := range rule.Nodes[1:] {
			tables = append(tables, node.Table)
		}
	}
	return tables
}

// mightBeOn reports whether u shares rows with the table. If u's own is missing, any table might be
// it under a new name that has the columns which u uses.
func (b *binder) mightBeOn(ctx context.Context, u unboundRule, table *catalog.Table) (bool, error) {
	switch {
	case u.root != nil:
		return table.Overlaps(u.root.OID), nil
	case u.Table.Name == table.Name:
		return true, nil
	case u.Age.Column != nil && table.Column(u.Age.Column.Name) == nil:
		return false, nil
	case u.Where == nil:
		return true, nil
	}
	_, outcome := b.describe(ctx, u.At, "where", fmt.Sprintf("SELECT FROM %s AS %s WHERE (%s)", table.SQL(), postgres.Ident(u.Table.Name), u.Where.SQL))
	mistake, err := b.try(ctx, outcome)
	return mistake == nil, err
}
