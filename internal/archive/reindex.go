package archive

import (
	"context"
	"errors"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/ledger"
	"github.com/ebb/ebb/internal/postgres"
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
	Faults    []*Fault `json:"faults,omitempty"`
}

// Reindex makes the ledger agree with the files, and builds the search data that the policy asks
// for. Another ledger's archive is adopted only by a ledger with no segments, or with takeOver.
func (r *Reader) Reindex(ctx context.Context, takeOver bool) (done Reindexed, err error) {
	if done.NewOwner, err = r.own(ctx, takeOver); err != nil {
		return done, err
	}
	found, err := r.survey(ctx)
	if err != nil {
		return done, err
	}
	note := func(faults []*Fault, err error) error {
		done.Faults = append(done.Faults, faults...)
		return err
	}
	for _, fault := range found.faults {
		i := slices.IndexFunc(found.entries, func(s ledger.Segment) bool { return s.Files[0] == fault.Path && s.State == ledger.SegmentSealed })
		if i >= 0 && fault.Kind == FaultMissing {
			done.Forgotten = append(done.Forgotten, found.entries[i].Name)
		}
	}
	if err := note(found.faults, r.Ledger.ForgetSegments(ctx, done.Forgotten...)); err != nil {
		return done, err
	}
	for _, s := range found.segments {
		if s.entry == nil {
			done.Adopted++
		}
	}
	if err := note(inParallel(ctx, len(found.segments), func(ctx context.Context, i int) error { return r.adopt(ctx, found.segments[i]) })); err != nil {
		return done, err
	}
	if err := note(inParallel(ctx, len(found.replaced), func(ctx context.Context, i int) error { return r.retire(ctx, found.replaced[i], found) })); err != nil {
		return done, err
	}
	// Adoption may have replaced segments.
	if found, err = r.survey(ctx); err != nil {
		return done, err
	}
	done.Segments = len(found.segments)
	lacking := slices.DeleteFunc(found.segments, func(s *Segment) bool { return !r.lacksFields(s) })
	faults, err := inParallel(ctx, len(lacking), func(ctx context.Context, i int) error { return r.addFields(ctx, lacking[i]) })
	done.Indexed = len(lacking) - len(faults)
	return done, note(faults, err)
}

// own makes this ledger the archive's owner, and reports whether another was.
func (r *Reader) own(ctx context.Context, takeOver bool) (changed bool, err error) {
	refusal := r.CheckOwner(ctx)
	foreign, isForeign := errors.AsType[notOwner](refusal)
	if refusal != nil && !isForeign {
		return false, refusal
	}
	if !isForeign {
		return false, r.mark(ctx)
	}
	entries, err := r.Ledger.Segments(ctx, nil)
	if err != nil {
		return false, err
	}
	if len(entries) > 0 && !takeOver {
		return false, refusal
	}
	// The other owner has worked on since, so nothing that this ledger knows of the archive counts.
	var stale []string
	for _, entry := range entries {
		if entry.Archive == r.Store.URL() {
			stale = append(stale, entry.Name)
		}
	}
	if err := r.Ledger.ForgetSegments(ctx, stale...); err != nil {
		return false, err
	}
	if foreign.twin {
		if err := r.Ledger.RenewIdentity(ctx); err != nil {
			return false, err
		}
	}
	return true, r.mark(ctx)
}

func (r *Reader) entryFor(s *Segment, state ledger.SegmentState) ledger.Segment {
	return ledger.Segment{Name: s.Segment, Archive: r.Store.URL(), Rule: s.Rule, State: state, Files: s.keys(), Checksum: s.checksum(), Newest: s.Newest}
}

func (r *Reader) adopt(ctx context.Context, s *Segment) error {
	if s.entry != nil && s.entry.Archive == r.Store.URL() {
		return nil
	}
	if s.entry != nil {
		return r.Ledger.RelocateSegment(ctx, s.Segment, r.Store.URL())
	}
	entry := r.entryFor(s, ledger.SegmentSealed)
	if s.Sealed {
		return r.Ledger.AdoptSegment(ctx, entry)
	}
	removed, certain, err := r.findRemoved(ctx, s)
	if err != nil {
		return err
	}
	// Without certainty the files stay as they are, and only readers pass over the units that are live.
	if entry.Removed = removed; !certain {
		return r.Ledger.AdoptSegment(ctx, entry)
	}
	entry.State = ledger.SegmentClosed
	if err := r.Ledger.AdoptSegment(ctx, entry); err != nil {
		return err
	}
	return r.Settle(ctx, s.Segment)
}

// retire removes a segment whose replacement reads back whole.
func (r *Reader) retire(ctx context.Context, old *Segment, found *survey) error {
	for _, s := range found.segments {
		if s.origin() != old.origin() {
			continue
		}
		if s.Replaces == "" {
			return nil // the original still counts, and its copy is reported as stray
		}
		for _, table := range s.Tables {
			if err := readThrough(ctx, r.Store, table); err != nil {
				return err
			}
		}
	}
	entry := r.entryFor(old, ledger.SegmentDiscarded)
	if err := r.Ledger.AdoptSegment(ctx, entry); err != nil {
		return err
	}
	return r.clear(ctx, entry)
}

// findRemoved works out, from the live table, which rows of an unsealed segment had left it. It is
// certain if each of the others is provably a copy of a live unit.
func (r *Reader) findRemoved(ctx context.Context, s *Segment) (removed [][]byte, certain bool, err error) {
	roots, err := r.roots(ctx, s)
	if err != nil {
		return nil, false, err
	}
	c, err := r.Load(ctx, &Pick{Segment: s, Roots: roots})
	if err != nil {
		return nil, false, err
	}
	defer c.Close()
	rows, err := c.Read(ctx, 0, roots)
	if err != nil {
		return nil, false, err
	}
	var stayed RowSet
	err = postgres.Patiently(ctx, func() error {
		return postgres.Read(ctx, r.pool, queryTimeout, func(tx pgx.Tx) (err error) {
			stayed, certain, err = findLive(ctx, tx, s, roots, rows)
			return err
		})
	})
	if err != nil {
		return nil, false, err
	}
	live, err := c.link(ctx, stayed)
	if err != nil {
		return nil, false, err
	}
	gone, err := c.link(ctx, roots.Without(stayed))
	if err != nil {
		return nil, false, err
	}
	liveRows, goneRows := live.rowsOf(s.Manifest), gone.rowsOf(s.Manifest)
	for slot := range s.Tables {
		removed = append(removed, s.offered(slot).Without(liveRows[slot]).With(goneRows[slot]))
	}
	return removed, certain, nil
}

func findLive(ctx context.Context, tx pgx.Tx, s *Segment, roots RowSet, rows [][][]byte) (stayed RowSet, certain bool, err error) {
	root := s.Tables[0]
	table, err := catalog.New(tx).Find(ctx, root.Schema, root.Name)
	if errors.Is(err, catalog.ErrNotFound) {
		return nil, true, nil
	}
	if err != nil {
		return nil, false, err
	}
	live, err := NewLive(ctx, tx, table)
	if err != nil {
		return nil, false, err
	}
	columns := slices.DeleteFunc(root.ColumnNames(), func(name string) bool { return live.Column(name) == nil })
	if len(columns) == 0 {
		return nil, true, nil
	}
	numbers, given := slices.Collect(roots.All()), NewGiven(columns)
	places, _ := root.Places(columns...)
	for _, n := range numbers {
		given.Add(rows[n], places)
	}
	if !live.HasColumns(root.Key) {
		counts, err := live.CountEqual(ctx, tx, given, s.Age)
		all, _ := root.Places(root.ColumnNames()...)
		keyer, seen := NewKeyer(root, all), map[Fingerprint]int{}
		for i, count := range counts {
			key, _ := keyer.Key(rows[numbers[i]])
			if seen[FingerprintOf(key)]++; seen[FingerprintOf(key)] <= count {
				stayed.Add(numbers[i])
			}
		}
		return stayed, stayed.Count() == 0, err
	}
	keyed, err := live.Find(ctx, tx, given, root.Key, nil)
	if err != nil {
		return nil, false, err
	}
	equal, err := live.Find(ctx, tx, given, root.Key, columns)
	for i := range keyed.All() {
		stayed.Add(numbers[i])
	}
	// A key that is live with other values may have been used again, and a dropped column lives only here.
	return stayed, stayed.Count() == 0 || equal.Count() == keyed.Count() && len(columns) == len(root.Columns), err
}
