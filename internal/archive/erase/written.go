package erase

import (
	"cmp"
	"context"
	"errors"
	"strconv"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/engine/reads"
)

// This file finds the tables into which an erasure's own triggers write.

func (g *gapFinder) addWritten(table catalog.Relation, why string) {
	g.add(Gap{Table: table, Why: why + " rows from a trigger that the erasure fires, which may be copies of the erased ones"})
}

// findWritten finds the tables to which triggers have added rows during the erasure.
func (g *gapFinder) findWritten(ctx context.Context) error {
	for _, key := range g.ring.of(writtenTables) {
		oid, _ := strconv.ParseUint(key[0], 10, 32) // the erasure wrote it
		table, err := g.catalog.Table(ctx, uint32(oid))
		if err == nil {
			g.addWritten(table.Relation, "got")
		} else if !errors.Is(err, catalog.ErrNotFound) {
			return err
		}
	}
	return nil
}

// foreseeWritten finds the tables into which the triggers' text inserts.
func (g *gapFinder) foreseeWritten(ctx context.Context) error {
	analyzer := reads.New(g.tx, g.catalog)
	for _, st := range g.working() {
		for _, w := range st.plan.Writes {
			event := map[plan.Effect]int{plan.Removes: reads.OnDelete, plan.Changes: reads.OnUpdate, plan.Adds: reads.OnInsert}[w.Effect]
			triggers, err := analyzer.TriggersOf(ctx, w.Table, event)
			if err != nil {
				return err
			}
			for _, name := range triggers.InsertsInto() {
				table, err := g.catalog.Find(ctx, cmp.Or(name.Qualifier(), st.place.Tenant.Schema), name.Last())
				if err == nil {
					g.addWritten(table.Relation, "may get")
				} else if !errors.Is(err, catalog.ErrNotFound) {
					return err
				}
			}
		}
	}
	return nil
}
