package catalog

import (
	"context"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"
)

// Pins takes a fingerprint of some relations, without their partitions, that no narrowing leaves out.
func (c *Catalog) Pins(ctx context.Context, relations []uint32) (Fingerprint, error) {
	pins := Fingerprint{sums: map[uint32][2]int64{}, pinned: relations}
	var oid uint32
	var sum int64
	rows, _ := c.db.Query(ctx, fingerprintSQL, relations, []uint32{})
	_, err := pgx.ForEachRow(rows, []any{&oid, &sum, nil}, func() error {
		pins.sums[oid] = [2]int64{sum}
		return nil
	})
	return pins, err
}

// With adds pins to a fingerprint.
func (f Fingerprint) With(pins Fingerprint) Fingerprint {
	sums := maps.Clone(pins.sums)
	maps.Copy(sums, f.sums)
	f.sums, f.pinned = sums, pins.pinned
	f.relations = slices.Compact(slices.Sorted(slices.Values(slices.Concat(f.relations, f.pinned))))
	return f
}
