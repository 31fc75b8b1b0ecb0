package archive

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/pace"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/engine/purge"
	"github.com/ebb/ebb/internal/postgres"
)

// Write archives the lane's next units as one segment, and returns its name. If an earlier
// attempt left a written segment, that is the one. It returns "" when the pass has no more.
func (a *Archiver) Write(ctx context.Context, w *purge.Worker) (string, error) {
	for {
		cursor, err := w.NextCursor(ctx)
		if err != nil {
			return "", err
		}
		drop := dropStateOf(cursor)
		written, err := a.settleAllButWritten(ctx, w)
		switch {
		case err != nil:
		case written != "" && drop != writingOut:
		case cursor == nil:
			return "", nil
		case drop == writtenOut:
			err = skipDrop(ctx, w, cursor)
		default:
			written, err = a.writeFrom(ctx, w, cursor)
		}
		if err != nil {
			return "", err
		}
		if err := w.Lane.ReportMore(ctx); err != nil || written != "" {
			return written, err
		}
	}
}

// settleAllButWritten returns one of the lane's written segments, if it has any, and settles its other open ones.
func (a *Archiver) settleAllButWritten(ctx context.Context, w *purge.Worker) (written string, err error) {
	open, err := w.Lane.OpenSegments(ctx)
	for i := 0; err == nil && i < len(open); i++ {
		if open[i].State == ledger.SegmentWritten {
			written = open[i].Name
		} else {
			err = a.files.Settle(ctx, open[i].Name)
		}
	}
	return written, err
}

// writeFrom moves the cursor on, and writes a segment if it passed any due unit.
func (a *Archiver) writeFrom(ctx context.Context, w *purge.Worker, cursor *purge.Cursor) (string, error) {
	e := newExport(w, *cursor)
	defer e.close()
	switch err := e.run(ctx); {
	case purge.NeedsSweep(err):
		return "", w.GoOnAsSweep(ctx, cursor)
	case errors.Is(err, purge.ErrTooLarge):
		return "", w.PassOver(ctx, e.cut)
	case err != nil:
		return "", w.Explain(ctx, err)
	case len(e.roots) == 0:
		return "", w.Save(ctx, &e.cursor, ledger.Counts{Kept: e.kept})
	}
	if err := a.files.CheckOwner(ctx); err != nil {
		return "", err
	}
	e.draft.manifest.Keep = a.keep
	if w.Rule.KeepsUndo() {
		e.draft.manifest.Undo, e.draft.manifest.Keep = true, w.Rule.Undo.String()
	}
	e.draft.manifest.Oldest, e.draft.manifest.Newest = w.Rule.Moment(e.oldest), w.Rule.Moment(e.newest)
	segment, err := a.files.record(ctx, e.draft, w.Lane.Number)
	if err == nil {
		err = a.store(ctx, e.draft)
	}
	if errors.Is(err, errErasedMeanwhile) {
		return "", nil // the next try settles the entry, and reads the rows anew
	}
	if err == nil {
		segment.State = ledger.SegmentWritten
		segment.Originals, err = e.originals().encode()
	}
	if err == nil {
		err = w.Lane.Commit(ctx, ledger.Counts{Kept: e.kept}, func(tx pgx.Tx) error {
			if err := ledger.SaveSegment(ctx, tx, segment, ledger.SegmentWriting); err != nil {
				return err
			}
			return w.Lane.SaveStretch(ctx, tx, e.cursor.Stretch)
		})
	}
	if err != nil {
		a.files.clearIfDiscarded(ctx, segment.Name)
		return "", err
	}
	return segment.Name, nil
}

var errErasedMeanwhile = errors.New("an erasure came after the segment's rows were read")

// store stores a recorded draft, the manifest last, unless it may have erased rows. The ledger
// has the segment by now, so an erasure either finds it there or is seen here.
func (a *Archiver) store(ctx context.Context, d *draft) error {
	erased, err := a.files.book.ErasureBook.ErasedSince(ctx, d.manifest.ReadAt)
	if err != nil {
		return err
	}
	if erased {
		return errErasedMeanwhile
	}
	if err := a.files.upload(ctx, d); err != nil {
		return err
	}
	return format.PutManifest(ctx, a.files.Store, &d.manifest)
}

// run reads one segment's units. It starts over, with smaller cuts or a wider column, for as long as that can help.
func (e *export) run(ctx context.Context) error {
	w := e.worker
	for timeout, stopAt := purge.BatchTimeout, e.start.Stop; ; {
		err := w.RetryOnLockTimeout(ctx, func() error {
			return postgres.Read(ctx, w.Pool, timeout, func(tx pgx.Tx) error { return e.read(ctx, tx, stopAt) })
		})
		large, isOversized := errors.AsType[*oversized](err)
		switch {
		case errors.Is(err, format.ErrUnfit):
		case isOversized && e.cursor.Cursor == e.start.Cursor:
			return e.refuse(ctx, large)
		case isOversized, purge.NeedsSweep(err) && e.cursor.Cursor != e.start.Cursor:
			// What came before is read again, since its basis must come from the same snapshot.
			stopAt = e.cursor.Cursor
		case !postgres.IsStatementTimeout(err) || ctx.Err() != nil:
			return err
		case e.cursor.Cursor != e.start.Cursor:
			// What came before can be read again in time, and the next segment starts at the obstacle.
			stopAt = e.cursor.Cursor
		case e.units > 1:
			e.size.TimedOut(e.units)
			e.shrunk = true
		case !e.alone:
			e.size.TimedOut(1)
			e.alone, timeout = true, purge.AloneTimeout
		default:
			return purge.ErrTooLarge
		}
	}
}

func (e *export) read(ctx context.Context, tx pgx.Tx, stopAt int64) error {
	if err := e.reset(); err != nil {
		return err
	}
	rule := e.worker.Rule
	if err := tx.QueryRow(ctx, `SELECT now()`).Scan(&e.draft.manifest.ReadAt); err != nil {
		return err
	}
	e.draft.manifest.ReadAt = e.draft.manifest.ReadAt.UTC()
	if err := rule.Fingerprint.Check(ctx, tx); err != nil {
		return err
	}
	q, err := rule.UnderPresentHolds(ctx, tx)
	if err != nil {
		return err
	}
	if e.unchecked, err = format.PassRawText(ctx, tx); err != nil {
		return err
	}
	for deadline := time.Now().Add(segmentTime); e.cursor.Cursor < stopAt && !e.full() && time.Now().Before(deadline); {
		start, units, rows := time.Now(), len(e.roots), e.rows
		q.Following = 0
		maxRows := pace.MaxRows(e.limits(), e.rowBytes())
		e.units = e.size.Units(maxRows)
		e.cut, err = e.cursor.Next(ctx, tx, rule, e.units, stopAt)
		if errors.Is(err, plan.ErrAgesTie) && e.size.Grow(maxRows) {
			continue
		}
		if err == nil && e.cut.Candidates > 0 {
			e.units = int(e.cut.Candidates)
			err = e.readCut(ctx, tx, q)
		}
		if err != nil {
			return err
		}
		e.cursor = e.cut.After
		if e.alone {
			break
		}
		if !e.shrunk {
			e.size.Observe(int64(len(e.roots)-units), e.rows-rows, time.Since(start)-q.Following)
		}
	}
	if len(e.roots) == 0 {
		return nil
	}
	if err := e.describe(ctx, tx); err != nil {
		return err
	}
	if e.basis, err = takeBasis(ctx, tx, e.versions); err != nil {
		return err
	}
	return e.worker.Lane.FlushSeen(ctx, tx)
}
