// Package archivetest makes archives for tests, with neither the command nor Temporal: by running rules, or by writing small segments.
package archivetest

import (
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/archive/storage"
	"github.com/ebb/ebb/internal/policy"
)

// Policy has the one rule "orders", which archives into a new folder.
func Policy(t testing.TB) *policy.Policy {
	t.Helper()
	p, err := policy.Parse("ebb.yaml", fmt.Appendf(nil,
		"archive: {url: %q}\nrules: [{name: orders, table: orders, age: at, keep: 1d, action: archive}]", t.TempDir()))
	require.NoError(t, err)
	return p
}

// Write stores a sealed segment of orders (id bigint primary key, note text), dated on a day of January 2020.
func Write(t testing.TB, p *policy.Policy, day int, notes map[int64]string) *format.Manifest {
	t.Helper()
	store, err := storage.Open(t.Context(), p.Archive.URL)
	require.NoError(t, err)
	table := format.Table{Schema: "public", Name: "orders", Key: []string{"id"}, Columns: []format.Column{
		{Name: "id", Type: "bigint", Encoding: "int64"}, {Name: "note", Type: "text", Encoding: format.EncodingText},
	}}
	file, err := format.NewFileWriter(table.Columns, table.Key)
	require.NoError(t, err)
	defer file.Spool.Close()
	for _, id := range slices.Sorted(maps.Keys(notes)) {
		require.NoError(t, file.AddWire([][]byte{binary.BigEndian.AppendUint64(nil, uint64(id)), []byte(notes[id])}))
	}
	at, name := time.Date(2020, 1, day, 0, 0, 0, 0, time.UTC), fmt.Sprint("day-", day)
	table.File, err = file.Finish(format.DataKey(table, at, name))
	require.NoError(t, err)
	table.Bounds = file.KeyBounds()
	require.NoError(t, store.Put(t.Context(), table.Path, file.Spool))
	m := &format.Manifest{Format: 1, Segment: name, Rule: "orders", Sealed: true, ReadAt: at, Oldest: at, Newest: at, Tables: []format.Table{table}}
	require.NoError(t, format.PutManifest(t.Context(), store, m))
	return m
}
