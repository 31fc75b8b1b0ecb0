package erase

import (
	"context"
	"fmt"
	"slices"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/plan"
)

// This file finds the tables that moves and restores connect with the subject's.

func (g *gapFinder) findMovedAndRestored(ctx context.Context) error {
	restored, err := ledger.RestoredSchemas(ctx, g.tx)
	if err != nil {
		return err
	}
	for _, table := range g.listed {
		for _, rule := range g.policy.Rules {
			if rule.To == "" || rule.Tenant.Schema != "" && rule.Tenant.Schema != table.Schema {
				continue
			}
			names := []string{table.Name}
			for _, member := range table.Members {
				if member.Name != table.Name && rule.NamesTable(member.Schema, member.Name) {
					names = append(names, member.Name)
				}
			}
			if err := g.addCopies(ctx, rule.To, names, table, "may have rows that a rule has moved from %s"); err != nil {
				return err
			}
		}
		for _, schema := range restored {
			if err := g.addCopies(ctx, schema, []string{table.Name, table.Schema + "_" + table.Name}, table, "has rows of %s that a restore put there"); err != nil {
				return err
			}
		}
	}
	return g.findRecordedCopies(ctx)
}

func (g *gapFinder) copyOf(original *catalog.Table, schema, why string) Gap {
	gap := Gap{like: g.placesOn(original), Why: fmt.Sprintf(why, original)}
	if gap.like == nil {
		gap.holdsBack = schema
	}
	return gap
}

// addCopies adds the copies of a table that have some names, and those of the children that the rules give it, which no foreign key joins there.
func (g *gapFinder) addCopies(ctx context.Context, schema string, names []string, of *catalog.Table, why string) error {
	for _, name := range names {
		copied, err := g.addNamed(ctx, schema, name, g.copyOf(of, schema, why))
		if err != nil {
			return err
		}
		if copied == nil || !slices.ContainsFunc(g.deleting(), func(st *step) bool { return plan.OverlapsAny(st.plan.Tables, copied.OID) }) {
			continue
		}
		for _, child := range g.deleting()[0].plan.ChildrenInPolicy() {
			if child.Parent.Table.Name != of.Name {
				continue
			}
			gap := Gap{Why: fmt.Sprintf("has children of the rows of %s", copied), Remedy: "list it among their children, with a join", holdsBack: schema}
			if _, err := g.addNamed(ctx, schema, child.Table.Name, gap); err != nil {
				return err
			}
		}
	}
	return nil
}

// findRecordedCopies goes by the tables themselves, whatever they are called now.
func (g *gapFinder) findRecordedCopies(ctx context.Context) error {
	copies, err := ledger.Copies(ctx, g.tx)
	if err != nil {
		return err
	}
	for _, original := range g.listed {
		for _, oid := range copiesOf(original, copies) {
			copied, err := g.catalog.Table(ctx, oid)
			if err != nil {
				return err
			}
			gap := g.copyOf(original, copied.Schema, "has rows that ebb has moved or restored from %s")
			gap.Table = copied.Relation
			g.add(gap)
		}
	}
	if err := g.findSources(ctx, copies); err != nil {
		return err
	}
	for _, orphan := range slices.DeleteFunc(copies, func(c ledger.Copy) bool { return len(c.Sources) > 0 }) {
		copied, err := g.catalog.Table(ctx, orphan.OID)
		if err != nil {
			return err
		}
		if i := slices.IndexFunc(g.listed, func(original *catalog.Table) bool { return g.resembles(copied, original) }); i >= 0 {
			g.add(Gap{Table: copied.Relation, like: g.placesOn(g.listed[i]),
				Why: fmt.Sprintf("has rows that ebb copied from a table which is gone, and may be %s under an earlier name", g.listed[i])})
		}
	}
	return nil
}

// findSources finds the tables whose rows go to a listed one. They have such rows before a move, and after its undo.
func (g *gapFinder) findSources(ctx context.Context, copies []ledger.Copy) error {
	for _, table := range g.listed {
		gap := Gap{like: g.placesOn(table), Why: fmt.Sprintf("is the table whose rows ebb moves or restores to %s", table)}
		for _, c := range copies {
			for i := 0; c.OID == table.OID && i < len(c.Sources); i++ {
				source, err := g.catalog.Table(ctx, c.Sources[i])
				if err != nil {
					return err
				}
				if gap.Table = source.Relation; !plan.OverlapsAny(g.listed, source.OID) {
					g.add(gap)
				}
			}
		}
	}
	return nil
}

// copiesOf lists the copies of a table, and the copies of those.
func copiesOf(original *catalog.Table, copies []ledger.Copy) (found []uint32) {
	isSource := func(oid uint32) bool { return original.Overlaps(oid) || slices.Contains(found, oid) }
	for known := -1; known < len(found); {
		known = len(found)
		for _, c := range copies {
			if slices.ContainsFunc(c.Sources, isSource) && !isSource(c.OID) {
				found = append(found, c.OID)
			}
		}
	}
	return found
}

// resembles reports whether a table has a column by which the subject finds rows of another, and the other has three in four of its columns.
func (g *gapFinder) resembles(copied, original *catalog.Table) bool {
	var needed []string
	for _, at := range g.places {
		if at.table.OID == original.OID {
			needed = append(needed, at.reads...)
		}
	}
	for _, l := range g.links {
		if l.table.OID == original.OID {
			needed = append(needed, l.columns...)
		}
	}
	others := slices.DeleteFunc(copied.ColumnNames(), func(name string) bool { return original.Column(name) != nil })
	return len(others) <= len(copied.Columns)/4 && slices.ContainsFunc(needed, func(name string) bool { return copied.Column(name) != nil })
}
