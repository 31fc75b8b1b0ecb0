package resolve

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
)

// Unbound is what can still be found of a rule that does not fit the database.
type Unbound struct {
	*policy.Rule
	position int
	// Misplaced means that it fits the database, and that the rules above it take all its rows, which it may be meant to keep from them.
	Misplaced bool
	// root is nil if the rule's table cannot be found.
	root *catalog.Table
	// children are the OIDs of the tables that are, or might be, its children.
	children []uint32
	// lostJoins has the join columns of each child that cannot be found.
	lostJoins [][]policy.ColumnPair
	// lone means that no other rule names the same table.
	lone bool
}

// Bound is a rule that fits the database.
type Bound struct {
	*policy.Rule
	Position int
	// Tables are those of a unit, the rule's own first. Children has the table of each child, and
	// Above those of which a unit's rows are children in other rules.
	Tables, Children, Above []*catalog.Table
}

// preservesFrom reports whether u puts its rows somewhere that the rule would not.
func (u Unbound) preservesFrom(rule Bound) bool {
	return u.Action.Preserves() && u.Action != rule.Action && !rule.Redacts()
}

// FindRemnant looks for what is left of the rule at this place in the policy.
func FindRemnant(ctx context.Context, tables *catalog.Catalog, p *policy.Policy, position int) (remnant Unbound, err error) {
	source := &p.Rules[position]
	remnant = Unbound{Rule: source, position: position}
	remnant.lone = !slices.ContainsFunc(p.Rules, func(other policy.Rule) bool {
		return other.Name != source.Name && !other.Redacts() && other.Table.Name == source.Table.Name
	})
	if remnant.root, err = findIfAny(ctx, tables, source.Table); err != nil {
		return remnant, err
	}
	err = remnant.findChildren(ctx, tables, remnant.root, source.Children)
	return remnant, err
}

func findIfAny(ctx context.Context, tables *catalog.Catalog, name policy.TableName) (*catalog.Table, error) {
	table, err := tables.Find(ctx, name.Schema, name.Name)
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
func (u *Unbound) findChildren(ctx context.Context, tables *catalog.Catalog, parent *catalog.Table, children []policy.Child) error {
	if u.Cascade && parent == nil {
		u.lostJoins = append(u.lostJoins, nil)
	} else if u.Cascade {
		reached, err := tables.Cascade(ctx, parent)
		if err != nil {
			return err
		}
		for _, table := range reached {
			u.children = append(u.children, table.OID)
		}
	}
	for _, child := range children {
		table, err := findIfAny(ctx, tables, child.Table)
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
		if err := u.findChildren(ctx, tables, table, child.Children); err != nil {
			return err
		}
	}
	return nil
}

func (u Unbound) mightHaveChild(table *catalog.Table) bool {
	fits := func(join []policy.ColumnPair) bool {
		return !slices.ContainsFunc(join, func(pair policy.ColumnPair) bool { return table.Column(pair.Own.Name) == nil })
	}
	return slices.ContainsFunc(u.children, table.Overlaps) || slices.ContainsFunc(u.lostJoins, fits)
}

// FindBlocker returns an unbound rule that might own or protect some of the rule's rows, or nil.
func FindBlocker(ctx context.Context, tx pgx.Tx, rule Bound, unbound []Unbound, anyHold bool) (*policy.Rule, error) {
	for _, other := range unbound {
		if !other.Redacts() && other.mightKeepChildren(rule, anyHold) {
			return other.Rule, nil
		}
		for _, table := range other.tablesAtStake(rule) {
			same, err := other.mightBeOn(ctx, tx, rule, table)
			if same || err != nil {
				return other.Rule, err
			}
		}
	}
	return nil, nil
}

// mightKeepChildren reports whether the rule could take rows that u would archive with their parent, or keep with a held one.
func (u Unbound) mightKeepChildren(rule Bound, anyHold bool) bool {
	tables := rule.Tables
	if u.root == rule.Tables[0] {
		tables = nil // the two rules share out the parents, and each parent's children go with it
	}
	switch {
	case anyHold:
		tables = slices.Concat(tables, rule.Above)
	case !u.preservesFrom(rule):
		return false
	}
	return slices.ContainsFunc(tables, u.mightHaveChild)
}

// tablesAtStake lists the rule's tables from which u would keep rows, if it were on them.
func (u Unbound) tablesAtStake(rule Bound) (tables []*catalog.Table) {
	if u.Redacts() && (rule.Action.Preserves() || rule.KeepsUndo()) {
		return rule.Tables // it would copy what u is to redact
	}
	if rule.Redacts() || u.Redacts() {
		return nil
	}
	// With no where, u cannot have been on the very same table, or the rule could have owned no row.
	if u.Misplaced || u.position < rule.Position && (u.root != nil || u.Where != nil || len(rule.Tables[0].Members) > 1) {
		tables = append(tables, rule.Tables[0])
	}
	if u.Keep.Forever || u.Unless != nil || u.preservesFrom(rule) {
		tables = append(tables, rule.Children...)
	}
	return tables
}

// mightBeOn reports whether u shares rows with one of a rule's tables. If u's own is missing, the
// table might be that one under a new name.
func (u Unbound) mightBeOn(ctx context.Context, tx pgx.Tx, rule Bound, table *catalog.Table) (bool, error) {
	switch {
	case u.root != nil:
		return table.Overlaps(u.root.OID), nil
	case u.Table.Name == table.Name:
		return true, nil
	case u.Keep.Forever && u.Where != nil && u.lone:
		return true, nil // u only makes sense beside another rule on its table, which now names something else
	}
	if had, err := ledger.HadTable(ctx, tx, rule.Name, u.Table.Schema, u.Table.Name); had || err != nil {
		return had, err
	}
	switch {
	case u.Age.Column != nil && table.Column(u.Age.Column.Name) == nil:
		return false, nil
	case u.Where == nil:
		return true, nil
	}
	_, outcome := Describe(ctx, tx, u.At, "where", fmt.Sprintf("SELECT FROM %s AS %s WHERE (%s)", table.SQL(), postgres.Ident(u.Table.Name), u.Where.SQL))
	mistake, err := Recover(ctx, tx, outcome)
	return mistake == nil, err
}
