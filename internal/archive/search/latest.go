package search

import (
	"context"
	"hash/maphash"
	"slices"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/engine/ledger"
)

const (
	// keysAtOnce bounds the memory in which chosen keys wait to be looked for in later segments.
	keysAtOnce = 2_000_000
	// fewKeys are worth asking a bloom filter about one by one.
	fewKeys = 32
)

// Fingerprint stands for a key or a row within one process.
type Fingerprint [2]uint64

var fingerprintSeeds = [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}

// FingerprintOf hashes what a Keyer made.
func FingerprintOf(key []byte) Fingerprint {
	return Fingerprint{maphash.Bytes(fingerprintSeeds[0], key), maphash.Bytes(fingerprintSeeds[1], key)}
}

// identity names the columns that tell one of a segment's units from another.
func (s *Segment) identity() []string {
	if root := s.Tables[0]; len(root.Key) == 0 {
		return root.ColumnNames()
	}
	return s.Tables[0].Key
}

// mayHaveLaterForms reports whether a later segment could hold another form of one of s's units.
func (s *Segment) mayHaveLaterForms(later *Segment) bool {
	own, other := s.Tables[0], later.Tables[0]
	if _, ok := s.placesIn(later, s.identity()); !ok || !s.sameTable(later) {
		return false
	}
	if len(own.Key) == 0 {
		return !later.Newest.Before(s.Oldest) && !later.Oldest.After(s.Newest)
	}
	for name, a := range own.Bounds {
		if b, ok := other.Bounds[name]; ok && (a[1] < b[0] || b[1] < a[0]) {
			return false
		}
	}
	return true
}

// staleCheck looks for some picks' units in later segments. Each pick has the table and the identity of the first.
type staleCheck struct {
	*Reader
	first    *Segment
	identity []string
	// mustRead marks the segments that may hold a later form.
	mustRead []bool
	// chosen chains the candidates that share a fingerprint, counting from 1.
	chosen     map[Fingerprint]int32
	candidates []candidate
	picks      []*Pick
	places     []int
	// firstValues are the key's first values, for a bloom filter. noBloom means that they are too many, or differ in type.
	firstValues []parquet.Value
	firstColumn format.Column
	noBloom     bool
}

type candidate struct {
	pick, row, next int32
	// restored is set for a row without a key. An equal row is the same one only if it was archived after that.
	restored int64
}

// dropStale takes out of the picks each unit that a later segment has too.
func (r *Reader) dropStale(ctx context.Context, picks []*Pick, segments []*Segment) (faults []*format.Fault, err error) {
	var check *staleCheck
	flush := func() {
		if check != nil && err == nil {
			var more []*format.Fault
			more, err = check.run(ctx, segments)
			faults = append(faults, more...)
		}
		check = nil
	}
	for _, pick := range picks {
		if check != nil && (len(check.candidates) >= keysAtOnce || !check.canInclude(pick)) {
			flush()
		}
		if err != nil {
			return nil, err
		}
		if check == nil {
			check = &staleCheck{Reader: r, first: pick.Segment, identity: pick.identity(), mustRead: make([]bool, len(segments)), chosen: map[Fingerprint]int32{}}
		}
		var more []*format.Fault
		more, err = InParallel(ctx, 1, func(ctx context.Context, _ int) error { return check.add(ctx, pick, segments) })
		if len(more) > 0 {
			faults, pick.Roots = append(faults, more...), nil
		}
	}
	flush()
	for _, pick := range picks {
		pick.Roots = pick.Roots.Without(pick.stale)
	}
	return faults, err
}

func (c *staleCheck) canInclude(pick *Pick) bool {
	a, b := c.first.Tables[0], pick.Tables[0]
	return slices.Equal(c.identity, pick.identity()) && slices.Equal(a.Key, b.Key) && a.String() == b.String() && a.OID == b.OID && c.first.Database == pick.Database
}

func (c *staleCheck) add(ctx context.Context, pick *Pick, segments []*Segment) (err error) {
	root, rows := pick.Tables[0], pick.Roots
	var restores []ledger.Restored
	if len(root.Key) == 0 {
		if pick.Entry != nil {
			if restores, err = c.book.RestoreBook.RestoredFrom(ctx, pick.Manifest.Segment); err != nil {
				return err
			}
		}
		var restored format.RowSet
		for _, restore := range restores {
			restored = restored.With(restore.Roots)
		}
		rows = rows.Within(restored)
	}
	place, overlapped := slices.Index(segments, pick.Segment), false
	for i := place + 1; i < len(segments) && rows.Count() > 0; i++ {
		if pick.mayHaveLaterForms(segments[i]) {
			c.mustRead[i], overlapped = true, true
		}
	}
	if !overlapped {
		return nil
	}
	file, err := format.OpenLazily(ctx, c.Store, root)
	if err != nil {
		return err
	}
	defer file.Close()
	places, _ := root.Places(c.identity...)
	if err := c.noteFirstValues(ctx, file, places[0], rows); err != nil {
		return err
	}
	c.picks, c.places = append(c.picks, pick), append(c.places, place)
	keyer := format.NewKeyer(root, places)
	return file.ScanText(ctx, places, rows, func(n int, texts [][]byte) error {
		key, _ := keyer.Key(texts)
		print := FingerprintOf(key)
		s := candidate{pick: int32(len(c.picks) - 1), row: int32(n), next: c.chosen[print]}
		if i := slices.IndexFunc(restores, func(r ledger.Restored) bool { return format.RowSet(r.Roots).Has(n) }); i >= 0 {
			s.restored = restores[i].At.UnixMicro()
		}
		c.candidates = append(c.candidates, s)
		c.chosen[print] = int32(len(c.candidates))
		return nil
	})
}

func (c *staleCheck) noteFirstValues(ctx context.Context, file *format.DataFile, place int, rows format.RowSet) error {
	column := file.Table.Columns[place]
	c.noBloom = c.noBloom || int64(len(c.firstValues))+rows.Count() > fewKeys || len(file.Table.Key) == 0 ||
		format.Folding(column.Type) != nil || len(c.firstValues) > 0 && column != c.firstColumn
	c.firstColumn = column
	if c.noBloom {
		return nil
	}
	return file.Scan(ctx, []int{place}, rows, func(_ int, values []parquet.Value) error {
		c.firstValues = append(c.firstValues, values[0].Clone())
		return nil
	})
}

func (c *staleCheck) run(ctx context.Context, segments []*Segment) ([]*format.Fault, error) {
	found := make([][]hit, len(segments))
	faults, err := InParallel(ctx, len(segments), func(ctx context.Context, i int) (err error) {
		if c.mustRead[i] {
			found[i], err = c.findEqual(ctx, segments[i])
		}
		return err
	})
	for i := 0; i < len(found) && err == nil; i++ {
		if len(c.first.Tables[0].Key) == 0 {
			for _, hit := range found[i] {
				c.markStaleWithoutKey(hit.chain, i, segments[i].ReadAt)
			}
		} else if len(found[i]) > 0 {
			var more []*format.Fault
			more, err = c.markStaleByKey(ctx, found[i], i, segments[i])
			faults = append(faults, more...)
		}
	}
	return faults, err
}

// hit is a row of a later segment, and the chain of candidates that have its identity.
type hit struct{ row, chain int32 }

func (c *staleCheck) markStaleByKey(ctx context.Context, hits []hit, place int, later *Segment) ([]*format.Fault, error) {
	pairs := make([][]rowPair, len(c.picks))
	for _, hit := range hits {
		for chain := hit.chain; chain > 0; chain = c.candidates[chain-1].next {
			if s := c.candidates[chain-1]; c.places[s.pick] < place && !c.picks[s.pick].stale.Has(int(s.row)) {
				pairs[s.pick] = append(pairs[s.pick], rowPair{int(s.row), int(hit.row)})
			}
		}
	}
	return InParallel(ctx, len(pairs), func(ctx context.Context, i int) error {
		if len(pairs[i]) == 0 {
			return nil
		}
		return c.compareSameKey(ctx, c.picks[i], later, pairs[i])
	})
}

// findEqual returns the rows of the segment that have the identity of some candidates.
func (c *staleCheck) findEqual(ctx context.Context, s *Segment) (hits []hit, err error) {
	root, rows := s.Tables[0], s.Offered(0)
	file, err := format.OpenLazily(ctx, c.Store, root)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	places, ok := c.first.placesIn(s, c.identity)
	if !ok {
		return nil, nil
	}
	if !c.noBloom && root.Columns[places[0]] == c.firstColumn {
		likely, err := file.Find(ctx, places[0], c.firstValues)
		if err != nil {
			return nil, err
		}
		rows = rows.Within(likely)
	}
	keyer := format.NewKeyer(root, places)
	err = file.ScanText(ctx, places, rows, func(n int, texts [][]byte) error {
		key, _ := keyer.Key(texts)
		if chain := c.chosen[FingerprintOf(key)]; chain > 0 {
			hits = append(hits, hit{int32(n), chain})
		}
		return nil
	})
	return hits, err
}

// markStaleWithoutKey marks one candidate as stale for each equal row that was archived after the candidate came back.
func (c *staleCheck) markStaleWithoutKey(chain int32, place int, readAt time.Time) {
	for ; chain > 0; chain = c.candidates[chain-1].next {
		s := c.candidates[chain-1]
		pick := c.picks[s.pick]
		if c.places[s.pick] >= place || pick.stale.Has(int(s.row)) || s.restored > readAt.UnixMicro() {
			continue
		}
		pick.stale.Add(int(s.row))
		return
	}
}

// HidesStale reports whether a segment has a later form of a unit in one that stays. Without it, search would offer the stale form.
func (r *Reader) HidesStale(ctx context.Context, s *Segment, others []*Segment, cutoff time.Time) (bool, error) {
	for _, other := range others {
		if s.Undo || other.Undo || other.Newest.Before(cutoff) || other.Oldest.After(s.Newest) || !other.ReadAt.Before(s.ReadAt) {
			continue
		}
		pick := &Pick{Segment: other, Roots: other.Offered(0)}
		if _, err := r.dropStale(ctx, []*Pick{pick}, []*Segment{other, s}); err != nil || pick.stale.Count() > 0 {
			return err == nil, err
		}
	}
	return false, nil
}
