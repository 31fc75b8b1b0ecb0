package erase

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
)

// This file looks for the people in a table that the subject does not list.

// probe is one way to find the people's rows in a gap: by a lookup and a condition on the table of which it is a copy or a sibling.
type probe struct {
	by    *lookup
	where *policy.Fragment
}

// probesOf returns nil if any row of the gap may be the people's.
func (a *eraser) probesOf(ctx context.Context, gap Gap) (probes []probe, err error) {
	// A view may give an ID's name to another table's column, so only one with a name of its own is searched.
	if gap.isView && slices.ContainsFunc(gap.like, func(at *place) bool { return at.isAccount }) {
		return nil, nil
	}
	for _, at := range gap.like {
		probes = append(probes, probe{at.with(at.values), at.Where})
	}
	for _, l := range gap.under {
		gone, err := a.goneParents(ctx, l)
		if err != nil {
			return nil, err
		}
		probes = append(probes, probe{l.with(slices.Concat(a.ring.of(l.keyName()), keysOf(gone))).renamed("erased"), l.Where})
	}
	return probes, nil
}

// hasPeople is mayHavePeople for a copy as it is now, and for the rows that rules have archived from it.
func (a *eraser) hasPeople(ctx context.Context, gap Gap) (may bool, err error) {
	probes, err := a.probesOf(ctx, gap)
	if err != nil {
		return false, err
	}
	queries := []string{"TABLE " + gap.Table.SQL()}
	if probes != nil {
		queries = nil
	}
	var lookups []*lookup
	for _, p := range probes {
		lookups = append(lookups, p.by)
		queries = append(queries, fmt.Sprintf("SELECT FROM %s AS %s WHERE %s", gap.Table.SQL(), postgres.Ident(p.by.table.Name), p.by.narrowedBy(p.where)))
	}
	var table *catalog.Table
	err = a.read(ctx, func(tx pgx.Tx, _ []ledger.HoldCondition) error {
		if err := supply(ctx, tx, lookups...); err != nil {
			return err
		}
		err := tx.QueryRow(ctx, "SELECT EXISTS ("+strings.Join(queries, " UNION ALL ")+")").Scan(&may)
		if err == nil && !may && !gap.isView {
			table, err = catalog.New(tx).Table(ctx, gap.Table.OID)
		}
		return err
	})
	if err == nil && table != nil {
		may, err = a.hasArchivedPeople(ctx, table, probes)
	}
	if cannotJudge(err) || postgres.Code(err) != "" && !postgres.IsTransient(err) {
		return true, nil
	}
	return may, err
}

func (a *eraser) hasArchivedPeople(ctx context.Context, table *catalog.Table, probes []probe) (bool, error) {
	segments, err := a.archive.segments(ctx)
	if err != nil {
		return false, err
	}
	for _, segment := range segments {
		matches, err := a.archive.matchTables(ctx, segment.Manifest, table)
		if err != nil {
			return false, err
		}
		// The work on the archive doubts the others.
		for _, f := range slices.DeleteFunc(matches, func(f tableMatch) bool { return f.unsure != "" }) {
			if probes == nil {
				return true, nil
			}
			for _, p := range probes {
				if rows, _, err := a.archive.newVerdict(a.subject, segment).find(ctx, f, p.by.on(table), p.where); rows.Count() > 0 || err != nil {
					return true, err
				}
			}
		}
	}
	return false, nil
}
