package search

import (
	"context"

	"github.com/ebb/ebb/internal/archive/format"
)

// One statement takes at most this much of a segment.
const (
	portionRows  = 10_000
	portionBytes = 8 << 20
)

// InPortions hands some rows of an archived table to work, as many at a time as one statement should take.
func (r *Reader) InPortions(ctx context.Context, table format.Table, places []int, names []string, rows format.RowSet,
	work func(given *Given, numbers []int) error,
) error {
	file, err := format.OpenChecked(ctx, r.Store, table)
	if err != nil {
		return err
	}
	defer file.Close()
	given, size := NewGiven(names), 0
	var numbers []int
	err = file.ScanText(ctx, places, rows, func(n int, texts [][]byte) error {
		given.Add(texts, nil)
		numbers = append(numbers, n)
		for _, text := range texts {
			size += len(text)
		}
		if len(numbers) < portionRows && size < portionBytes {
			return nil
		}
		err := work(given, numbers)
		given, numbers, size = NewGiven(names), nil, 0
		return err
	})
	if err != nil || len(numbers) == 0 {
		return err
	}
	return work(given, numbers)
}
