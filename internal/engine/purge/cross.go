package purge

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgerrcode"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/job"
)

// Cross deletes the due rows of one stretch after another, until none is left or the deadline
// has passed. It returns whether there may be more.
func (w *Worker) Cross(ctx context.Context, until time.Time) (more bool, err error) {
	for time.Now().Before(until) {
		cursor, err := w.NextCursor(ctx)
		if cursor == nil || err != nil {
			return false, err
		}
		if err := w.crossStretch(ctx, cursor, until); err != nil && !errors.Is(err, ledger.ErrTakenBack) {
			return false, err
		}
		if err := w.Lane.ReportMore(ctx); err != nil {
			return false, err
		}
	}
	return true, nil
}

func (w *Worker) crossStretch(ctx context.Context, cursor *Cursor, until time.Time) (err error) {
	if cursor.Drops() {
		return w.DropStretch(ctx, cursor, nil)
	}
	for err == nil && !cursor.Done && time.Now().Before(until) {
		err = w.deleteNext(ctx, cursor)
	}
	if NeedsSweep(err) {
		return w.GoOnAsSweep(ctx, cursor)
	}
	return err
}

// deleteNext deletes one batch and moves the cursor past it.
func (w *Worker) deleteNext(ctx context.Context, cursor *Cursor) error {
	var cut Cut
	err := w.cutBatch(ctx, cursor.RowBytes, func(b *Batch) (err error) {
		b.leaf = cursor.Leaf
		// Only a batch's first try goes by the last batch, so one that finds the rows denser counts them.
		density := cursor.density
		cursor.density = 0
		if density >= denseRows && !b.skipBusy && w.query != nil && w.query.Unguarded() {
			cut = cursor.estimate(w.Rule, b.Units, density)
			return nil
		}
		cut, err = cursor.Next(ctx, b.Tx, w.Rule, b.Units, cursor.Stop)
		return err
	}, func(b *Batch) error {
		b.Save = func() error {
			w.Lane.SaveStretchLater(b.Tx, cut.After.Stretch)
			// The rows, the counts and the cursor commit together, so a batch that a crash takes back is simply done again.
			b.Tx.CommitLazily()
			return nil
		}
		if cut.Candidates == 0 {
			return nil
		}
		b.Units = int(cut.Candidates)
		err := b.deleteSlice(ctx, cut)
		cut.After.observe(cursor.Cursor, b.units())
		return err
	})
	if errors.Is(err, ErrTooLarge) {
		err = w.PassOver(ctx, cut)
	} else if w.isRejection(err) {
		err = w.reject(ctx, cut, err)
	}
	if err == nil {
		*cursor = cut.After
		w.Lane.Reached(cursor.Stretch)
	}
	return err
}

// PassOver moves the cursor past a cut whose one unit is too large, and counts the unit as kept.
func (w *Worker) PassOver(ctx context.Context, cut Cut) error {
	if cut.Candidates == 0 {
		return fmt.Errorf("finding the due rows in one block of %s takes more than %s: make the rule's SQL cheaper", w.Rule.Table(), AloneTimeout)
	}
	return w.Save(ctx, &cut.After, ledger.Counts{Kept: job.Kept{TooLarge: 1}})
}

// maxRejections is how many units a lane narrows down one by one, before it takes the cause for one that all share.
const maxRejections = 200

// isRejection reports whether a constraint refused a row that the rule was moving.
func (w *Worker) isRejection(err error) bool {
	return w.Rule.Targets != nil && pgerrcode.IsIntegrityConstraintViolation(postgres.Code(err))
}

// reject moves the cursor past a cut whose one unit cannot be written, and notes the cause.
func (w *Worker) reject(ctx context.Context, cut Cut, cause error) error {
	if w.rejections++; w.rejections > maxRejections {
		return fmt.Errorf("more than %d units cannot be written to schema %s: %w: make its tables accept them", maxRejections, w.Rule.To, cause)
	}
	if err := w.Lane.Note(ctx, "a unit stays, because it cannot be written: "+cause.Error()); err != nil {
		return err
	}
	return w.Save(ctx, &cut.After, ledger.Counts{Kept: job.Kept{Rejected: 1}})
}

func (b *Batch) deleteSlice(ctx context.Context, cut Cut) error {
	tied, err := b.Remove(ctx, cut.Scope, Proof{})
	allGone := b.units() >= cut.Candidates && !b.Query.FollowsTies()
	if cut.estimated {
		allGone = b.Query.Unguarded()
	}
	if err != nil || allGone {
		return err
	}
	// Some candidates are still there, so count why they stayed.
	kept, due, err := b.Query.CountKept(ctx, b.Tx, cut.Scope)
	kept.Referenced += tied
	kept.Busy = max(0, due-tied)
	b.Counts.Kept = kept
	b.Counts.Missed = b.Counts.Missed || cut.After.Technique == string(plan.Sweep) && !cut.estimated && b.units()+kept.Total() < cut.Candidates
	return err
}
