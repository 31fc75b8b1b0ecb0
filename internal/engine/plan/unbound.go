package plan

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/resolve"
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
	// lostJoins has the join columns of each child that cannot be found.
	lostJoins [][]policy.ColumnPair
	// lone means that no other rule names the same table.
	lone bool
}

func (b *binder) findRemnant(ctx context.Context, p *policy.Policy, position int) (remnant unboundRule, err error) {
	source := &p.Rules[position]
	remnant = unboundRule{Rule: source, position: position}
	remnant.lone = !slices.ContainsFunc(p.Rules, func(other policy.Rule) bool {
		return other.Name != source.Name && other.Table.Name == source.Table.Name
	})
	if remnant.root, err = b.findIfAny(ctx, source.Table); err != nil {
		return remnant, err
	}
	err = b.findChildren(ctx, &remnant, remnant.root, source.Children)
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

// findChildren adds a parent's children. One that cannot be found may have been renamed, so it might be
// any table that has its join's columns, or that refers to the parent.
func (b *binder) findChildren(ctx context.Context, u *unboundRule, parent *catalog.Table, children []policy.Child) error {
	for _, child := range children {
		table, err := b.findIfAny(ctx, child.Table)
		switch {
		case err != nil:
			return err
		case table != nil:
			u.children = append(u.children, table.OID)
		case len(child.Join) > 0 || parent == nil:
			u.lostJoins = append(u.lostJoins, child.Join)
		default:
			for _, key := range parent.Inbound {
				u.children = append(u.children, key.From)
			}
		}
		if err := b.findChildren(ctx, u, table, child.Children); err != nil {
			return err
		}
	}
	return nil
}

func (u unboundRule) mightHaveChild(table *catalog.Table) bool {
	fits := func(join []policy.ColumnPair) bool {
		return !slices.ContainsFunc(join, func(pair policy.ColumnPair) bool { return table.Column(pair.Own.Name) == nil })
	}
	return slices.ContainsFunc(u.children, table.Overlaps) || slices.ContainsFunc(u.lostJoins, fits)
}

// findBlocker returns an unbound rule that might own or protect some of the rule's rows, or nil.
func (b *binder) findBlocker(ctx context.Context, rule *Rule, unbound []unboundRule, anyHold bool) (*policy.Rule, error) {
	for _, other := range unbound {
		if other.mightKeepChildren(rule, anyHold) {
			return other.Rule, nil
		}
		for _, table := range other.tablesAtStake(rule) {
			same, err := b.mightBeOn(ctx, other, rule, table)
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
	return slices.ContainsFunc(tables, u.mightHaveChild)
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

// mightBeOn reports whether u shares rows with one of a rule's tables. If u's own is missing, the
// table might be that one under a new name.
func (b *binder) mightBeOn(ctx context.Context, u unboundRule, rule *Rule, table *catalog.Table) (bool, error) {
	switch {
	case u.root != nil:
		return table.Overlaps(u.root.OID), nil
	case u.Table.Name == table.Name:
		return true, nil
	case u.Keep.Forever && u.Where != nil && u.lone:
		return true, nil // u only makes sense beside another rule on its table, which now names something else
	}
	if had, err := ledger.HadTable(ctx, b.tx, rule.Name, u.Table.Schema, u.Table.Name); had || err != nil {
		return had, err
	}
	switch {
	case u.Age.Column != nil && table.Column(u.Age.Column.Name) == nil:
		return false, nil
	case u.Where == nil:
		return true, nil
	}
	_, outcome := resolve.Describe(ctx, b.tx, u.At, "where", fmt.Sprintf("SELECT FROM %s AS %s WHERE (%s)", table.SQL(), postgres.Ident(u.Table.Name), u.Where.SQL))
	mistake, err := resolve.Recover(ctx, b.tx, outcome)
	return mistake == nil, err
}
