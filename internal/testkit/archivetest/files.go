package archivetest

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/archive/storage"
	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

// These checks read an archive's folder with none of ebb's own code.

// Rows has DuckDB evaluate a select list on each archived row of a table's folder, such as
// "public.orders". The rows come sorted as text, with their columns joined by "|".
func Rows(t testing.TB, dir, folder, list string) []string {
	t.Helper()
	pattern := filepath.Join(dir, folder, "*", "*.parquet")
	if files, _ := filepath.Glob(pattern); len(files) == 0 {
		return nil
	}
	rows := pgtest.DuckDB(t, fmt.Sprintf("SELECT %s FROM read_parquet(%s, union_by_name = true)", list, postgres.Literal(pattern)))
	slices.Sort(rows)
	return rows
}

// Files lists every file in the archive, relative to it.
func Files(t testing.TB, dir string) (files []string) {
	t.Helper()
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files = append(files, name)
		}
		return err
	})
	if !os.IsNotExist(err) {
		require.NoError(t, err)
	}
	return files
}

// Manifests opens the archive and reads its manifests, each rule's oldest first.
func Manifests(t testing.TB, dir string) (store storage.Store, manifests []*format.Manifest) {
	t.Helper()
	store, err := storage.Open(t.Context(), dir)
	require.NoError(t, err)
	for _, key := range Files(t, dir) {
		if strings.HasPrefix(key, format.ManifestsFolder) {
			m, err := format.ReadManifest(t.Context(), store, key)
			require.NoError(t, err)
			manifests = append(manifests, m)
		}
	}
	return store, manifests
}

// RequireTidy requires each manifest to be sealed, each file that one lists to be whole,
// and nothing else to lie in the archive.
func RequireTidy(t testing.TB, dir string) {
	t.Helper()
	files := Files(t, dir)
	accounted := map[string]bool{"_owner.json": true}
	for _, name := range files {
		if !strings.HasPrefix(name, "_manifests/") {
			continue
		}
		type file struct{ Path, SHA256 string }
		var manifest struct {
			Sealed          bool
			Tables          []file
			Search, Objects file
		}
		data, err := os.ReadFile(filepath.Join(dir, name))
		require.NoError(t, err)
		require.NoError(t, json.Unmarshal(data, &manifest))
		require.True(t, manifest.Sealed, "%s is not sealed", name)
		accounted[name] = true
		for _, listed := range append(manifest.Tables, manifest.Search, manifest.Objects) {
			if listed.Path == "" {
				continue
			}
			data, err := os.ReadFile(filepath.Join(dir, listed.Path))
			require.NoError(t, err)
			require.Equal(t, listed.SHA256, fmt.Sprintf("%x", sha256.Sum256(data)), listed.Path)
			accounted[listed.Path] = true
		}
	}
	for _, name := range files {
		require.True(t, accounted[name] || strings.HasPrefix(name, "_holds/") || strings.HasPrefix(name, "_erasures/") || strings.HasPrefix(name, "_index/") || strings.HasPrefix(name, "_receipts/"), "%s is in no manifest", name)
	}
}
