package format

import (
	"context"
	"slices"

	"github.com/parquet-go/parquet-go"
	thrift "github.com/parquet-go/parquet-go/format"

	"github.com/ebb/ebb/internal/archive/storage"
)

// hasBounds reports whether a file states a column's least and greatest values. Parquet would copy a
// long value into the footer whole, and its bounds leave out NaN, which SQL counts as the greatest number.
func hasBounds(column Column, key []string) bool {
	if column.Unbounded() {
		return slices.Contains(key, column.Name)
	}
	return column.Encoding != "float32" && column.Encoding != "float64"
}

// unindexed is a type whose columns get no column index. For a column without bounds the library
// would write an index with empty ones, and a reader that believes them skips every page.
type unindexed struct{ parquet.Type }

func (unindexed) NewColumnIndexer(int) parquet.ColumnIndexer { return noIndexer{} }

type noIndexer struct{}

func (noIndexer) Reset()                                   {}
func (noIndexer) IndexPage(_, _ int64, _, _ parquet.Value) {}
func (noIndexer) ColumnIndex() thrift.ColumnIndex          { return thrift.ColumnIndex{} }

// Misleads reports whether a table's file has a column index that other readers must not believe.
func Misleads(ctx context.Context, store storage.Reader, table Table) (bool, error) {
	file, err := OpenLazily(ctx, store, table)
	if err != nil {
		return false, err
	}
	defer file.Close()
	for _, group := range file.footer {
		for i, chunk := range group.Columns {
			if chunk.ColumnIndexOffset != 0 && !hasBounds(table.Columns[i], table.Key) {
				return true, nil
			}
		}
	}
	return false, nil
}
