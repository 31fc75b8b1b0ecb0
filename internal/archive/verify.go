package archive

import (
	"context"

	"github.com/parquet-go/parquet-go"

	"github.com/ebb/ebb/internal/ledger"
)

// Verify reads a written segment back from the store in full. It returns the rows that it read.
func (a *Archive) Verify(ctx context.Context, name string) (int64, error) {
	segment, err := a.Ledger.Segment(ctx, name)
	if err != nil || segment.State != ledger.SegmentWritten {
		return 0, err
	}
	return a.verify(ctx, segment)
}

func (a *Archive) verify(ctx context.Context, segment ledger.Segment) (rows int64, err error) {
	m, err := a.manifestOf(ctx, segment)
	if err != nil {
		return 0, err
	}
	for _, file := range m.files() {
		if err := readFile(ctx, a.Store, file, func(int, parquet.Row) error { return nil }); err != nil {
			return 0, err
		}
	}
	for _, table := range m.Tables {
		rows += table.Rows
	}
	return rows, nil
}
