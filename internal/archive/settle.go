package archive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/archive/storage"
	"github.com/ebb/ebb/internal/engine/ledger"
)

// SettleLeft settles this archive's segments that no running rule is working on: those of one rule,
// or of all if rule is "". It returns storage.ErrStillThere only if nothing else went wrong.
func (a *Archive) SettleLeft(ctx context.Context, rule string) error {
	left, err := a.Ledger.LeftSegments(ctx, rule)
	left = slices.DeleteFunc(left, func(s ledger.Segment) bool { return !a.Expects(s) })
	if err != nil || len(left) == 0 {
		return err
	}
	if err := a.MarkOwned(ctx); err != nil {
		return fmt.Errorf("settle segment %s: %w", left[0].Name, err)
	}
	left, err = a.withoutStandIns(ctx, rule, left)
	if err != nil {
		return err
	}
	var failed, stillThere error
	for _, segment := range left {
		settle := func() error { return a.settle(ctx, segment.Name) }
		if segment.State == ledger.SegmentDiscarded {
			settle = func() error { return a.Clear(ctx, segment) }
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

// withoutStandIns spares the discarded segments of a rule that has lost some. In an archive
// that came back from a backup, a replaced segment is all that is left of its copy's rows.
func (a *Archive) withoutStandIns(ctx context.Context, rule string, left []ledger.Segment) ([]ledger.Segment, error) {
	if !slices.ContainsFunc(left, ledger.Segment.MayBeReplaced) {
		return left, nil
	}
	c, err := a.Compare(ctx, rule)
	lost := map[string]bool{}
	for _, segment := range c.Absent {
		lost[segment.Rule] = lost[segment.Rule] || segment.HasRemovals()
	}
	return slices.DeleteFunc(left, func(s ledger.Segment) bool { return s.MayBeReplaced() && lost[s.Rule] }), err
}

// Settle stops the work on a segment, and leaves the archive with exactly the rows that it removed.
// A file that the store will not let go of is left for SettleLeft to try again and report.
func (a *Archive) Settle(ctx context.Context, name string) error {
	if err := a.settle(ctx, name); !errors.Is(err, storage.ErrStillThere) {
		return err
	}
	return nil
}

func (a *Archive) settle(ctx context.Context, name string) error {
	// A copy of the database knows less than the original has removed since, and must not act on it.
	if err := a.CheckOwner(ctx); err != nil {
		return err
	}
	if err := a.Ledger.StopSegment(ctx, name); err != nil {
		return err
	}
	for {
		segment, err := a.Ledger.Segment(ctx, name)
		switch {
		case err != nil || segment.State == ledger.SegmentSealed:
			return err
		case segment.State == ledger.SegmentDiscarded:
			// A standby that lacks the discard must find itself behind, or it would count on these files.
			if err := a.MarkOwned(ctx); err != nil {
				return err
			}
			return a.Clear(ctx, segment)
		}
		if err := a.settleClosed(ctx, segment); err != nil && !a.settledByOther(ctx, name, err) {
			return err
		}
	}
}

// settledByOther reports whether err only came of someone else settling the segment at the same time.
func (a *Archive) settledByOther(ctx context.Context, name string, err error) bool {
	if errors.Is(err, ledger.ErrSegmentMoved) {
		return true
	}
	now, err := a.Ledger.Segment(ctx, name)
	return err == nil && now.State != ledger.SegmentClosed
}

func closedTo(segment ledger.Segment, state ledger.SegmentState) ledger.Move {
	segment.State = state
	return ledger.Move{Segment: segment, From: ledger.SegmentClosed}
}

func (a *Archive) settleClosed(ctx context.Context, segment ledger.Segment) error {
	var removed int64
	for _, rows := range segment.Removed {
		removed += format.RowSet(rows).Count()
	}
	if removed == 0 {
		return a.Ledger.MoveSegments(ctx, closedTo(segment, ledger.SegmentDiscarded))
	}
	m, err := a.ManifestOf(ctx, segment)
	if err != nil {
		return err
	}
	m.Sealed = true
	if m.Undo && m.RemovedAt.IsZero() {
		if m.RemovedAt, err = a.Ledger.SegmentChangedAt(ctx, segment.Name); err != nil {
			return err
		}
	}
	for slot, table := range m.Tables {
		if format.RemovedFrom(segment.Removed, slot).Count() != table.Rows {
			return a.replace(ctx, segment, *m)
		}
	}
	if err := format.PutManifest(ctx, a.Store, m); err != nil {
		return err
	}
	return a.Ledger.MoveSegments(ctx, closedTo(segment, ledger.SegmentSealed))
}

// replace copies the removed rows into a new segment, and verifies it before the old one is discarded.
func (a *Archive) replace(ctx context.Context, old ledger.Segment, m format.Manifest) error {
	m.Replaces = old.Name
	d, err := newDraft(m)
	if err != nil {
		return err
	}
	defer d.close()
	for slot, table := range m.Tables {
		removed := format.RemovedFrom(old.Removed, slot)
		err := format.ReadFile(ctx, a.Store, table.File, func(number int, row parquet.Row) error {
			if !removed.Has(number) {
				return nil
			}
			return d.files[slot].Add(row)
		})
		if err != nil {
			return err
		}
	}
	if m.Search != nil {
		if err := d.search.CopyFrom(ctx, a.Store, m.Search, format.RemovedFrom(old.Removed, 0)); err != nil {
			return err
		}
	}
	replacement, err := a.publish(ctx, d, old.Lane)
	if err == nil {
		err = a.checkReplacement(ctx, old, &m, replacement)
	}
	if err == nil {
		replacement.State = ledger.SegmentSealed
		err = a.Ledger.MoveSegments(ctx, closedTo(old, ledger.SegmentDiscarded), ledger.Move{Segment: replacement, From: ledger.SegmentWriting})
	}
	if err != nil && a.Ledger.StopSegment(ctx, replacement.Name) == nil {
		a.clearIfDiscarded(ctx, replacement.Name)
	}
	return err
}

// checkReplacement proves that the stored replacement has each removed row of the old segment, and no other.
func (a *Archive) checkReplacement(ctx context.Context, old ledger.Segment, oldManifest *format.Manifest, replacement ledger.Segment) error {
	m, err := a.ManifestOf(ctx, replacement)
	if err != nil {
		return err
	}
	copied, err := a.readProof(ctx, m, nil)
	if err != nil {
		return err
	}
	for slot, table := range oldManifest.Tables {
		digests, err := format.ReadDigests(ctx, a.Store, table)
		if err != nil {
			return err
		}
		removed := format.RemovedFrom(old.Removed, slot)
		exact := removed.Count() == m.Tables[slot].Rows
		for number, d := range digests {
			exact = exact && (!removed.Has(number) || copied[slot].match(d))
		}
		if !exact {
			return format.Damaged(m.Tables[slot].Path, "it differs from the rows that were copied into it")
		}
	}
	return nil
}

// Clear removes a discarded segment's files, the manifest first so that no reader looks for files that are gone.
func (a *Archive) Clear(ctx context.Context, segment ledger.Segment) error {
	var stillThere error
	for _, key := range segment.Files {
		switch err := a.Store.Remove(ctx, key); {
		case errors.Is(err, storage.ErrStillThere):
			stillThere = cmp.Or(stillThere, err)
		case err != nil:
			return fmt.Errorf("cannot remove a stale file from the archive: %w", err)
		}
	}
	if stillThere != nil {
		return stillThere
	}
	return a.Ledger.MarkCleared(ctx, segment.Name)
}

// clearIfDiscarded tidies up after a failed write, whose files may have landed after a later
// attempt cleared them. Only the ledger knows: a commit that reports an error may have happened.
func (a *Archive) clearIfDiscarded(ctx context.Context, name string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	if segment, err := a.Ledger.Segment(ctx, name); err == nil && segment.State == ledger.SegmentDiscarded {
		_ = a.Clear(ctx, segment) // the next run clears it otherwise
	}
}
