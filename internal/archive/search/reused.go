package search

import (
	"context"
	"slices"
	"time"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/engine/ledger"
)

// rowPair is a root row, and a row of a later segment that has its key.
type rowPair struct{ own, later int }

// rowIdentity tells a unit that was archived again from another that has its key.
type rowIdentity struct {
	key, values Fingerprint
	age         time.Time
	origin      string
}

// compareSameKey decides, for each pair, whether the later row is a later form of the pick's or a row of its own.
// Only a row that came back can have a later form. In doubt both are offered.
func (r *Reader) compareSameKey(ctx context.Context, pick *Pick, later *Segment, pairs []rowPair) error {
	restored, complete, err := r.restoredBefore(ctx, pick, later.ReadAt)
	if err != nil {
		return err
	}
	var own, other comparison
	for _, pair := range pairs {
		own.rows.Add(pair.own)
		other.rows.Add(pair.later)
	}
	keyColumns := 0
	counterparts, _ := pick.placesIn(later, pick.Tables[0].ColumnNames())
	for place, counterpart := range counterparts {
		if counterpart < 0 {
			continue
		}
		own.values, other.values = append(own.values, place), append(other.values, counterpart)
		inLaterKey := slices.Contains(later.Tables[0].Key, later.Tables[0].Columns[counterpart].Name)
		if inLaterKey {
			keyColumns++
		}
		if inLaterKey || slices.Contains(pick.Tables[0].Key, pick.Tables[0].Columns[place].Name) {
			own.key, other.key = append(own.key, place), append(other.key, counterpart)
		}
	}
	// A key that has gained a column which the earlier rows lack may differ in just that.
	wholeKey := keyColumns == len(later.Tables[0].Key)
	ownRows, err := r.identitiesOf(ctx, pick.Segment, own)
	if err != nil {
		return err
	}
	laterRows, err := r.identitiesOf(ctx, later, other)
	if err != nil {
		return err
	}
	for _, pair := range pairs {
		a, b := ownRows[pair.own], laterRows[pair.later]
		sameAge := a.age.Equal(b.age)
		// A released archive does not say which inheritor a row came from.
		sameRow := a.key == b.key && (a.origin == b.origin || pick.Database == "")
		cameBack := restored.Has(pair.own) && (wholeKey || sameAge)
		mayHaveComeBack := wholeKey && sameAge && (!complete || a.values == b.values)
		if sameRow && (cameBack || mayHaveComeBack) {
			pick.stale.Add(pair.own)
		} else {
			pick.KeyReused = true
		}
	}
	return nil
}

// restoredBefore returns the roots that the ledger saw put back before a moment, and whether it has seen every restore.
func (r *Reader) restoredBefore(ctx context.Context, pick *Pick, moment time.Time) (restored format.RowSet, complete bool, err error) {
	if pick.Entry == nil {
		return nil, false, nil
	}
	restores, err := r.book.RestoreBook.RestoredFrom(ctx, pick.Manifest.Segment)
	if err != nil {
		return nil, false, err
	}
	for _, restore := range slices.DeleteFunc(restores, func(r ledger.Restored) bool { return r.At.After(moment) }) {
		restored = restored.With(restore.Roots)
	}
	if pick.Entry.Run != 0 && pick.Database != "" {
		return restored, true, nil
	}
	// The segment was adopted, or written when restores by key left no record.
	may, err := r.book.RestoreBook.MayHaveRestored(ctx)
	return restored, !may, err
}

// comparison is the rows and the columns of one side.
type comparison struct {
	rows        format.RowSet
	key, values []int
}

func (r *Reader) identitiesOf(ctx context.Context, s *Segment, side comparison) (map[int]rowIdentity, error) {
	root := s.Tables[0]
	file, err := format.OpenLazily(ctx, r.Store, root)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	found, origins := map[int]rowIdentity{}, Origins(root)
	keys, values := format.NewKeyer(root, side.key), format.NewKeyer(root, side.values)
	err = file.ScanText(ctx, slices.Concat(side.key, side.values), side.rows, func(n int, texts [][]byte) error {
		key, _ := keys.Key(texts[:len(side.key)])
		row, _ := values.Key(texts[len(side.key):])
		found[n] = rowIdentity{key: FingerprintOf(key), values: FingerprintOf(row), origin: origins[n]}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return found, r.scanAges(ctx, s, file, side.rows, func(n int, age time.Time) {
		row := found[n]
		row.age = age
		found[n] = row
	})
}
