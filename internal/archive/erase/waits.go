package erase

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/job"
)

// noteCopies comes before any change. It has the holds follow moved rows, and leaves alone the copies whose children the subject does not list.
func (a *eraser) noteCopies(ctx context.Context) error {
	if a.heldBack = nil; !a.dryRun {
		var names []string
		var moves []ledger.MovedTable
		for _, table := range a.tables() {
			names = append(names, table.Display)
			for _, rule := range a.policy.Rules {
				if rule.To != "" && slices.ContainsFunc(a.tables(), func(t *catalog.Table) bool { return t.Schema == rule.To && t.Name == table.Name && t.OID != table.OID }) {
					moves = append(moves, ledger.MovedTable{Source: table.Relation, Schema: rule.To})
				}
			}
		}
		// No run may have recorded a move yet, and the holds on its source must cover these rows.
		if err := cmp.Or(a.book.HoldBook.RecordMoves(ctx, moves), a.book.ErasureBook.WatchErasedTables(ctx, a.Name, names)); err != nil {
			return err
		}
	}
	return postgres.ReadWithRetries(ctx, a.pool, func(tx pgx.Tx) error {
		g := a.newGapFinder(tx)
		err := g.findMovedAndRestored(ctx)
		for _, gap := range g.found {
			a.heldBack = append(a.heldBack, gap.holdsBack)
		}
		return err
	})
}

func (a *eraser) untouched(st *step) bool { return slices.Contains(a.heldBack, st.table.Schema) }

// waitForCopies comes last, and waits for each copy that may still have the people.
func (a *eraser) waitForCopies(ctx context.Context) error {
	if a.entry.ArchiveOnly {
		return nil
	}
	var gaps []Gap
	err := postgres.ReadWithRetries(ctx, a.pool, func(tx pgx.Tx) error {
		g := a.newGapFinder(tx)
		findWritten := g.findWritten
		if a.dryRun && a.wouldChangeRows() {
			findWritten = g.foreseeWritten
		}
		if err := g.findCopies(ctx); err != nil {
			return err
		}
		err := findWritten(ctx)
		gaps = g.found
		return err
	})
	for i := 0; err == nil && i < len(gaps); i++ {
		var may bool
		if may, err = a.mayHavePeople(ctx, gaps[i]); may {
			a.live.wait("%v", gaps[i])
		}
	}
	if err == nil {
		err = a.askAboutGoneParents(ctx)
	}
	if err == nil && !a.dryRun {
		err = a.unlinkObjects(ctx)
	}
	if err != nil {
		return err
	}
	return a.waitForArchives(ctx)
}

func (a *eraser) wouldChangeRows() bool {
	return slices.ContainsFunc(a.live.Tables, func(t job.ErasedTable) bool { return t.Live.Deleted+t.Live.Redacted > 0 })
}

// mayHavePeople looks for them in a copy by the entries of its original. Where that cannot be done, any row may be theirs.
func (a *eraser) mayHavePeople(ctx context.Context, gap Gap) (may bool, err error) {
	if gap.isView {
		if _, known := a.notes.Views[gap.Table.OID]; !known || a.changedRows {
			a.notes.Views[gap.Table.OID] = gap.file
		}
		if a.notes.Views[gap.Table.OID] != gap.file {
			return false, nil // it has been refreshed since
		}
	}
	if gap.holdsBack != "" || gap.like == nil && gap.under == nil && a.dryRun && !gap.isView {
		return true, nil
	}
	return a.hasPeople(ctx, gap)
}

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

// waitForArchives waits for the other policies' archives that have the subject's tables, until a run of each has been through it.
func (a *eraser) waitForArchives(ctx context.Context) error {
	if a.book == nil {
		return nil
	}
	if a.rowsWait || a.changedRows {
		a.notes.Clean = nil
	}
	var own string
	if a.archive != nil {
		if own = a.archive.Store.URL(); !a.rowsWait && len(a.upkeep.Waits)+len(a.segments.sum().Waits) == 0 && !slices.Contains(a.notes.Clean, own) {
			a.notes.Clean = append(a.notes.Clean, own)
		}
	}
	archives, err := a.archivesOfTables(ctx)
	if err != nil {
		return err
	}
	for _, url := range archives {
		if url != own && !slices.Contains(a.notes.Clean, url) {
			a.upkeep.wait("the archive at %s, which this policy does not name, has rows of the subject's tables: give its policy the subject too, and its next run erases there", url)
		}
	}
	return a.remember(ctx, nil)
}

// archivesOfTables lists the archives that have segments of the subject's tables.
func (a *eraser) archivesOfTables(ctx context.Context) ([]string, error) {
	var tables []uint32
	for _, table := range a.tables() {
		for _, member := range table.Members {
			tables = append(tables, member.OID)
		}
		tables = append(tables, table.Ancestors...)
	}
	return a.book.Inventory.ArchivesWith(ctx, tables)
}
