package format

import (
	"crypto/sha256"
	"encoding/binary"
	"hash"

	"github.com/parquet-go/parquet-go"
)

// RowSum is one SHA-256 of a sequence of rows. It proves a copy of a file far more cheaply than a digest of each row.
type RowSum struct {
	sum     hash.Hash
	pending []byte
}

const pendingBytes = 32 << 10

// NewRowSum starts a sum.
func NewRowSum() *RowSum { return &RowSum{sum: sha256.New()} }

// Add adds the next row.
func (s *RowSum) Add(row parquet.Row) {
	for i := range row {
		value := &row[i]
		kind := value.Kind()
		s.pending = append(s.pending, byte(kind))
		switch {
		case value.IsNull():
		case kind != parquet.ByteArray && kind != parquet.FixedLenByteArray:
			s.pending = value.AppendBytes(s.pending)
		default:
			s.addBytes(value.ByteArray())
		}
	}
	if len(s.pending) >= pendingBytes {
		s.flush()
	}
}

func (s *RowSum) addBytes(data []byte) {
	s.pending = binary.AppendUvarint(s.pending, uint64(len(data)))
	if len(data) < pendingBytes {
		s.pending = append(s.pending, data...)
		return
	}
	s.flush()
	s.sum.Write(data)
}

func (s *RowSum) flush() {
	s.sum.Write(s.pending)
	s.pending = s.pending[:0]
}

// Digest is the sum of the rows so far.
func (s *RowSum) Digest() Digest {
	s.flush()
	return Digest(s.sum.Sum(nil))
}
