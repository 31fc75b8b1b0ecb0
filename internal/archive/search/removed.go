package search

import (
	"context"
	"errors"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/postgres"
)

// FindRemoved works out, from the live table, which rows of an unsealed segment had left it. It is
// certain if each of the others is provably a copy of a live unit.
func (r *Reader) FindRemoved(ctx context.Context, s *Segment) (removed [][]byte, certain bool, err error) {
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
	var stayed format.RowSet
	err = postgres.RetryOnLockTimeout(ctx, func() error {
		return postgres.Read(ctx, r.pool, QueryTimeout, func(tx pgx.Tx) (err error) {
			if _, err := format.PassRawText(ctx, tx); err != nil {
				return err
			}
			stayed, certain, err = findLive(ctx, tx, s, roots, rows)
			return err
		})
	})
	if err != nil {
		return nil, false, err
	}
	live, err := c.walk(ctx, stayed)
	if err != nil {
		return nil, false, err
	}
	gone, err := c.walk(ctx, roots.Without(stayed))
	if err != nil {
		return nil, false, err
	}
	liveRows, goneRows := live.rows(), gone.rows()
	for slot := range s.Tables {
		removed = append(removed, s.Offered(slot).Without(liveRows[slot]).With(goneRows[slot]))
	}
	return removed, certain, nil
}

func findLive(ctx context.Context, tx pgx.Tx, s *Segment, roots format.RowSet, rows [][][]byte) (stayed format.RowSet, certain bool, err error) {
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
		keyer, seen := format.NewKeyer(root, all), map[Fingerprint]int{}
		for i, count := range counts {
			key, _ := keyer.Key(rows[numbers[i]])
			seen[FingerprintOf(key)]++
			if seen[FingerprintOf(key)] <= count {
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
