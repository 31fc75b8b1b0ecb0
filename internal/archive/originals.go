package archive

import (
	"bytes"
	"encoding/binary"
	"encoding/gob"
	"fmt"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/engine/point"
)

// version names one version of one row, for as long as its basis stands. A heap never changes a row in place.
type version struct {
	plan.RowID
	// Xmin is the transaction that wrote it.
	Xmin uint32
}

// originals is what the ledger keeps of the rows that an open segment was read from.
type originals struct {
	Basis basis
	// Rows has, for each table, the version that each row of its file was read from.
	Rows []versions
	// Sums has, for each table, the sum of the bytes that the server sent.
	Sums    []format.Sum
	Objects format.ObjectDigests
	// Roots are the places of the units, and RowBytes the average size of their rows.
	Roots    places
	RowBytes int64
}

func (o *originals) encode() ([]byte, error) {
	var packed bytes.Buffer
	err := gob.NewEncoder(&packed).Encode(o)
	return packed.Bytes(), err
}

// decodeOriginals returns nil for nil.
func decodeOriginals(packed []byte) (*originals, error) {
	if packed == nil {
		return nil, nil
	}
	o := new(originals)
	if err := gob.NewDecoder(bytes.NewReader(packed)).Decode(o); err != nil {
		// The cause is quoted and not wrapped, or an early end would pass for a lost connection.
		return nil, fmt.Errorf("the ledger's list of a segment's rows is damaged: %s", err.Error())
	}
	return o, nil
}

// versions packs each row as its difference from the one before, which is mostly three bytes.
type versions []version

// MarshalBinary is for gob.
func (v versions) MarshalBinary() ([]byte, error) {
	packed := make([]byte, 0, 3*len(v))
	var last version
	for _, row := range v {
		packed = binary.AppendVarint(packed, int64(row.Leaf)-int64(last.Leaf))
		packed = binary.AppendVarint(packed, int64(row.Place-last.Place))
		packed = binary.AppendVarint(packed, int64(row.Xmin)-int64(last.Xmin))
		last = row
	}
	return packed, nil
}

// UnmarshalBinary is for gob.
func (v *versions) UnmarshalBinary(packed []byte) (err error) {
	reader := bytes.NewReader(packed)
	next := func() (n int64) {
		if err == nil {
			n, err = binary.ReadVarint(reader)
		}
		return n
	}
	*v = make(versions, 0, len(packed)/3)
	var last version
	for err == nil && reader.Len() > 0 {
		last.Leaf += uint32(next())
		last.Place += point.Point(next())
		last.Xmin += uint32(next())
		*v = append(*v, last)
	}
	return err
}

// places are packed like versions.
type places []plan.RowID

// MarshalBinary is for gob.
func (p places) MarshalBinary() ([]byte, error) {
	rows := make(versions, len(p))
	for i, place := range p {
		rows[i].RowID = place
	}
	return rows.MarshalBinary()
}

// UnmarshalBinary is for gob.
func (p *places) UnmarshalBinary(packed []byte) error {
	var rows versions
	err := rows.UnmarshalBinary(packed)
	*p = make(places, len(rows))
	for i, row := range rows {
		(*p)[i] = row.RowID
	}
	return err
}
