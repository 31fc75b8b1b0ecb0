package format

import (
	"context"
	"fmt"
	"strings"

	"github.com/parquet-go/parquet-go"

	"github.com/ebb/ebb/internal/archive/storage"
	"github.com/ebb/ebb/internal/human"
)

// ReadWireSum reads a table's file back from the store, turns each value into its wire form again, and sums those.
func ReadWireSum(ctx context.Context, store storage.Reader, table Table) (Sum, error) {
	found, err := codecsOf(table.Columns)
	if err != nil {
		return Sum{}, Damaged(table.Path, err.Error())
	}
	unbounded := make([]bool, len(found))
	for i, column := range table.Columns {
		unbounded[i] = column.Unbounded()
	}
	sum := NewRowSum()
	var wire []byte
	err = ReadFile(ctx, store, table.File, func(_ int, row parquet.Row) error {
		if len(row) != len(found) {
			return Damaged(table.Path, "its columns are not the manifest's")
		}
		for i := range row {
			switch value := &row[i]; {
			case value.IsNull():
				sum.addNull()
			case unbounded[i] && value.Kind() == parquet.ByteArray:
				sum.addBytes(value.ByteArray()) // it may be too long to copy
			default:
				wire = found[i].decode(wire[:0], *value)
				sum.addBytes(wire)
			}
		}
		return nil
	})
	return sum.Sum(), err
}

// CheckBytes checks every byte of a stored file against the manifest.
func CheckBytes(ctx context.Context, store storage.Reader, file File) error {
	local, err := FetchChecked(ctx, store, file)
	if err != nil {
		return err
	}
	return local.Close()
}

// CheckSize checks that a file is still there and has its size, and reads none of it.
func CheckSize(ctx context.Context, store storage.Reader, file File) error {
	source, size, err := store.Open(ctx, file.Path)
	if err != nil {
		return fmt.Errorf("cannot read the archive: %w", err)
	}
	_ = source.Close() // it was not even read
	if size != file.Bytes {
		return wrongSize(file, size)
	}
	return nil
}

func wrongSize(file File, size int64) error {
	return Damaged(file.Path, fmt.Sprintf("it has %s, not %s", human.Counted(size, "byte"), human.Count(file.Bytes)))
}

// SelectList selects the wire forms of the columns from the row under an alias.
func SelectList(columns []Column, alias string) string {
	list := make([]string, len(columns))
	for i, column := range columns {
		list[i] = column.SelectSQL(alias)
	}
	return strings.Join(list, ", ")
}
