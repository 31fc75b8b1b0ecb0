package erase

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"sync"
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
	"github.com/ebb/ebb/job"
)

// maxSegmentsAtOnce bounds the memory: each segment in work keeps a row group of each of its files.
const maxSegmentsAtOnce = 2

// segmentTallies has the latest tally of each segment.
type segmentTallies struct {
	mu       sync.Mutex
	byOrigin map[string]tally
}

func (s *segmentTallies) set(origin string, t tally) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byOrigin == nil {
		s.byOrigin = map[string]tally{}
	}
	t.matched, t.rewritten = t.matched.With(s.byOrigin[origin].matched), t.rewritten || s.byOrigin[origin].rewritten
	s.byOrigin[origin] = t
}

func (s *segmentTallies) get(origin string) (tally, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	t, has := s.byOrigin[origin]
	return t, has
}

// sum says each thing once, and of how many segments.
func (s *segmentTallies) sum() (all tally) {
	waits, notes := map[string]int{}, map[string]bool{}
	for _, origin := range slices.Sorted(maps.Keys(s.byOrigin)) {
		t := s.byOrigin[origin]
		all.Add(t.Tables)
		all.Segments, all.matched = all.Segments+t.Segments, all.matched.With(t.matched)
		for _, wait := range t.Waits {
			waits[wait]++
		}
		for _, note := range t.Notes {
			notes[note] = true
		}
	}
	for _, wait := range slices.Sorted(maps.Keys(waits)) {
		all.wait("%s (segments: %d)", wait, waits[wait])
	}
	all.Notes = slices.Sorted(maps.Keys(notes))
	return all
}

// crossArchive works through each segment that may have rows of the people.
func (a *attempt) crossArchive(ctx context.Context) (err error) {
	a.upkeep = tally{}
	if !a.dryRun {
		if err := a.settleOthers(ctx); err != nil {
			return err
		}
	}
	found, err := a.shelf.Survey(ctx)
	if err != nil {
		return err
	}
	a.noteUnread(found)
	var holds upkeep.Holds
	if a.book != nil {
		if holds, err = a.shelf.Holds(ctx); err != nil {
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
func (a *attempt) settleOthers(ctx context.Context) error {
	for deadline := time.Now().Add(postgres.LockRetryLimit); ; {
		unsettled, err := a.book.UnsettledBefore(ctx, a.entry.CrossedAt)
		if err != nil {
			return err
		}
		again, uploading := false, ""
		for _, segment := range unsettled {
			switch {
			case !a.shelf.Expects(segment.Segment):
			case segment.InUpload:
				uploading = segment.Rule
			case segment.State != ledger.SegmentDiscarded:
				again, err = true, a.shelf.Settle(ctx, segment.Name)
			default:
				if err = a.shelf.Clear(ctx, segment.Segment); errors.Is(err, storage.ErrStillThere) {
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

// noteUnread waits for the files that may have rows, and that belong to no segment which can be read.
func (a *attempt) noteUnread(found *search.Inventory) {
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
		if !a.shelf.Expects(entry) && entry.HasRemovals() && !slices.Contains(a.upkeep.Notes, note) {
			a.upkeep.Notes = append(a.upkeep.Notes, note)
		}
	}
}

// visit keeps what is wrong with one segment from stopping the others.
func (a *attempt) visit(ctx context.Context, segment *search.Segment, holds upkeep.Holds) error {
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
func (a *attempt) needsVisit(ctx context.Context, segment *search.Segment) (bool, error) {
	if _, visited := a.segments.get(segment.Origin()); !visited {
		return true, ctx.Err()
	}
	for _, l := range a.links {
		if forms, err := a.shelf.formsApart(ctx, segment.Manifest, l); len(forms) > 0 || err != nil {
			return true, err
		}
	}
	return false, nil
}

func (a *attempt) eraseFrom(ctx context.Context, segment *search.Segment, holds upkeep.Holds, left *tally) error {
	v, err := a.shelf.judge(ctx, a.subject, segment)
	defer v.close()
	left.matched = v.matched
	if err != nil {
		return err
	}
	x, done, keys := archive.Excision{Manifest: segment.Manifest}, tally{matched: v.matched}, parentKeys{}
	if v.contents != nil {
		if err := v.decide(ctx, holds, &x, &done, left); err != nil {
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
	x.Entry, left.rewritten = *segment.Entry, true
	return a.shelf.Excise(ctx, x, func(change ledger.Excision) error {
		change.CheckedHolds, change.Record = holds.IDs(), receipt.RecordOf(segment.Manifest)
		err := a.book.Excise(ctx, a.entry, change, a.progress(done, keys))
		if err == nil {
			a.ring.add(keys)
		}
		return err
	})
}

// decide fills in what changes in the segment, and counts that as done and the rest as left.
func (v *verdict) decide(ctx context.Context, holds upkeep.Holds, x *archive.Excision, done, left *tally) error {
	held, err := holds.In(ctx, v.segment.Manifest)
	if err == nil {
		err = v.withChildren(ctx, held)
	}
	if err == nil {
		err = v.heedBlockers(ctx, held)
	}
	if err != nil {
		return err
	}
	x.StaleFields = map[int][]int{}
	for slot, gone := range v.going {
		values, deferred, err := v.redact(ctx, slot, held)
		if err != nil {
			return err
		}
		x.Tables = append(x.Tables, archive.Edit{Gone: gone, Values: values})
		if gone.Count() > 0 || len(values) > 0 {
			done.Table(v.names[slot]).Archived.Add(job.ErasedRows{Deleted: gone.Count(), Redacted: int64(len(values))})
			done.Segments = 1
		}
		if count := deferred.With(v.wanted[slot].Without(gone)).Count(); count > 0 {
			left.Table(v.names[slot]).Archived.Deferred += count
		}
	}
	if v.segment.Search != nil {
		for row, values := range x.Tables[0].Values {
			x.StaleFields[row] = v.staleFields(values)
		}
	}
	return nil
}

// redact returns the new values in one table, and the rows that cannot have theirs yet.
func (v *verdict) redact(ctx context.Context, slot int, held []upkeep.Held) (all newValues, deferred format.RowSet, err error) {
	all = newValues{}
	for _, r := range v.redactions {
		if r.slot != slot {
			continue
		}
		changes, err := v.changes(ctx, r, r.rows.Without(v.going[slot]))
		if err != nil {
			return nil, nil, err
		}
		deferred = deferred.With(v.heldAmong(held, slot, changes.rows()))
		for row, values := range changes {
			if v.breaksUnit(slot, values) {
				v.wait("a redaction would part archived rows of %s from their units: leave the joined column out of set", v.names[slot])
				deferred.Add(row)
			}
			if !deferred.Has(row) {
				maps.Copy(values, all[row])
				v.clearGenerated(slot, values)
				all[row] = values
			}
		}
	}
	return all, deferred, nil
}

// tidyArchive removes what is left of the segments that were swapped out, and the indexes that have their bounds.
func (a *attempt) tidyArchive(ctx context.Context) error {
	if err := a.settleOthers(ctx); err != nil {
		return err
	}
	now, err := a.book.Erasure(ctx, a.entry.Token)
	if err != nil || now.Report.Segments == 0 {
		return err
	}
	entries, err := a.book.Segments(ctx, nil)
	if err != nil {
		return err
	}
	var rules []string
	for _, entry := range entries {
		rules = append(rules, entry.Rule)
	}
	if err = a.shelf.RebuildIndexes(ctx, rules...); errors.Is(err, storage.ErrStillThere) {
		a.upkeep.wait("%v", err)
		return nil
	}
	return err
}
