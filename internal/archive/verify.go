package archive

import (
	"context"
	"maps"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/engine/ledger"
)

// Verify reads a written segment back from the store in full, compares it with what the server
// sent, and records in the ledger that its rows may go. It returns the rows that it read.
func (a *Archiver) Verify(ctx context.Context, name string) (rows int64, err error) {
	segment, err := a.files.book.Inventory.Segment(ctx, name)
	if err != nil || segment.State != ledger.SegmentWritten {
		return 0, err
	}
	m, err := a.files.ManifestOf(ctx, segment)
	if err != nil {
		return 0, err
	}
	o, _, err := a.originalsOf(ctx, name)
	if o == nil || err != nil {
		return 0, err
	}
	for _, table := range m.Tables {
		rows += table.Rows
	}
	return rows, a.verify(ctx, m, o)
}

// originalsOf returns nil for a segment that can prove nothing, and a nil age for one that was never verified.
func (a *Archiver) originalsOf(ctx context.Context, name string) (o *originals, age *time.Duration, err error) {
	v, err := a.files.book.Inventory.Verification(ctx, name)
	if err == nil {
		o, err = decodeOriginals(v.Originals)
	}
	return o, v.Age, err
}

func (a *Archiver) verify(ctx context.Context, m *format.Manifest, o *originals) error {
	for slot, table := range m.Tables {
		sum, err := format.ReadWireSum(ctx, a.files.Store, table)
		if err != nil {
			return err
		}
		if sum != o.Sums[slot] || table.Rows != int64(len(o.Rows[slot])) {
			return format.Damaged(table.Path, "it differs from the rows that were read from the database")
		}
	}
	objects, err := m.ReadObjectDigests(ctx, a.files.Store)
	if err != nil {
		return err
	}
	if !maps.Equal(objects, o.Objects) {
		return format.Damaged(format.ObjectsKey(m.Rule, m.Segment), "it differs from the large objects that were read from the database")
	}
	if m.Search != nil {
		if err := format.ReadFile(ctx, a.files.Store, m.Search.File, func(int, parquet.Row) error { return nil }); err != nil {
			return err
		}
	}
	return a.files.book.Inventory.MarkVerified(ctx, m.Segment)
}

// verificationLasts is how long files that were read back are trusted to be intact still.
const verificationLasts = time.Minute

// verified returns a written segment's originals once the ledger has a recent verification of it, or nil if it can prove nothing.
func (a *Archiver) verified(ctx context.Context, m *format.Manifest) (*originals, error) {
	o, age, err := a.originalsOf(ctx, m.Segment)
	switch {
	case o == nil || err != nil:
		return nil, err
	case age == nil:
		return o, a.verify(ctx, m, o)
	}
	// The same bytes decode as they did, so it is enough to see that they are the same.
	check := format.CheckSize
	if *age > verificationLasts {
		check = format.CheckBytes
	}
	for _, file := range m.Files() {
		if err := check(ctx, a.files.Store, file); err != nil {
			return nil, err
		}
	}
	return o, nil
}
