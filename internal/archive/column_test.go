package archive

import (
	"bytes"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/stretchr/testify/require"
)

func TestLongValuesSwellNeitherRowGroupsNorTheFooter(t *testing.T) {
	const valueBytes = 1 << 20
	w, err := newFileWriter([]Column{{Name: "body", Type: "text", Encoding: encodingText}}, nil)
	require.NoError(t, err)
	defer w.spool.Close()
	for range 40 {
		require.NoError(t, w.addWire([][]byte{bytes.Repeat([]byte("x"), valueBytes)}))
	}
	file, err := w.finish("key")
	require.NoError(t, err)

	require.Less(t, file.Bytes, int64(valueBytes), "statistics would hold a value uncompressed")
	opened, err := parquet.OpenFile(w.spool, file.Bytes)
	require.NoError(t, err)
	require.Equal(t, int64(40), opened.NumRows())
	for _, group := range opened.RowGroups() {
		require.LessOrEqual(t, group.NumRows(), int64(rowGroupBytes/valueBytes))
	}
}
