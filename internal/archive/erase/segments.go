package erase

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/archive"
	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/archive/receipt"
	"github.com/ebb/ebb/internal/archive/search"
	"github.com/ebb/ebb/internal/archive/storage"
	"github.com/ebb/ebb/internal/archive/upkeep"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/pace"
	"github.com/ebb/ebb/internal/postgres"
)

// maxSegmentsAtOnce bounds the memory: each segment in work keeps a row group of each of its files.
const maxSegmentsAtOnce = 2

// holding is the holds of one moment, and the people whose own live rows they keep.
type holding struct {
	upkeep.Holds
	people format.RowSet
}

// eraseFromArchive works through each segment that may have rows of the people.
func (a *eraser) eraseFromArchive(ctx context.Context) (err error) {
	a.upkeep = tally{}
	if !a.dryRun {
		if err := a.settleOthers(ctx); err != nil {
			return err
		}
	}
	if err := a.loadUndisputedKeys(ctx); err != nil {
		return err
	}
	found, err := a.archive.Survey(ctx)
	if err != nil {
		return err
	}
	a.waitForUnreadable(found)
	var holds holding
	if a.book != nil {
		if holds.Holds, err = upkeep.ReadHolds(ctx, a.archive.Reader, a.pool, a.policy, time.Time{}); err != nil {
			return err
		}
		if holds.people, err = a.heldPeople(ctx); err != nil {
			return err
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(maxSegmentsAtOnce)
	for _, segment := range found.Segments {
		if a.dryRun || !segment.ReadAt.Before(a.entry.CleanBefore) && !segment.ReadAt.After(a.entry.CrossedAt) {
			group.Go(func() error { return a.visit(ctx, segment, holds) })
		}
	}
	return group.Wait()
}

// settleOthers brings the segments that runs have in hand, or have left, to their end. A run archives the other rows of such a segment anew.
func (a *eraser) settleOthers(ctx context.Context) error {
	for deadline := time.Now().Add(postgres.LockRetryLimit); ; {
		unsettled, err := a.book.Inventory.UnsettledBefore(ctx, a.entry.CrossedAt)
		if err != nil {
			return err
		}
		again, uploading := false, ""
		for _, segment := range unsettled {
			switch {
			case !a.archive.Expects(segment.Segment):
			case segment.InUpload:
				uploading = segment.Rule
			case segment.State != ledger.SegmentDiscarded:
				again, err = true, a.keeper.Writer.Settle(ctx, segment.Name)
			default:
				if err = a.keeper.Writer.Clear(ctx, segment.Segment); errors.Is(err, storage.ErrStillThere) {
					a.upkeep.wait("%v", err)
					err = nil
				}
			}
			if err != nil {
				return err
			}
		}
		switch {
		case again:
		case uploading == "":
			return nil
		case time.Now().After(deadline):
			a.upkeep.wait("rule %s is still storing a segment that it read before the erasure", uploading)
			return nil
		default:
			if err := pace.Sleep(ctx, pollEvery); err != nil {
				return err
			}
		}
	}
}

// waitForUnreadable waits for the files that may have rows, and that belong to no segment which can be read.
func (a *eraser) waitForUnreadable(found *search.Inventory) {
	for _, fault := range found.Faults {
		a.upkeep.wait("%v", fault)
	}
	for _, stray := range found.Strays() {
		if slices.Contains([]string{".parquet", ".search", ".objects"}, path.Ext(stray.Path)) {
			a.upkeep.wait("%v", stray)
		}
	}
}

// visit keeps what is wrong with one segment from stopping the others.
func (a *eraser) visit(ctx context.Context, segment *search.Segment, holds holding) error {
	if again, err := a.needsVisit(ctx, segment); !again || err != nil {
		return err
	}
	var left tally
	err := a.eraseFrom(ctx, segment, holds, &left)
	if cannotJudge(err) {
		left.wait("%v", err)
	} else if err != nil && !errors.Is(err, storage.ErrStillThere) { // tidyArchive names what is still there
		return err
	}
	a.segments.set(segment.Origin(), left)
	return nil
}

func cannotJudge(err error) bool {
	_, doubted := errors.AsType[doubt](err)
	_, faulty := errors.AsType[*format.Fault](err)
	return doubted || faulty || errors.Is(err, storage.ErrCold)
}

// needsVisit spares a segment a second round unless new keys could find rows in it.
func (a *eraser) needsVisit(ctx context.Context, segment *search.Segment) (bool, error) {
	before, visited := a.segments.get(segment.Origin())
	if !visited {
		return true, ctx.Err()
	}
	if len(before.Waits) > 0 && len(a.references) > 0 {
		return true, nil // the rows that needed its own may have been found since
	}
	for _, l := range a.links {
		if matches, err := a.archive.orphanTables(ctx, segment.Manifest, l); len(matches) > 0 || err != nil {
			return true, err
		}
	}
	return false, nil
}

func (a *eraser) eraseFrom(ctx context.Context, segment *search.Segment, holds holding, left *tally) error {
	v, err := a.archive.judge(ctx, a.subject, segment, holds.people)
	defer v.close()
	left.matched, left.undecided = v.matched, v.undecided
	if err != nil {
		return err
	}
	edit, done, keys := archive.Edit{}, tally{matched: v.matched}, parentKeys{}
	if v.contents != nil {
		if err := v.decide(ctx, holds.Holds, &edit, &done, left); err != nil {
			return err
		}
		if err := cmp.Or(v.parentKeys(ctx, slices.Concat(v.units, v.kept), keys), v.redactedParents(ctx, keys), v.objectsIn(ctx, edit, keys)); err != nil {
			return err
		}
	}
	left.Waits, left.Notes = v.waits, v.notes
	for slot, rows := range v.retained {
		if rows.Count() > 0 {
			left.Table(v.names[slot]).Archived.Retained += rows.Count()
		}
		if v.deferred[slot].Count() > 0 {
			left.Table(v.names[slot]).Archived.Deferred += v.deferred[slot].Count()
		}
	}
	switch {
	case done.Segments == 0:
		// A parent that stays as it is may still have children elsewhere.
		if keys = a.ring.add(keys); a.dryRun || len(keys) == 0 {
			return nil
		}
		return a.book.ErasureBook.RecordErasure(ctx, a.entry, ledger.ErasureProgress{ParentKeys: encrypt(a.key, a.entry.ErasureRecord, keys)})
	case a.dryRun:
		left.Add(done.Tables)
		left.Segments = done.Segments
		a.ring.add(keys)
		return nil
	case segment.Entry == nil:
		return doubt("the ledger does not know a segment that has rows to erase: run ebb archive reindex")
	}
	if before, _ := a.segments.get(segment.Origin()); before.rewritten {
		done.Segments = 0
	}
	fence, err := a.attempt.Batch(ctx)
	if err != nil {
		return err
	}
	tombstones, err := v.tombstones(ctx)
	if err != nil {
		return err
	}
	progress := a.progress(done, keys, func(tx pgx.Tx, worked, removed int64) error {
		for _, statement := range tombstones {
			if _, err := tx.Exec(ctx, statement.SQL, statement.Args...); err != nil {
				return err
			}
		}
		return fence(tx, worked, removed)
	})
	left.rewritten = true
	return a.keeper.Writer.Excise(ctx, *segment.Entry, segment.Manifest, edit, func(change ledger.Excision) error {
		change.CheckedHolds, change.Record = holds.IDs(), receipt.RecordOf(segment.Manifest)
		err := a.book.ErasureBook.Excise(ctx, a.entry, change, progress)
		if err == nil {
			a.ring.add(keys)
		}
		return err
	})
}

// tidyArchive removes what is left of the segments that were swapped out, and the indexes that have their bounds.
func (a *eraser) tidyArchive(ctx context.Context) error {
	if err := a.settleOthers(ctx); err != nil {
		return err
	}
	now, err := a.book.ErasureBook.Erasure(ctx, a.entry.Token)
	if err != nil || now.Report.Segments == 0 {
		return err
	}
	if kept := storage.SoftDelete(ctx, a.keeper.Writer.Store); kept != "" {
		a.upkeep.Notes = append(a.upkeep.Notes, "the files that had the erased rows can still be brought back: "+kept)
	}
	entries, err := a.book.Inventory.Segments(ctx, nil)
	if err != nil {
		return err
	}
	var rules []string
	for _, entry := range entries {
		rules = append(rules, entry.Rule)
	}
	if err = a.keeper.RebuildIndexes(ctx, rules...); errors.Is(err, storage.ErrStillThere) {
		a.upkeep.wait("%v", err)
		return nil
	}
	return err
}
