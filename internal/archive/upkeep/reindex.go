package upkeep

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/archive/search"
	"github.com/ebb/ebb/internal/archive/storage"
	"github.com/ebb/ebb/internal/engine/ledger"
)

// Reindexed is what Reindex found and did.
type Reindexed struct {
	// NewOwner means that the archive belonged to another ledger.
	NewOwner bool `json:"new_owner"`
	Segments int  `json:"segments"`
	// Adopted segments were new to the ledger, and Indexed ones got new search data.
	Adopted int `json:"adopted"`
	Indexed int `json:"indexed"`
	// Forgotten names the segments that the ledger had, and whose manifests are gone.
	Forgotten []string `json:"forgotten,omitempty"`
	// Unsure names the segments that may still hold copies of live rows, since some could not be proved to be copies.
	Unsure []string        `json:"unsure,omitempty"`
	Faults []*format.Fault `json:"faults,omitempty"`
	// Erasures counts the requests in the archive's list that were new to the ledger. The next run does them again.
	Erasures int `json:"erasures,omitempty"`
}

// Reindex makes the ledger agree with the files, and builds the search data that the policy asks
// for. Another ledger's archive is adopted only by a ledger with no segments, or with takeOver.
func (r *Keeper) Reindex(ctx context.Context, takeOver bool) (done Reindexed, err error) {
	if done.NewOwner, err = r.Writer.TakeOwnership(ctx, takeOver); err != nil {
		return done, err
	}
	if takeOver {
		if err := cmp.Or(r.book.ErasureBook.DoubtErasedTables(ctx), r.book.ErasureBook.LapseOpenErasures(ctx)); err != nil {
			return done, err
		}
	}
	if done.Erasures, err = r.Writer.AdoptErasures(ctx); err != nil {
		return done, err
	}
	own, err := r.book.Standing(ctx)
	if err != nil {
		return done, err
	}
	behind := slices.Contains(own.TakingOver, r.Writer.Store.URL())
	if behind {
		if done.Forgotten, err = r.catchUp(ctx); err != nil {
			return done, err
		}
	}
	found, err := r.Reader.Survey(ctx)
	if err != nil {
		return done, err
	}
	note := func(faults []*format.Fault, err error) error {
		done.Faults = append(done.Faults, faults...)
		return err
	}
	for _, fault := range found.Faults {
		i := slices.IndexFunc(found.Entries, func(s ledger.Segment) bool { return s.Files[0] == fault.Path && s.State == ledger.SegmentSealed })
		if i >= 0 && fault.Kind == format.FaultMissing {
			done.Forgotten = append(done.Forgotten, found.Entries[i].Name)
		}
	}
	if err := note(found.Faults, r.forgetLost(ctx, done.Forgotten)); err != nil {
		return done, err
	}
	if len(done.Forgotten) > 0 {
		if found, err = r.Reader.Survey(ctx); err != nil {
			return done, err
		}
	}
	for _, s := range found.Segments {
		if s.Entry != nil {
			continue
		}
		// Files that the ledger does not know may have escaped its erasures. The first is the oldest.
		if done.Adopted == 0 {
			if err := r.book.ErasureBook.ReopenErasuresAfter(ctx, s.ReadAt); err != nil {
				return done, err
			}
		}
		done.Adopted++
	}
	// Copies go first, while the segments that count are still as the survey found them.
	if err := note(r.inTurns(ctx, len(found.Replaced), func(ctx context.Context, i int) error { return r.removeDuplicate(ctx, found.Replaced[i], found) })); err != nil {
		return done, err
	}
	if err := note(r.inTurns(ctx, len(found.Segments), func(ctx context.Context, i int) error { return r.adopt(ctx, found.Segments[i], behind) })); err != nil {
		return done, err
	}
	if err := r.book.EndTakeOver(ctx, r.Writer.Store.URL()); err != nil {
		return done, err
	}
	// Adoption may have replaced segments.
	if found, err = r.Reader.Survey(ctx); err != nil {
		return done, err
	}
	done.Segments = len(found.Segments)
	for _, s := range found.Segments {
		if s.Entry != nil && s.Entry.State == ledger.SegmentSealed && s.Entry.Removed != nil && !allRemoved(s, s.Entry.Removed) {
			done.Unsure = append(done.Unsure, s.Segment)
		}
	}
	lacking := slices.DeleteFunc(found.Segments, func(s *search.Segment) bool { return !r.lacksFields(s) })
	var indexed atomic.Int64
	faults, err := r.inTurns(ctx, len(lacking), func(ctx context.Context, i int) error {
		err := r.addFields(ctx, lacking[i])
		if err == nil {
			indexed.Add(1)
		}
		return err
	})
	done.Indexed = int(indexed.Load())
	if err := note(faults, err); err != nil {
		return done, err
	}
	if err := r.RebuildIndexes(ctx); !errors.Is(err, storage.ErrStillThere) {
		return done, err
	}
	return done, nil
}

// inTurns is search.InParallel, with a wait for the job's turn before each segment.
func (r *Keeper) inTurns(ctx context.Context, count int, work func(context.Context, int) error) ([]*format.Fault, error) {
	return search.InParallel(ctx, count, func(ctx context.Context, i int) error {
		if err := r.awaitTurn(ctx); err != nil {
			return err
		}
		return work(ctx, i)
	})
}

func (r *Keeper) awaitTurn(ctx context.Context) error {
	if r.Attempt == nil {
		return nil
	}
	return r.Attempt.Turn(ctx)
}

func (r *Keeper) entryFor(s *search.Segment, state ledger.SegmentState) ledger.Segment {
	return ledger.Segment{Name: s.Segment, Archive: r.Writer.Store.URL(), Rule: s.Rule, State: state, Files: s.Keys(), Checksum: s.Checksum(), Newest: s.Newest}
}

// adopt gives the ledger a record of a segment. If the ledger is behind the archive, it has lost the
// commits that removed a segment's rows along with the record, so a seal proves nothing.
func (r *Keeper) adopt(ctx context.Context, s *search.Segment, behind bool) error {
	if s.Entry != nil {
		return r.refresh(ctx, s, behind)
	}
	entry := r.entryFor(s, ledger.SegmentSealed)
	if s.Sealed && !behind {
		return r.book.Inventory.AdoptSegment(ctx, entry)
	}
	current, err := r.underCurrentNames(ctx, s)
	if err != nil {
		return err
	}
	removed, certain, err := r.Reader.FindRemoved(ctx, current)
	if err == nil && behind {
		removed, certain, err = r.proveLive(ctx, current, removed)
	}
	if err != nil {
		return err
	}
	if s.Sealed && allRemoved(s, removed) {
		return r.book.Inventory.AdoptSegment(ctx, entry)
	}
	// Without certainty the files keep units that are live, and only readers pass over them.
	entry.Removed = removed
	if !certain {
		if err := r.book.Inventory.AdoptSegment(ctx, entry); err != nil || !behind {
			return err
		}
		return r.keepOnlyDoubtful(ctx, s, entry)
	}
	entry.State = ledger.SegmentClosed
	if err := r.book.Inventory.AdoptSegment(ctx, entry); err != nil {
		return err
	}
	return r.Writer.Settle(ctx, s.Segment)
}

// refresh brings the ledger's record of a segment up to date with its files.
func (r *Keeper) refresh(ctx context.Context, s *search.Segment, behind bool) error {
	if s.Entry.Archive != r.Writer.Store.URL() {
		if err := r.book.Inventory.RelocateSegment(ctx, s.Segment, r.Writer.Store.URL()); err != nil {
			return err
		}
	}
	switch {
	case !behind:
	case s.Entry.State != ledger.SegmentSealed:
		return r.Writer.Settle(ctx, s.Segment) // the ledger's bitmaps committed with the removals, so they are right
	case !slices.Equal(s.Entry.Files, s.Keys()):
		return r.book.Inventory.SetSegmentFiles(ctx, s.Segment, s.Keys())
	case s.Entry.Removed != nil && !allRemoved(s, s.Entry.Removed): // the take-over may have been interrupted
		return r.keepOnlyDoubtful(ctx, s, *s.Entry)
	}
	return nil
}

// removeDuplicate removes one of a segment and its replacement, if the one that counts reads back whole.
func (r *Keeper) removeDuplicate(ctx context.Context, old *search.Segment, found *search.Inventory) error {
	for _, s := range found.Segments {
		if s.Origin() != old.Origin() {
			continue
		}
		for _, table := range s.Tables {
			if err := format.CheckFile(ctx, r.Writer.Store, table); err != nil {
				return err
			}
		}
	}
	if old.Entry != nil {
		return r.discard(ctx, *old.Entry)
	}
	entry := r.entryFor(old, ledger.SegmentDiscarded)
	if err := r.book.Inventory.AdoptSegment(ctx, entry); err != nil {
		return err
	}
	return r.Writer.Settle(ctx, entry.Name)
}
