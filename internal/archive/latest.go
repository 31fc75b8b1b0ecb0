package archive

import (
	"context"
	"hash/maphash"
	"slices"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/ebb/ebb/internal/ledger"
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
func (m *Manifest) identity() []string {
	if root := m.Tables[0]; len(root.Key) == 0 {
		return root.ColumnNames()
	}
	return m.Tables[0].Key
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
	// rivals has, for each segment, whether it must be read.
	rivals []bool
	// chosen chains the suspects that share a fingerprint, counting from 1.
	chosen   map[Fingerprint]int32
	suspects []suspect
	picks    []*Pick
	places   []int
	// leads are the values of the first column, for as long as they are few and of one kind.
	leads      []parquet.Value
	leadColumn Column
	leadsLost  bool
}

type suspect struct {
	pick, row, next int32
	// restored is set for a row without a key. An equal row is the same one only if it was archived after that.
	restored int64
}

// dropStale takes out of the picks each unit that a later segment has too.
func (r *Reader) dropStale(ctx context.Context, picks []*Pick, segments []*Segment) (faults []*Fault, err error) {
	var check *staleCheck
	flush := func() {
		if check != nil && err == nil {
			var more []*Fault
			more, err = check.run(ctx, segments)
			faults = append(faults, more...)
		}
		check = nil
	}
	for _, pick := range picks {
		if check != nil && (len(check.suspects) >= keysAtOnce || !slices.Equal(check.identity, pick.identity())) {
			flush()
		}
		if err != nil {
			return nil, err
		}
		if check == nil {
			check = &staleCheck{Reader: r, identity: pick.identity(), rivals: make([]bool, len(segments)), chosen: map[Fingerprint]int32{}}
		}
		var more []*Fault
		if more, err = inParallel(ctx, 1, func(ctx context.Context, _ int) error { return check.add(ctx, pick, segments) }); len(more) > 0 {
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
		if pick.entry != nil {
			if restores, err = c.Ledger.RestoredFrom(ctx, pick.Manifest.Segment); err != nil {
				return err
			}
		}
		var restored RowSet
		for _, restore := range restores {
			restored = restored.With(restore.Roots)
		}
		rows = rows.within(restored)
	}
	place, contested := slices.Index(segments, pick.Segment), false
	for i := place + 1; i < len(segments) && rows.Count() > 0; i++ {
		if pick.maySupersede(segments[i]) {
			c.rivals[i], contested = true, true
		}
	}
	if !contested {
		return nil
	}
	file, err := peek(ctx, c.Store, root)
	if err != nil {
		return err
	}
	defer file.close()
	places, _ := root.Places(c.identity...)
	if err := c.noteLeads(ctx, file, places[0], rows); err != nil {
		return err
	}
	c.picks, c.places = append(c.picks, pick), append(c.places, place)
	keyer := NewKeyer(root, places)
	return file.scanText(ctx, places, rows, func(n int, texts [][]byte) error {
		key, _ := keyer.Key(texts)
		print := FingerprintOf(key)
		s := suspect{pick: int32(len(c.picks) - 1), row: int32(n), next: c.chosen[print]}
		if i := slices.IndexFunc(restores, func(r ledger.Restored) bool { return RowSet(r.Roots).Has(n) }); i >= 0 {
			s.restored = restores[i].At.UnixMicro()
		}
		c.suspects = append(c.suspects, s)
		c.chosen[print] = int32(len(c.suspects))
		return nil
	})
}

func (c *staleCheck) noteLeads(ctx context.Context, file *dataFile, place int, rows RowSet) error {
	column := file.table.Columns[place]
	c.leadsLost = c.leadsLost || int64(len(c.leads))+rows.Count() > fewKeys || len(file.table.Key) == 0 ||
		folding(column.Type) != nil || len(c.leads) > 0 && column != c.leadColumn
	if c.leadColumn = column; c.leadsLost {
		return nil
	}
	return file.scan(ctx, []int{place}, rows, func(_ int, values []parquet.Value) error {
		c.leads = append(c.leads, values[0].Clone())
		return nil
	})
}

func (c *staleCheck) run(ctx context.Context, segments []*Segment) ([]*Fault, error) {
	found := make([][]int32, len(segments))
	faults, err := inParallel(ctx, len(segments), func(ctx context.Context, i int) (err error) {
		if c.rivals[i] {
			found[i], err = c.look(ctx, segments[i])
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

// look returns a chain of suspects for each row of the segment that equals some.
func (c *staleCheck) look(ctx context.Context, s *Segment) (chains []int32, err error) {
	root, rows := s.Tables[0], s.offered(0)
	file, err := peek(ctx, c.Store, root)
	if err != nil {
		return nil, err
	}
	defer file.close()
	places, _ := root.Places(c.identity...)
	if !c.leadsLost && root.Columns[places[0]] == c.leadColumn {
		likely, err := file.find(ctx, places[0], c.leads)
		if err != nil {
			return nil, err
		}
		rows = rows.within(likely)
	}
	keyer := NewKeyer(root, places)
	err = file.scanText(ctx, places, rows, func(_ int, texts [][]byte) error {
		key, _ := keyer.Key(texts)
		if chain := c.chosen[FingerprintOf(key)]; chain > 0 {
			chains = append(chains, chain)
		}
		return nil
	})
	return chains, err
}

// supersede marks the suspects that one row of a segment stands for: all earlier ones with its key, or one equal row.
func (c *staleCheck) supersede(chain int32, place int, readAt time.Time) {
	for ; chain > 0; chain = c.suspects[chain-1].next {
		s := c.suspects[chain-1]
		pick := c.picks[s.pick]
		if c.places[s.pick] >= place || pick.stale.Has(int(s.row)) || s.restored > readAt.UnixMicro() {
			continue
		}
		if pick.stale.Add(int(s.row)); s.restored != 0 {
			return
		}
	}
}
