package format

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"io"
	"math"
	"os"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress/zstd"

	"github.com/ebb/ebb/internal/archive/storage"
)

const (
	// A writer keeps one row group in memory, and a reader never needs more than one.
	rowGroupBytes = 16 << 20
	rowGroupRows  = 100_000
	readRows      = 256
	// bloomBits for each value let about one row group in a hundred be read in vain.
	bloomBits = 10
)

var compression = &zstd.Codec{Level: zstd.SpeedFastest}

// orderedGroup keeps the table's order of columns, where parquet.Group sorts them by name.
type orderedGroup struct {
	parquet.Group
	fields []parquet.Field
}

func (g orderedGroup) Fields() []parquet.Field { return g.fields }

func codecsOf(columns []Column) ([]Codec, error) {
	found := make([]Codec, len(columns))
	for i, column := range columns {
		var err error
		if found[i], err = column.Codec(); err != nil {
			return nil, err
		}
	}
	return found, nil
}

// FileWriter spools one Parquet file until it is ready to be stored.
type FileWriter struct {
	Spool      *os.File
	sum        hash.Hash
	parquet    *parquet.GenericWriter[any]
	codecs     []Codec
	row        parquet.Row
	pending    pendingRows
	Rows       int64
	groupBytes int
	// bounds follows the key's integer columns.
	bounds []bound
	named  namedObjects
}

type bound struct {
	name        string
	place       int
	least, most int64
}

// NewFileWriter starts a file.
func NewFileWriter(columns []Column, key []string, bloomed ...string) (*FileWriter, error) {
	found, err := codecsOf(columns)
	if err != nil {
		return nil, err
	}
	options := []parquet.WriterOption{parquet.Compression(compression), parquet.MaxRowsPerRowGroup(rowGroupRows), parquet.DataPageStatistics(false)}
	var filters []parquet.BloomFilterColumn
	for _, name := range bloomed {
		filters = append(filters, parquet.SplitBlockFilter(bloomBits, name))
	}
	options = append(options, parquet.BloomFilters(filters...))
	root := orderedGroup{Group: parquet.Group{}}
	var bounds []bound
	for i, column := range columns {
		if column.Integer() && slices.Contains(key, column.Name) {
			bounds = append(bounds, bound{column.Name, i, math.MaxInt64, math.MinInt64})
		}
		node := found[i].node
		if !hasBounds(column, key) {
			node, options = parquet.Leaf(unindexed{node.Type()}), append(options, parquet.SkipPageBounds(column.Name))
		}
		node = parquet.Optional(node)
		root.Group[column.Name] = node
		root.fields = append(root.fields, parquet.Group{column.Name: node}.Fields()...)
	}
	spool, err := storage.NewSpool()
	if err != nil {
		return nil, err
	}
	w := &FileWriter{Spool: spool, sum: sha256.New(), codecs: found, bounds: bounds, named: namedObjectsOf(columns)}
	w.row = make(parquet.Row, len(columns))
	w.parquet = parquet.NewGenericWriter[any](io.MultiWriter(spool, w.sum), append(options, parquet.NewSchema("row", root))...)
	return w, nil
}

// UnfitColumnError is ErrUnfit with the column's index.
type UnfitColumnError int

func (UnfitColumnError) Error() string { return ErrUnfit.Error() }

// AddWire adds a row of wire forms, with nil for NULL.
func (w *FileWriter) AddWire(values [][]byte) error {
	row := w.row
	for i, wire := range values {
		if wire == nil {
			row[i] = parquet.NullValue().Level(0, 0, i)
			continue
		}
		value, err := w.codecs[i].Encode(wire)
		if err != nil {
			return UnfitColumnError(i)
		}
		row[i] = value.Level(0, 1, i)
	}
	return w.Add(row)
}

// Add adds a row of Parquet values.
func (w *FileWriter) Add(row parquet.Row) error {
	w.Rows++
	for i := range w.bounds {
		b := &w.bounds[i]
		n := IntegerOf(row[b.place])
		b.least, b.most = min(b.least, n), max(b.most, n)
	}
	w.named.note(row)
	size := sizeOf(row)
	if size >= largeRowBytes {
		defer makeRoom()()
	}
	w.groupBytes += size
	if w.groupBytes < rowGroupBytes && w.pending.addCopy(row, size) {
		return nil
	}
	if _, err := w.parquet.WriteRows(append(w.pending.rows, row)); err != nil {
		return err
	}
	w.pending.reset()
	if w.groupBytes < rowGroupBytes {
		return nil
	}
	w.groupBytes = 0
	return w.parquet.Flush()
}

// KeyBounds returns the least and the greatest value of each integer column of the key.
func (w *FileWriter) KeyBounds() map[string][2]int64 {
	if w.Rows == 0 || len(w.bounds) == 0 {
		return nil
	}
	bounds := map[string][2]int64{}
	for _, b := range w.bounds {
		bounds[b.name] = [2]int64{b.least, b.most}
	}
	return bounds
}

// Finish completes the spooled file and describes it, as it will be once it is stored under key.
func (w *FileWriter) Finish(key string) (File, error) {
	if w.Rows == 0 {
		return File{}, nil
	}
	if _, err := w.parquet.WriteRows(w.pending.rows); err != nil {
		return File{}, err
	}
	if err := w.parquet.Close(); err != nil {
		return File{}, err
	}
	w.parquet, w.row = nil, nil // their buffers are as large as the largest row
	size, err := w.Spool.Seek(0, io.SeekCurrent)
	return File{Path: key, Rows: w.Rows, Bytes: size, SHA256: hex.EncodeToString(w.sum.Sum(nil))}, err
}

// FetchChecked fetches a file and checks every byte of it against the manifest.
func FetchChecked(ctx context.Context, store storage.Reader, file File) (*os.File, error) {
	local, err := store.Fetch(ctx, file.Path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the archive: %w", err)
	}
	sum := sha256.New()
	size, err := io.Copy(sum, local)
	switch {
	case err != nil:
		err = fmt.Errorf("cannot read the archive: %w", err)
	case size != file.Bytes:
		err = wrongSize(file, size)
	case hex.EncodeToString(sum.Sum(nil)) != file.SHA256:
		err = Damaged(file.Path, "its SHA-256 differs from the manifest's")
	default:
		return local, nil
	}
	_ = local.Close()
	return nil, err
}

// ReadFile reads a whole file back from the store, and shows each row with its number. A row is
// only valid during the call.
func ReadFile(ctx context.Context, store storage.Reader, file File, see func(number int, row parquet.Row) error) error {
	if file.Path == "" {
		return nil
	}
	local, err := FetchChecked(ctx, store, file)
	if err != nil {
		return err
	}
	defer local.Close()
	f, fields, err := readFooter(Table{File: file}, local)
	if err != nil {
		return err
	}
	places := make([]int, len(fields))
	for i := range places {
		places[i] = i
	}
	first, all := 0, AllRows(file.Rows)
	for i, group := range f.groups {
		if f.footer[i].TotalByteSize >= rowGroupBytes+largeRowBytes {
			collect()
		}
		end := first + int(group.NumRows())
		if err := f.scanGroup(ctx, group, places, first, end-1, all, func(n int, row []parquet.Value) error { return see(n, row) }); err != nil {
			return err
		}
		first = end
	}
	return nil
}
