package format

import (
	"context"
	"crypto/sha256"
	"fmt"
	"path"
	"strconv"

	"github.com/parquet-go/parquet-go"

	"github.com/ebb/ebb/internal/archive/storage"
)

// PieceBytes is the length of each piece of a large object but its last, which is shorter and may be empty.
const PieceBytes = 1 << 20

// objectType is the base type of the columns that can name a large object: oid, and domains over it such as lo.
const objectType = "oid"

// NamesObjects reports whether the column's values may be the OIDs of large objects.
func (c Column) NamesObjects() bool { return c.BaseType == objectType }

// ObjectsKey is where a segment's large objects lie. Like SearchKey it does not end in .parquet.
func ObjectsKey(rule, segment string) string { return path.Join("_objects", rule, segment+".objects") }

var objectColumns = []Column{
	{Name: "oid", Encoding: "int64"}, {Name: "owner", Encoding: EncodingText}, {Name: "offset", Encoding: "int64"}, {Name: "data", Encoding: "bytes"},
}

// ObjectsTable describes the file of large objects. It has no path if the segment has none.
func (m *Manifest) ObjectsTable() Table {
	if m.Objects == nil {
		return Table{Columns: objectColumns}
	}
	return Table{Columns: objectColumns, File: *m.Objects}
}

// Piece is a part of a large object, in the form that lo_put takes.
type Piece struct {
	OID uint32
	// Owner is the name of the role that owned the object.
	Owner  string
	Offset int64
	Data   []byte
}

// ReadObjects shows the pieces of the wanted large objects, or of all if wanted is nil. An object's pieces
// come together and in order, and the first has the offset 0. The data is only valid during the call.
func (m *Manifest) ReadObjects(ctx context.Context, store storage.Reader, wanted func(oid uint32) bool, see func(Piece) error) error {
	file, err := OpenChecked(ctx, store, m.ObjectsTable())
	if err != nil {
		return err
	}
	defer file.Close()
	// next is the offset that must follow, or 0 after an object's last piece.
	var next int64
	var last uint32
	err = file.Scan(ctx, []int{0, 1, 2, 3}, AllRows(file.Table.Rows), func(_ int, values []parquet.Value) error {
		piece := Piece{uint32(values[0].Int64()), string(values[1].ByteArray()), values[2].Int64(), values[3].ByteArray()}
		if piece.Offset != next || next > 0 && piece.OID != last {
			return Damaged(file.Table.Path, fmt.Sprintf("the pieces of large object %d are out of order", piece.OID))
		}
		last, next = piece.OID, 0
		if len(piece.Data) == PieceBytes {
			next = piece.Offset + PieceBytes
		}
		if wanted != nil && !wanted(piece.OID) {
			return nil
		}
		if piece.Data == nil {
			piece.Data = []byte{} // nil would be NULL as a parameter
		}
		return see(piece)
	})
	if err == nil && next != 0 {
		return Damaged(file.Table.Path, fmt.Sprintf("large object %d lacks its end", last))
	}
	return err
}

// Digest is the SHA-256 of a large object, as ObjectDigestSQL computes it.
type Digest [sha256.Size]byte

// ObjectDigests has the digests of large objects, by their OIDs.
type ObjectDigests map[uint32]Digest

// Named returns the OID in a column's text, and whether it is among these objects.
func (d ObjectDigests) Named(text []byte) (uint32, bool) {
	oid, _ := strconv.ParseUint(string(text), 10, 32) // NULL becomes 0, which no object has
	_, known := d[uint32(oid)]
	return uint32(oid), known
}

// Add takes an object's next piece into its digest.
func (d ObjectDigests) Add(piece Piece) {
	sum := sha256.New()
	if piece.Offset > 0 {
		before := d[piece.OID]
		sum.Write(before[:])
	}
	sum.Write(piece.Data)
	d[piece.OID] = Digest(sum.Sum(nil))
}

// ReadObjectDigests reads the large objects back from the store, and returns each one's digest.
func (m *Manifest) ReadObjectDigests(ctx context.Context, store storage.Reader) (ObjectDigests, error) {
	digests := ObjectDigests{}
	err := m.ReadObjects(ctx, store, nil, func(piece Piece) error {
		digests.Add(piece)
		return nil
	})
	return digests, err
}

// ObjectDigestSQL computes in the server the digest of the large object that an expression names, or NULL if there is
// none. Each piece is hashed together with the digest of those before it, since an object can be larger than any value.
func ObjectDigestSQL(oid string) string {
	return fmt.Sprintf(`(WITH RECURSIVE ebb_chain (ebb_object, ebb_read, ebb_sum, ebb_more) AS (
			SELECT ebb_known.oid, 0::bigint, ''::bytea, true FROM pg_catalog.pg_largeobject_metadata AS ebb_known WHERE ebb_known.oid = %s
			UNION ALL
			SELECT ebb_object, ebb_read + %[2]d, sha256(ebb_sum || ebb_piece), length(ebb_piece) = %[2]d
			FROM ebb_chain, lo_get(ebb_object, ebb_read, %[2]d) AS ebb_piece WHERE ebb_more)
		SELECT ebb_sum FROM ebb_chain WHERE NOT ebb_more)`, oid, PieceBytes)
}

// ObjectWriter spools a file of large objects.
type ObjectWriter struct{ File *FileWriter }

// NewObjectWriter starts a file of large objects.
func NewObjectWriter() (*ObjectWriter, error) {
	file, err := NewFileWriter(objectColumns, nil)
	if err != nil {
		return nil, err
	}
	return &ObjectWriter{file}, nil
}

// Add adds the next piece.
func (w *ObjectWriter) Add(piece Piece) error {
	return w.File.Add(parquet.Row{
		parquet.Int64Value(int64(piece.OID)).Level(0, 1, 0), parquet.ByteArrayValue([]byte(piece.Owner)).Level(0, 1, 1),
		parquet.Int64Value(piece.Offset).Level(0, 1, 2), parquet.ByteArrayValue(piece.Data).Level(0, 1, 3),
	})
}

// namedObjects gathers the OIDs in the rows that are added to a file.
type namedObjects struct {
	places []int
	oids   []uint32
}

func namedObjectsOf(columns []Column) (named namedObjects) {
	for i, column := range columns {
		if column.NamesObjects() {
			named.places = append(named.places, i)
		}
	}
	return named
}

func (n *namedObjects) note(row parquet.Row) {
	for _, place := range n.places {
		if oid, err := strconv.ParseUint(string(row[place].ByteArray()), 10, 32); err == nil {
			n.oids = append(n.oids, uint32(oid))
		}
	}
}

// TakeOIDs returns the OIDs in the rows that were added since the last call. Not each need be a large object's.
func (w *FileWriter) TakeOIDs() []uint32 {
	oids := w.named.oids
	w.named.oids = nil
	return oids
}
