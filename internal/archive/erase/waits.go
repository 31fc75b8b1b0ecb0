package erase

import (
	"cmp"
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/ledger"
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
		return a.askAboutGoneParents(ctx)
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
