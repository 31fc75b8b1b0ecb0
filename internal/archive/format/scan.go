package format

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/parquet-go/parquet-go"
	thrift "github.com/parquet-go/parquet-go/format"

	"github.com/ebb/ebb/internal/archive/storage"
	"github.com/ebb/ebb/internal/human"
)

// smallFile is the size up to which checking a whole file costs no more than reading parts of it.
const smallFile = 256 << 10

// DataFile reads chosen columns and rows of one Parquet file. Its zero value has no rows.
type DataFile struct {
	Table  Table
	source *watched
	groups []parquet.RowGroup
	footer []thrift.RowGroup
}

// watched remembers the store's own failure, so that it is not blamed on the file.
type watched struct {
	storage.Ranges
	failure error
}

func (w *watched) ReadAt(into []byte, offset int64) (int, error) {
	n, err := w.Ranges.ReadAt(into, offset)
	if err != nil && !errors.Is(err, io.EOF) && offset >= 0 {
		w.failure = err
	}
	return n, err
}

// OpenChecked opens a file whose every byte matches the manifest.
func OpenChecked(ctx context.Context, store storage.Reader, table Table) (*DataFile, error) {
	if table.Path == "" {
		return &DataFile{Table: table}, nil
	}
	local, err := FetchChecked(ctx, store, table.File)
	if err != nil {
		return nil, OrMissing(table.Path, err)
	}
	return openParquet(table, local)
}

// OpenLazily opens a file to look for rows in it. Only its size and its pages' checksums guard what is read.
func OpenLazily(ctx context.Context, store storage.Reader, table Table) (*DataFile, error) {
	if table.Bytes <= smallFile {
		return OpenChecked(ctx, store, table)
	}
	source, size, err := store.Open(ctx, table.Path)
	if err != nil {
		return nil, OrMissing(table.Path, err)
	}
	if size != table.Bytes {
		_ = source.Close()
		return nil, wrongSize(table.File, size)
	}
	return openParquet(table, source)
}

func openParquet(table Table, source storage.Ranges) (*DataFile, error) {
	f, fields, err := readFooter(table, source)
	if err == nil && !slices.EqualFunc(fields, table.Columns, func(field parquet.Field, column Column) bool {
		c, err := column.Codec()
		return err == nil && field.Name() == column.Name && field.Leaf() && field.Type().Kind() == c.node.Type().Kind()
	}) {
		err = Damaged(table.Path, "its columns are not the manifest's")
	}
	if err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

// readFooter checks the number of rows. Its caller closes the source, also after an error.
func readFooter(table Table, source storage.Ranges) (f *DataFile, fields []parquet.Field, err error) {
	f = &DataFile{Table: table, source: &watched{Ranges: source}}
	err = f.guard(func() error {
		opened, err := parquet.OpenFile(f.source, table.Bytes, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true),
			parquet.SkipMagicBytes(true), parquet.ReadBufferSize(64<<10))
		if err != nil {
			return err
		}
		var rows int64
		f.groups, f.footer, fields = opened.RowGroups(), opened.Metadata().RowGroups, opened.Schema().Fields()
		for _, group := range f.groups {
			rows += group.NumRows()
		}
		if rows != table.Rows || opened.NumRows() != table.Rows {
			return fmt.Errorf("it has %s, not %s", human.Counted(rows, "row"), human.Count(table.Rows))
		}
		return nil
	})
	return f, fields, err
}

// guard runs a call into the Parquet library, which may also panic on bytes that are not Parquet.
func (f *DataFile) guard(read func() error) (err error) {
	defer func() {
		if failure := recover(); failure != nil {
			err = fmt.Errorf("%v", failure)
		}
		switch {
		case err != nil && f.source.failure != nil:
			err = OrMissing(f.Table.Path, f.source.failure)
		case err != nil:
			err = Damaged(f.Table.Path, err.Error())
		}
	}()
	return read()
}

// Close lets go of the file.
func (f *DataFile) Close() {
	if f != nil && f.source != nil {
		_ = f.source.Close() // it was only read
	}
}

// cursor walks one column of one row group.
type cursor struct {
	pages  parquet.Pages
	page   parquet.Page
	reader parquet.ValueReader
	buffer [readRows]parquet.Value
	ahead  []parquet.Value
}

func (c *cursor) refill() (err error) {
	for {
		if c.page != nil {
			n, err := c.reader.ReadValues(c.buffer[:])
			c.ahead = c.buffer[:n]
			if n > 0 {
				return nil
			}
			if !errors.Is(err, io.EOF) {
				return errors.Join(err, io.ErrNoProgress)
			}
			parquet.Release(c.page)
		}
		if c.page, err = c.pages.ReadPage(); err != nil {
			c.page = nil
			return err
		}
		c.reader = c.page.Values()
	}
}

// Scan shows some columns of some rows, in order. The values are only valid during the call.
func (f *DataFile) Scan(ctx context.Context, places []int, rows RowSet, see func(n int, values []parquet.Value) error) error {
	first := 0
	for _, group := range f.groups {
		end := first + int(group.NumRows())
		if last := rows.Last(first, end); last >= 0 {
			if err := f.scanGroup(ctx, group, places, first, last, rows, see); err != nil {
				return err
			}
		}
		first = end
	}
	return nil
}

func (f *DataFile) scanGroup(ctx context.Context, group parquet.RowGroup, places []int, first, last int, rows RowSet,
	see func(int, []parquet.Value) error,
) error {
	cursors, values := make([]cursor, len(places)), make([]parquet.Value, len(places))
	for i, place := range places {
		cursors[i].pages = group.ColumnChunks()[place].Pages()
		defer cursors[i].pages.Close()
	}
	for n := first; n <= last; n++ {
		for i := range cursors {
			c := &cursors[i]
			if len(c.ahead) == 0 {
				if err := ctx.Err(); err != nil {
					return err
				}
				if err := f.guard(c.refill); err != nil {
					return err
				}
			}
			values[i], c.ahead = c.ahead[0], c.ahead[1:]
		}
		if rows.Has(n) {
			if err := see(n, values); err != nil {
				return err
			}
		}
	}
	return nil
}

// ScanText is scan with each value as text, and nil for NULL.
func (f *DataFile) ScanText(ctx context.Context, places []int, rows RowSet, see func(n int, texts [][]byte) error) error {
	printers, texts := make([]printer, len(places)), make([][]byte, len(places))
	for i, place := range places {
		printers[i] = f.Table.Columns[place].printer()
	}
	line := make([]byte, 0, 1024)
	return f.Scan(ctx, places, rows, func(n int, values []parquet.Value) error {
		line = line[:0]
		for i, value := range values {
			texts[i] = nil
			if !value.IsNull() {
				start := len(line)
				line = printers[i](line, value)
				texts[i] = line[start:]
			}
		}
		return see(n, texts)
	})
}

// mayHave returns the rows of the groups whose statistics and bloom filters allow one of the values.
func (f *DataFile) mayHave(place int, wanted []parquet.Value) (rows RowSet, err error) {
	first := 0
	for _, group := range f.groups {
		end := first + int(group.NumRows())
		err := f.guard(func() error {
			for _, value := range wanted {
				may, err := chunkMayHave(group.ColumnChunks()[place], value)
				if may || err != nil {
					rows.addRange(first, end)
					return err
				}
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
		first = end
	}
	return rows, nil
}

// fewValues are worth asking a bloom filter about, which takes one read for each.
const fewValues = 32

// MayHaveText is mayHave for values as ScanText prints them. It returns all rows where it cannot tell.
func (f *DataFile) MayHaveText(place int, texts []string) (RowSet, error) {
	if len(texts) > fewValues {
		return AllRows(f.Table.Rows), nil
	}
	wanted := make([]parquet.Value, len(texts))
	for i, text := range texts {
		var known bool
		if wanted[i], known = f.Table.Columns[place].storedAs(text); !known {
			return AllRows(f.Table.Rows), nil
		}
	}
	return f.mayHave(place, wanted)
}

// storedAs returns the value that a file has for a text, if only one can be equal to it.
func (c Column) storedAs(text string) (value parquet.Value, known bool) {
	switch name, _, _ := strings.Cut(c.Type, "("); {
	case c.Encoding == "int64":
		n, err := strconv.ParseInt(text, 10, 64)
		return parquet.Int64Value(n), err == nil
	case c.Integer():
		n, err := strconv.ParseInt(text, 10, 32)
		return parquet.Int32Value(int32(n)), err == nil
	case c.Encoding == "uuid":
		id, err := hex.DecodeString(strings.ReplaceAll(text, "-", ""))
		return parquet.FixedLenByteArrayValue(id), err == nil && len(id) == 16
	default:
		return parquet.ByteArrayValue([]byte(text)), c.Encoding == EncodingText && (name == "text" || name == "character varying")
	}
}

func chunkMayHave(chunk parquet.ColumnChunk, value parquet.Value) (bool, error) {
	if stored, ok := chunk.(*parquet.FileColumnChunk); ok && (value.Kind() == parquet.Int32 || value.Kind() == parquet.Int64) {
		if least, most, ok := stored.Bounds(); ok && (IntegerOf(value) < IntegerOf(least) || IntegerOf(value) > IntegerOf(most)) {
			return false, nil
		}
	}
	if filter := chunk.BloomFilter(); filter != nil {
		return filter.Check(value)
	}
	return true, nil
}

// Find returns the rows in which a column has one of the values.
func (f *DataFile) Find(ctx context.Context, place int, wanted []parquet.Value) (found RowSet, err error) {
	rows, err := f.mayHave(place, wanted)
	if err != nil {
		return nil, err
	}
	err = f.Scan(ctx, []int{place}, rows, func(n int, values []parquet.Value) error {
		for _, value := range wanted {
			if parquet.Equal(value, values[0]) {
				found.Add(n)
			}
		}
		return nil
	})
	return found, err
}

// CheckFile checks a table's file against the manifest, and decodes every value.
func CheckFile(ctx context.Context, store storage.Reader, table Table) error {
	file, err := OpenChecked(ctx, store, table)
	if err != nil {
		return err
	}
	defer file.Close()
	places, _ := table.Places(table.ColumnNames()...)
	return file.Scan(ctx, places, AllRows(table.Rows), func(int, []parquet.Value) error { return nil })
}
