package format

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/archive/storage"
)

func TestAManifestThatCouldMisleadIsRefused(t *testing.T) {
	t.Parallel()
	store, err := storage.Open(t.Context(), t.TempDir())
	require.NoError(t, err)
	for want, change := range map[string]func(*Manifest){
		"":                            func(*Manifest) {},
		"upgrade ebb":                 func(m *Manifest) { m.Format++ },
		"leaves the archive":          func(m *Manifest) { m.Tables[0].Path = "../s.parquet" },
		"not named after the segment": func(m *Manifest) { m.Tables[0].Path = "t/other.parquet" },
		"unknown encoding":            func(m *Manifest) { m.Tables[0].Columns[0].Encoding = "int128" },
		"contradicts itself":          func(m *Manifest) { m.Tables[0].Rows = 0 },
		"join 1 does not fit":         func(m *Manifest) { m.Joins = []Join{{Table: 1}} },
	} {
		m := &Manifest{Format: Version, Segment: "s", Rule: "r", Tables: []Table{{
			Name: "t", Columns: []Column{{Name: "id", Encoding: "int64"}}, File: File{Path: "t/s.parquet", Rows: 1},
		}}}
		change(m)
		require.NoError(t, PutManifest(t.Context(), store, m))
		read, err := ReadManifest(t.Context(), store, ManifestKey("r", "s"))
		if want == "" {
			require.NoError(t, err)
			require.Equal(t, m, read)
		} else {
			require.ErrorContains(t, err, want)
		}
	}
}

func TestATableNameCannotShapeAPath(t *testing.T) {
	t.Parallel()
	key := DataKey(Table{Schema: "..", Name: "Größe/*"}, time.Unix(0, 0), "s")
	require.Equal(t, "%2E%2E.Größe%2F%2A/1970-01-01/s.parquet", key)
}
