package format

import (
	"encoding/binary"

	"github.com/parquet-go/parquet-go"
	"github.com/zeebo/xxh3"
)

// Sum is the 128-bit XXH3 of a sequence of rows. It shows a fault in ebb's own encoding or in a library's.
// Nobody chooses those faults, so it need not be cryptographic. A file's SHA-256 guards what is stored.
type Sum [16]byte

// RowSum adds rows up to a Sum.
type RowSum struct {
	hash *xxh3.Hasher
	// pending gathers short values, which are hashed far faster together.
	pending []byte
}

const pendingBytes = 32 << 10

// NewRowSum starts a sum.
func NewRowSum() *RowSum { return &RowSum{hash: xxh3.New()} }

// AddWire adds a row of wire forms, with nil for NULL.
func (s *RowSum) AddWire(values [][]byte) {
	for _, wire := range values {
		if wire == nil {
			s.addNull()
		} else {
			s.addBytes(wire)
		}
	}
}

// Add adds a row of Parquet values.
func (s *RowSum) Add(row parquet.Row) {
	var scalar [12]byte
	for i := range row {
		switch value := &row[i]; {
		case value.IsNull():
			s.addNull()
		case value.Kind() == parquet.ByteArray || value.Kind() == parquet.FixedLenByteArray:
			s.addBytes(value.ByteArray())
		case value.Kind() == parquet.Int64:
			s.addShort(binary.LittleEndian.AppendUint64(scalar[:0], value.Uint64()))
		case value.Kind() == parquet.Int32:
			s.addShort(binary.LittleEndian.AppendUint32(scalar[:0], value.Uint32()))
		default:
			s.addShort(value.AppendBytes(scalar[:0]))
		}
	}
}

// addNull adds 0, where any other value starts with its length plus one.
func (s *RowSum) addNull() {
	s.pending = append(s.pending, 0)
	s.flushIfFull()
}

func (s *RowSum) addShort(data []byte) {
	s.pending = append(binary.AppendUvarint(s.pending, uint64(len(data))+1), data...)
	s.flushIfFull()
}

func (s *RowSum) addBytes(data []byte) {
	if len(data) < pendingBytes {
		s.addShort(data)
		return
	}
	s.pending = binary.AppendUvarint(s.pending, uint64(len(data))+1)
	s.flush()
	_, _ = s.hash.Write(data) // it never fails
}

func (s *RowSum) flushIfFull() {
	if len(s.pending) >= pendingBytes {
		s.flush()
	}
}

func (s *RowSum) flush() {
	_, _ = s.hash.Write(s.pending) // it never fails
	s.pending = s.pending[:0]
}

// Sum is the sum of the rows so far.
func (s *RowSum) Sum() Sum {
	s.flush()
	return s.hash.Sum128().Bytes()
}
