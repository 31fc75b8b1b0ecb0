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

// maySupersede reports whether a later segment could hold another form of one of s's units.
func (s *Segment) maySupersede(later *Segment) bool {
	own, other := s.Tables[0], later.Tables[0]
	if _, ok := other.Places(s.identity()...); !ok || own.Schema != other.Schema || own.Name != other.Name {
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

// staleCheck looks for some picks' units in later segments. Each pick has the same identity.
type staleCheck struct {
	*Reader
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
		if check != nil && (len(check.candidates) >= keysAtOnce || !slices.Equal(check.identity, pick.identity())) {
			flush()
		}
		if err != nil {
			return nil, err
		}
		if check == nil {
			check = &staleCheck{Reader: r, identity: pick.identity(), mustRead: make([]bool, len(segments)), chosen: map[Fingerprint]int32{}}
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

func (c *staleCheck) add(ctx context.Context, pick *Pick, segments []*Segment) (err error) {
	root, rows := pick.Tables[0], pick.Roots
	var restores []ledger.Restored
	if len(root.Key) == 0 {
		if pick.Entry != nil {
			if restores, err = c.Ledger.RestoredFrom(ctx, pick.Manifest.Segment); err != nil {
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
		if pick.maySupersede(segments[i]) {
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
	found := make([][]int32, len(segments))
	faults, err := InParallel(ctx, len(segments), func(ctx context.Context, i int) (err error) {
		if c.mustRead[i] {
			found[i], err = c.findEqual(ctx, segments[i])
		}
		return err
	})
	for i, chains := range found {
		for _, chain := range chains {
			c.supersede(chain, i, segments[i].ReadAt)
		}
	}
	return faults, err
}

// findEqual returns a chain of candidates for each row of the segment that equals some.
func (c *staleCheck) findEqual(ctx context.Context, s *Segment) (chains []int32, err error) {
	root, rows := s.Tables[0], s.offered(0)
	file, err := format.OpenLazily(ctx, c.Store, root)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	places, _ := root.Places(c.identity...)
	if !c.noBloom && root.Columns[places[0]] == c.firstColumn {
		likely, err := file.Find(ctx, places[0], c.firstValues)
		if err != nil {
			return nil, err
		}
		rows = rows.Within(likely)
	}
	keyer := format.NewKeyer(root, places)
	err = file.ScanText(ctx, places, rows, func(_ int, texts [][]byte) error {
		key, _ := keyer.Key(texts)
		if chain := c.chosen[FingerprintOf(key)]; chain > 0 {
			chains = append(chains, chain)
		}
		return nil
	})
	return chains, err
}

// supersede marks the candidates that one row of a segment stands for: all earlier ones with its key, or one equal row.
func (c *staleCheck) supersede(chain int32, place int, readAt time.Time) {
	for ; chain > 0; chain = c.candidates[chain-1].next {
		s := c.candidates[chain-1]
		pick := c.picks[s.pick]
		if c.places[s.pick] >= place || pick.stale.Has(int(s.row)) || s.restored > readAt.UnixMicro() {
			continue
		}
		pick.stale.Add(int(s.row))
		if s.restored != 0 {
			return
		}
	}
}

// HidesStale reports whether a segment has a later form of a unit in one that stays. Without it, search would offer the stale form.
func (r *Reader) HidesStale(ctx context.Context, s *Segment, others []*Segment, cutoff time.Time) (bool, error) {
	for _, other := range others {
		if other.Newest.Before(cutoff) || other.Oldest.After(s.Newest) || !other.ReadAt.Before(s.ReadAt) {
			continue
		}
		pick := &Pick{Segment: other, Roots: other.offered(0)}
		if _, err := r.dropStale(ctx, []*Pick{pick}, []*Segment{other, s}); err != nil || pick.stale.Count() > 0 {
			return err == nil, err
		}
	}
	return false, nil
}
