package restore

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/archive/search"
	"github.com/ebb/ebb/internal/engine/ledger"
)

// This file has what an undo adds to a restore: it reports on all that a run took, also on what the archive lacks.

func (r *restorer) rowsTaken() (rows int64) {
	for _, table := range r.undone.Tables {
		rows += table.Deleted
	}
	return rows
}

// noteLosses reports the rows that the run counted as removed, and that its segments cannot give back.
func (r *restorer) noteLosses(selection *search.Selection, outcome *ledger.RestoreOutcome) {
	if r.Run == 0 {
		return
	}
	if lost := r.rowsTaken() - selection.Rows; lost > 0 {
		outcome.Add(leftOutNote("rows that have expired from the archive or been erased: %d", lost))
	}
	if selection.Stale > 0 {
		outcome.Add(leftOutNote("units that came back and were removed again by a later run: %d. Undo that run, which has their latest form", selection.Stale))
	}
}

// lostColumn tells of a column whose values do not come back. A restore does all it can without them, but an undo is not whole.
func (r *restorer) lostColumn(text string, args ...any) ledger.RestoreOutcome {
	if r.Run != 0 {
		return leftOutNote(text, args...)
	}
	return note(text, args...)
}

// restoredBefore returns the roots of a segment that any restore has put back.
func (r *restorer) restoredBefore(ctx context.Context, pick *search.Pick) (roots format.RowSet, err error) {
	restores, err := r.book.RestoreBook.RestoredFrom(ctx, pick.Manifest.Segment)
	for _, restore := range restores {
		roots = roots.With(restore.Roots)
	}
	return roots, err
}

// skipMovedBack serves a run that moved rows to a table and archived them from there. Its undo restores them to that table
// and then moves them back to their source. A repeated undo must not restore them again.
func (s *segment) skipMovedBack(ctx context.Context, pick *search.Pick) error {
	r := s.restorer
	if r.Run == 0 || r.Into != "" {
		return nil
	}
	if moved, err := r.book.RestoreBook.MovedBackFrom(ctx, r.Run, r.targetOf(pick.Tables[0]).OID); !moved || err != nil {
		return err
	}
	restored, err := r.restoredBefore(ctx, pick)
	if err != nil {
		return err
	}
	var outcome ledger.RestoreOutcome
	outcome.Present = restored.Within(pick.Roots).Without(s.progress.Done).Count()
	s.progress.Done = restored.With(s.progress.Done)
	return r.transact(ctx, func(tx pgx.Tx) error { return r.record(ctx, tx, outcome, &s.progress) })
}
