package erase

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/policy"
)

// bindMovedUnits gives the targets of the move rules the joins that their sources have. No foreign key does that there.
func (s *subject) bindMovedUnits(ctx context.Context, tables *catalog.Catalog) error {
	s.movedUnits = nil
	for _, rule := range s.policy.Rules {
		if rule.To == "" || !slices.ContainsFunc(s.places, func(at *place) bool { return at.table.Schema == rule.To }) {
			continue
		}
		unit := movedUnit{tables, &rule, map[string]bool{}}
		source, target, err := unit.find(ctx, rule.Table)
		var children []policy.Child
		if target != nil {
			children, err = unit.children(ctx, source, rule.Children, []uint32{source.OID})
		}
		if err != nil {
			return err
		}
		if children != nil {
			s.movedUnits = append(s.movedUnits, policy.Rule{Name: rule.Name + "/moved", Table: nameOf(target, rule.At), Children: children, At: rule.At})
		}
	}
	return nil
}

type movedUnit struct {
	tables *catalog.Catalog
	rule   *policy.Rule
	// listed has the tables whose cascades are among the children already. A hold needs each join only once.
	listed map[string]bool
}

// find returns no target if either table is missing.
func (u movedUnit) find(ctx context.Context, name policy.TableName) (source, target *catalog.Table, err error) {
	if source, err = u.tables.Find(ctx, name.Schema, name.Name); err == nil {
		target, err = u.tables.Find(ctx, u.rule.To, source.Name)
	}
	if errors.Is(err, catalog.ErrNotFound) {
		return nil, nil, nil
	}
	return source, target, err
}

// children returns a source's children as they are in the targets. above has the tables on the way to it.
func (u movedUnit) children(ctx context.Context, parent *catalog.Table, written []policy.Child, above []uint32) (moved []policy.Child, _ error) {
	if written == nil {
		below, err := u.tables.Cascade(ctx, parent)
		barred := slices.DeleteFunc(slices.Clone(above), func(oid uint32) bool { return !plan.OverlapsAny(below, oid) })
		onward := fmt.Sprint(parent.OID, barred)
		if err != nil || u.listed[onward] {
			return nil, err
		}
		u.listed[onward] = true
	}
	written = slices.Clone(written)
	for _, key := range parent.Inbound {
		if !u.rule.Cascade || key.OnDelete != "c" || slices.Contains(above, key.From) {
			continue
		}
		from, err := u.tables.Table(ctx, key.From)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(written, func(child policy.Child) bool { return child.Table.MayMean(from.Schema, from.Name) }) {
			written = append(written, childOn(from, key.FromColumns, key.ToColumns, u.rule.At))
		}
	}
	for _, child := range written {
		source, target, err := u.find(ctx, child.Table)
		if err != nil {
			return nil, err
		}
		if target == nil {
			continue
		}
		copied := policy.Child{Table: nameOf(target, u.rule.At), Join: child.Join, Where: child.Where}
		if i := slices.IndexFunc(parent.Inbound, func(key catalog.ForeignKey) bool { return source.Overlaps(key.From) }); child.Join == nil && i >= 0 {
			copied.Join = childOn(target, parent.Inbound[i].FromColumns, parent.Inbound[i].ToColumns, u.rule.At).Join
		}
		if copied.Children, err = u.children(ctx, source, child.Children, append(slices.Clone(above), source.OID)); err != nil {
			return nil, err
		}
		moved = append(moved, copied)
	}
	return moved, nil
}
