package archive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/archive/storage"
	"github.com/ebb/ebb/internal/engine/ledger"
)

// SettleLeft settles this archive's segments that no running rule is working on: those of one rule,
// or of all if rule is "". It returns storage.ErrStillThere only if nothing else went wrong.
func (w *Writer) SettleLeft(ctx context.Context, rule string) error {
	left, err := w.book.Inventory.LeftSegments(ctx, rule)
	left = slices.DeleteFunc(left, func(s ledger.Segment) bool { return !w.Expects(s) })
	if err != nil || len(left) == 0 {
		return err
	}
	if err := w.MarkOwned(ctx); err != nil {
		return fmt.Errorf("settle segment %s: %w", left[0].Name, err)
	}
	left, err = w.spareLastCopies(ctx, rule, left)
	if err != nil {
		return err
	}
	var failed, stillThere error
	for _, segment := range left {
		settle := func() error { return w.settle(ctx, segment.Name) }
		if segment.State == ledger.SegmentDiscarded {
			settle = func() error { return w.Clear(ctx, segment) }
		}
		switch err := settle(); {
		case errors.Is(err, storage.ErrStillThere):
			stillThere = cmp.Or(stillThere, err)
		case err != nil && failed == nil:
			failed = fmt.Errorf("settle segment %s: %w", segment.Name, err)
		}
	}
	return cmp.Or(failed, stillThere)
}

// spareLastCopies leaves out the replaced segments of each rule that has a segment missing. In an archive that
// came back from a backup, the replacement is missing, and the replaced segment is the last copy of its rows.
func (w *Writer) spareLastCopies(ctx context.Context, rule string, left []ledger.Segment) ([]ledger.Segment, error) {
	if !slices.ContainsFunc(left, ledger.Segment.MayBeReplaced) {
		return left, nil
	}
	c, err := w.Compare(ctx, rule)
	lost := map[string]bool{}
	for _, segment := range c.Absent {
		lost[segment.Rule] = lost[segment.Rule] || segment.HasRemovals()
	}
	return slices.DeleteFunc(left, func(s ledger.Segment) bool { return s.MayBeReplaced() && lost[s.Rule] }), err
}

// Settle stops the work on a segment, and leaves the archive with exactly the rows that it removed.
// A file that the store will not let go of is left for SettleLeft to try again and report.
func (w *Writer) Settle(ctx context.Context, name string) error {
	if err := w.settle(ctx, name); !errors.Is(err, storage.ErrStillThere) {
		return err
	}
	return nil
}

func (w *Writer) settle(ctx context.Context, name string) error {
	// A copy of the database knows less than the original has removed since, and must not act on it.
	if err := w.CheckOwner(ctx); err != nil {
		return err
	}
	if err := w.book.Inventory.StopSegment(ctx, name); err != nil {
		return err
	}
	for {
		segment, err := w.book.Inventory.Segment(ctx, name)
		switch {
		case err != nil || segment.State == ledger.SegmentSealed:
			return err
		case segment.State == ledger.SegmentDiscarded:
			// A standby that lacks the discard must find itself behind, or it would count on these files.
			if err := w.MarkOwned(ctx); err != nil {
				return err
			}
			return w.Clear(ctx, segment)
		}
		if err := w.settleClosed(ctx, segment); err != nil && !w.settledByOther(ctx, name, err) {
			return err
		}
	}
}

// settledByOther reports whether err only came of someone else settling the segment at the same time.
func (w *Writer) settledByOther(ctx context.Context, name string, err error) bool {
	if errors.Is(err, ledger.ErrSegmentMoved) {
		return true
	}
	now, err := w.book.Inventory.Segment(ctx, name)
	return err == nil && now.State != ledger.SegmentClosed
}

func closedTo(segment ledger.Segment, state ledger.SegmentState) ledger.Move {
	segment.State = state
	return ledger.Move{Segment: segment, From: ledger.SegmentClosed}
}

func (w *Writer) settleClosed(ctx context.Context, segment ledger.Segment) error {
	var removed int64
	for _, rows := range segment.Removed {
		removed += format.RowSet(rows).Count()
	}
	if removed == 0 {
		return w.book.Inventory.MoveSegments(ctx, closedTo(segment, ledger.SegmentDiscarded))
	}
	m, err := w.ManifestOf(ctx, segment)
	if err != nil {
		return err
	}
	m.Sealed = true
	if m.Undo && m.RemovedAt.IsZero() {
		if m.RemovedAt, err = w.book.Inventory.SegmentChangedAt(ctx, segment.Name); err != nil {
			return err
		}
	}
	for slot, table := range m.Tables {
		if format.RemovedFrom(segment.Removed, slot).Count() != table.Rows {
			return w.keepRemoved(ctx, segment, m)
		}
	}
	if err := format.PutManifest(ctx, w.Store, m); err != nil {
		return err
	}
	segment.Bytes = sizeOf(m)
	return w.book.Inventory.MoveSegments(ctx, closedTo(segment, ledger.SegmentSealed))
}

// keepRemoved replaces a segment by a copy that has only the rows which left the database.
func (w *Writer) keepRemoved(ctx context.Context, segment ledger.Segment, m *format.Manifest) error {
	var edit Edit
	for slot, table := range m.Tables {
		edit.Tables = append(edit.Tables, TableEdit{Gone: format.AllRows(table.Rows).Without(format.RemovedFrom(segment.Removed, slot))})
	}
	return w.rewrite(ctx, m, edit, segment.Lane, func(copied ledger.Segment) error {
		copied.State = ledger.SegmentSealed
		return w.book.Inventory.MoveSegments(ctx, closedTo(segment, ledger.SegmentDiscarded), ledger.Move{Segment: copied, From: ledger.SegmentWriting})
	})
}

// Clear removes a discarded segment's files, the manifest first so that no reader looks for files that are gone.
func (w *Writer) Clear(ctx context.Context, segment ledger.Segment) error {
	var stillThere error
	for _, key := range segment.Files {
		switch err := w.Store.Remove(ctx, key); {
		case errors.Is(err, storage.ErrStillThere):
			stillThere = cmp.Or(stillThere, err)
		case err != nil:
			return fmt.Errorf("cannot remove a stale file from the archive: %w", err)
		}
	}
	if stillThere != nil {
		return stillThere
	}
	return w.book.Inventory.MarkCleared(ctx, segment.Name)
}

// clearIfDiscarded tidies up after a failed write, whose files may have landed after a later
// attempt cleared them. Only the ledger knows: a commit that reports an error may have happened.
func (w *Writer) clearIfDiscarded(ctx context.Context, name string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	if segment, err := w.book.Inventory.Segment(ctx, name); err == nil && segment.State == ledger.SegmentDiscarded {
		_ = w.Clear(ctx, segment) // the next run clears it otherwise
	}
}
