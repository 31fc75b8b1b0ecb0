package erase

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
)

// This file says beforehand what an erasure could not do.

// Check returns what keeps a subject from being erased in this database as a *policy.Error, and what an erasure may wait for as gaps. It reads no row.
func Check(ctx context.Context, pool *pgxpool.Pool, p *policy.Policy, source *policy.Subject) (gaps []Gap, err error) {
	s, err := bind(ctx, pool, p, source, newPeople(nil))
	if err != nil {
		return nil, err
	}
	err = postgres.ReadWithRetries(ctx, pool, func(tx pgx.Tx) error {
		g := s.newGapFinder(tx)
		for _, find := range []func(context.Context) error{g.findReferrers, g.findCopies, g.foreseeWritten, g.findCutOff} {
			if err := find(ctx); err != nil {
				return err
			}
		}
		gaps = g.found
		return nil
	})
	if err != nil {
		return nil, err
	}
	return gaps, cmp.Or(s.checkAgainstRules(ctx), s.obstacle())
}

// findReferrers finds the tables that refer to the subject's, by a foreign key or as a rule's children.
func (g *gapFinder) findReferrers(ctx context.Context) error {
	add := func(from *catalog.Table, columns []string, to *catalog.Table) {
		g.add(Gap{Table: from.Relation, Why: fmt.Sprintf("(%s) refers to %s, and subject %s does not list it", strings.Join(columns, ", "), to, g.Name),
			Remedy: "add it, and say what erasing means there"})
	}
	for _, table := range g.listed {
		unlinksOnly := !slices.ContainsFunc(g.places, func(at *place) bool { return at.table.OID == table.OID }) &&
			!slices.ContainsFunc(g.links, func(l *link) bool { return l.table.OID == table.OID && l.unlinks == nil })
		for i := 0; !unlinksOnly && i < len(table.Inbound); i++ {
			from, err := g.catalog.Table(ctx, table.Inbound[i].From)
			if err != nil {
				return err
			}
			add(from, table.Inbound[i].FromColumns, table)
		}
	}
	for _, st := range g.deleting() {
		for _, keeper := range st.plan.Keepers() {
			// findPartitions has more to say of one that lacks the others' key.
			if keeper.Key == "" || slices.ContainsFunc(keeper.To.Inbound, func(key catalog.ForeignKey) bool { return key.From == keeper.From.OID }) {
				add(keeper.From, keeper.Columns, keeper.To)
			}
		}
	}
	return nil
}
