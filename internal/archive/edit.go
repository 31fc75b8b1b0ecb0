package archive

import (
	"slices"

	"github.com/parquet-go/parquet-go"

	"github.com/ebb/ebb/internal/archive/format"
)

// Edit says how the copy of a segment differs from the original. The zero value changes nothing.
type Edit struct {
	// Tables follows the order of the manifest's.
	Tables []TableEdit
	// StaleFields lists, by root row, the search fields that become NULL.
	StaleFields map[int][]int
}

// TableEdit is what changes in one table's file. Rows are known by their numbers in the original.
type TableEdit struct {
	Gone format.RowSet
	// Values has the new values of some rows, by row and by column.
	Values map[int]map[int]parquet.Value
}

// rowEditor changes a row in place, and reports whether the copy keeps it.
type rowEditor func(number int, row parquet.Row) (keep bool)

func (e Edit) table(slot int) TableEdit {
	if slot >= len(e.Tables) {
		return TableEdit{}
	}
	return e.Tables[slot]
}

func (e TableEdit) editRow(number int, row parquet.Row) bool {
	for column, value := range e.Values[number] {
		setValue(row, column, value)
	}
	return !e.Gone.Has(number)
}

// searchEditor drops the entries of the roots that go, and gives the others their new numbers.
func (e Edit) searchEditor() rowEditor {
	gone := slices.Collect(e.table(0).Gone.All())
	return func(_ int, row parquet.Row) bool {
		root := int(row[format.SearchRow].Int32())
		goneBefore, goes := slices.BinarySearch(gone, root)
		setValue(row, format.SearchRow, parquet.Int32Value(int32(root-goneBefore)))
		for _, field := range e.StaleFields[root] {
			setValue(row, format.SearchFirstField+field, parquet.NullValue())
		}
		return !goes
	}
}

// setValue also sets the definition level, by which Parquet tells NULL from a value.
func setValue(row parquet.Row, column int, value parquet.Value) {
	row[column] = value.Level(0, 1, column)
	if value.IsNull() {
		row[column] = value.Level(0, 0, column)
	}
}
