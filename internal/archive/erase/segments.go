package erase

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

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

// eraseFromArchive works through each segment that may have rows of the people.
func (a *eraser) eraseFromArchive(ctx context.Context) (err error) {
	a.upkeep = tally{}
	if !a.dryRun {
		if err := a.settleOthers(ctx); err != nil {
			return err
		}
	}
	found, err := a.archive.Survey(ctx)
	if err != nil {
		return err
	}
	a.waitForUnreadable(found)
	var holds upkeep.Holds
	if a.book != nil {
		if holds, err = upkeep.ReadHolds(ctx, a.archive.Reader, a.pool, a.policy, time.Time{}); err != nil {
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
	for _, entry := range found.Entries {
		note := fmt.Sprintf("the ledger also has segments in %s, which this policy does not name: erase with the policy that does", entry.Archive)
		if !a.archive.Expects(entry) && entry.HasRemovals() && !slices.Contains(a.upkeep.Notes, note) {
			a.upkeep.Notes = append(a.upkeep.Notes, note)
		}
	}
}

// visit keeps what is wrong with one segment from stopping the others.
func (a *eraser) visit(ctx context.Context, segment *search.Segment, holds upkeep.Holds) error {
	if again, err := a.needsVisit(ctx, segment); !again || err != nil {
		return err
	}
	var left tally
	err := a.eraseFrom(ctx, segment, holds, &left)
	_, doubted := errors.AsType[doubt](err)
	_, faulty := errors.AsType[*format.Fault](err)
	if doubted || faulty || errors.Is(err, storage.ErrCold) {
		left.wait("%v", err)
	} else if err != nil && !errors.Is(err, storage.ErrStillThere) { // tidyArchive names what is still there
		return err
	}
	a.segments.set(segment.Origin(), left)
	return nil
}

// needsVisit spares a segment a second round unless new keys could find rows in it.
func (a *eraser) needsVisit(ctx context.Context, segment *search.Segment) (bool, error) {
	if _, visited := a.segments.get(segment.Origin()); !visited {
		return true, ctx.Err()
	}
	for _, l := range a.links {
		if matches, err := a.archive.orphanTables(ctx, segment.Manifest, l); len(matches) > 0 || err != nil {
			return true, err
		}
	}
	return false, nil
}

func (a *eraser) eraseFrom(ctx context.Context, segment *search.Segment, holds upkeep.Holds, left *tally) error {
	v, err := a.archive.judge(ctx, a.subject, segment)
	defer v.close()
	left.matched = v.matched
	if err != nil {
		return err
	}
	edit, done, keys := archive.Edit{}, tally{matched: v.matched}, parentKeys{}
	if v.contents != nil {
		if err := v.decide(ctx, holds, &edit, &done, left); err != nil {
			return err
		}
		if err := v.parentKeys(ctx, v.units, keys); err != nil {
			return err
		}
	}
	left.Waits, left.Notes = v.waits, v.notes
	for slot, rows := range v.retained {
		if rows.Count() > 0 {
			left.Table(v.names[slot]).Archived.Retained += rows.Count()
		}
	}
	switch {
	case done.Segments == 0:
		return nil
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
	left.rewritten = true
	return a.keeper.Writer.Excise(ctx, *segment.Entry, segment.Manifest, edit, func(change ledger.Excision) error {
		change.CheckedHolds, change.Record = holds.IDs(), receipt.RecordOf(segment.Manifest)
		err := a.book.ErasureBook.Excise(ctx, a.entry, change, a.progress(done, keys, fence))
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
