package archive

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/parquet-go/parquet-go"
)

// smallFile is the size up to which checking a whole file costs no more than reading parts of it.
const smallFile = 256 << 10

// dataFile reads chosen columns and rows of one Parquet file. Its zero value has no rows.
type dataFile struct {
	table  Table
	source *watched
	groups []parquet.RowGroup
}

// watched remembers the store's own failure, so that it is not blamed on the file.
type watched struct {
	Ranges
	failure error
}

func (w *watched) ReadAt(into []byte, offset int64) (int, error) {
	n, err := w.Ranges.ReadAt(into, offset)
	if err != nil && !errors.Is(err, io.EOF) && offset >= 0 {
		w.failure = err
	}
	return n, err
}

// openChecked opens a file whose every byte matches the manifest.
func openChecked(ctx context.Context, store Store, table Table) (*dataFile, error) {
	if table.Path == "" {
		return &dataFile{table: table}, nil
	}
	local, err := fetchChecked(ctx, store, table.File)
	if err != nil {
		return nil, orMissing(table.Path, err)
	}
	return openParquet(table, local)
}

// peek opens a file to look for rows in it. Only its size and its pages' checksums guard what is read.
func peek(ctx context.Context, store Store, table Table) (*dataFile, error) {
	if table.Bytes <= smallFile {
		return openChecked(ctx, store, table)
	}
	source, size, err := store.Open(ctx, table.Path)
	if err != nil {
		return nil, orMissing(table.Path, err)
	}
	if size != table.Bytes {
		_ = source.Close()
		return nil, damaged(table.Path, fmt.Sprintf("it has %d bytes, not %d", size, table.Bytes))
	}
	return openParquet(table, source)
}

func openParquet(table Table, source Ranges) (*dataFile, error) {
	f := &dataFile{table: table, source: &watched{Ranges: source}}
	err := f.guard(func() error {
		opened, err := parquet.OpenFile(f.source, table.Bytes, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true),
			parquet.SkipMagicBytes(true), parquet.ReadBufferSize(64<<10))
		if err != nil {
			return err
		}
		var rows int64
		f.groups = opened.RowGroups()
		for _, group := range f.groups {
			rows += group.NumRows()
		}
		if rows != table.Rows {
			return fmt.Errorf("it has %d rows, not %d", rows, table.Rows)
		}
		if !slices.EqualFunc(opened.Schema().Fields(), table.Columns, func(field parquet.Field, column Column) bool {
			c, err := column.codec()
			return err == nil && field.Name() == column.Name && field.Leaf() && field.Type().Kind() == c.node.Type().Kind()
		}) {
			return errors.New("its columns are not the manifest's")
		}
		return nil
	})
	if err != nil {
		f.close()
		return nil, err
	}
	return f, nil
}

// guard runs a call into the Parquet library, which may also panic on bytes that are not Parquet.
func (f *dataFile) guard(read func() error) (err error) {
	defer func() {
		if failure := recover(); failure != nil {
			err = fmt.Errorf("%v", failure)
		}
		switch {
		case err != nil && f.source.failure != nil:
			err = orMissing(f.table.Path, f.source.failure)
		case err != nil:
			err = damaged(f.table.Path, err.Error())
		}
	}()
	return read()
}

func (f *dataFile) close() {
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
			if c.ahead = c.buffer[:n]; n > 0 {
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

// scan shows some columns of some rows, in order. The values are only valid during the call.
func (f *dataFile) scan(ctx context.Context, places []int, rows RowSet, see func(n int, values []parquet.Value) error) error {
	first := 0
	for _, group := range f.groups {
		end := first + int(group.NumRows())
		if last := rows.last(first, end); last >= 0 {
			if err := f.scanGroup(ctx, group, places, first, last, rows, see); err != nil {
				return err
			}
		}
		first = end
	}
	return nil
}

func (f *dataFile) scanGroup(ctx context.Context, group parquet.RowGroup, places []int, first, last int, rows RowSet,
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

// scanText is scan with each value as text, and nil for NULL.
func (f *dataFile) scanText(ctx context.Context, places []int, rows RowSet, see func(n int, texts [][]byte) error) error {
	printers, texts := make([]printer, len(places)), make([][]byte, len(places))
	for i, place := range places {
		printers[i] = f.table.Columns[place].printer()
	}
	line := make([]byte, 0, 1024)
	return f.scan(ctx, places, rows, func(n int, values []parquet.Value) error {
		line = line[:0]
		for i, value := range values {
			if texts[i] = nil; !value.IsNull() {
				start := len(line)
				line = printers[i](line, value)
				texts[i] = line[start:]
			}
		}
		return see(n, texts)
	})
}

// mayHave returns the rows of the groups whose statistics and bloom filters allow one of the values.
func (f *dataFile) mayHave(place int, wanted []parquet.Value) (rows RowSet, err error) {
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

func chunkMayHave(chunk parquet.ColumnChunk, value parquet.Value) (bool, error) {
	if stored, ok := chunk.(*parquet.FileColumnChunk); ok && (value.Kind() == parquet.Int32 || value.Kind() == parquet.Int64) {
		if least, most, ok := stored.Bounds(); ok && (integerOf(value) < integerOf(least) || integerOf(value) > integerOf(most)) {
			return false, nil
		}
	}
	if filter := chunk.BloomFilter(); filter != nil {
		return filter.Check(value)
	}
	return true, nil
}

// find returns the rows in which a column has one of the values.
func (f *dataFile) find(ctx context.Context, place int, wanted []parquet.Value) (found RowSet, err error) {
	rows, err := f.mayHave(place, wanted)
	if err != nil {
		return nil, err
	}
	err = f.scan(ctx, []int{place}, rows, func(n int, values []parquet.Value) error {
		for _, value := range wanted {
			if parquet.Equal(value, values[0]) {
				found.Add(n)
			}
		}
		return nil
	})
	return found, err
}
