package format

import (
	"bytes"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/stretchr/testify/require"
)

func TestLongValuesSwellNeitherRowGroupsNorTheFooter(t *testing.T) {
	const valueBytes = 1 << 20
	w, err := NewFileWriter([]Column{{Name: "body", Type: "text", Encoding: EncodingText}}, nil)
	require.NoError(t, err)
	defer w.Spool.Close()
	for range 40 {
		require.NoError(t, w.AddWire([][]byte{bytes.Repeat([]byte("x"), valueBytes)}))
	}
	file, err := w.Finish("key")
	require.NoError(t, err)

	require.Less(t, file.Bytes, int64(valueBytes), "statistics would hold a value uncompressed")
	opened, err := parquet.OpenFile(w.Spool, file.Bytes)
	require.NoError(t, err)
	require.Equal(t, int64(40), opened.NumRows())
	for _, group := range opened.RowGroups() {
		require.LessOrEqual(t, group.NumRows(), int64(rowGroupBytes/valueBytes))
	}
}
