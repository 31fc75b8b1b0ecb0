package archive

import (
	"bytes"
	"encoding/binary"
	"fmt"

	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/engine/point"
)

// encodeRoots packs a segment's average row size and the places of its root rows for the ledger.
// Each row is its difference from the one before, which is mostly two bytes.
func encodeRoots(roots []plan.RowID, rowBytes int64) []byte {
	packed := binary.AppendVarint(nil, rowBytes)
	var last plan.RowID
	for _, root := range roots {
		packed = binary.AppendVarint(packed, int64(root.Leaf)-int64(last.Leaf))
		packed = binary.AppendVarint(packed, int64(root.Place-last.Place))
		last = root
	}
	return packed
}

func decodeRoots(packed []byte) (roots []plan.RowID, rowBytes int64, err error) {
	reader := bytes.NewReader(packed)
	next := func() (n int64) {
		if err == nil {
			n, err = binary.ReadVarint(reader)
		}
		return n
	}
	rowBytes = next()
	var last plan.RowID
	for err == nil && reader.Len() > 0 {
		last.Leaf += uint32(next())
		last.Place += point.Point(next())
		roots = append(roots, last)
	}
	if err != nil {
		return nil, 0, fmt.Errorf("the ledger's list of a segment's rows is damaged: %s", err.Error())
	}
	return roots, rowBytes, nil
}
