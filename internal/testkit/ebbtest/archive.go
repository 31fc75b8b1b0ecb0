package ebbtest

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

// These checks read the archive in the project's folder "archive", with none of ebb's own code.

// Archived has DuckDB evaluate a select list on each archived row of a table's folder, such as
// "public.orders". The rows come sorted as text, with their columns joined by "|".
func (p *Project) Archived(folder, list string) []string {
	p.t.Helper()
	pattern := p.Path("archive", folder, "*", "*.parquet")
	if files, _ := filepath.Glob(pattern); len(files) == 0 {
		return nil
	}
	rows := pgtest.DuckDB(p.t, fmt.Sprintf("SELECT %s FROM read_parquet(%s, union_by_name = true)", list, postgres.Literal(pattern)))
	slices.Sort(rows)
	return rows
}

// Sorted returns the first column of a query's rows, sorted as Archived sorts them.
func (p *Project) Sorted(sql string) []string {
	p.t.Helper()
	return slices.Sorted(slices.Values(p.Texts(sql)))
}

// ArchiveFiles lists every file in the archive, relative to it.
func (p *Project) ArchiveFiles() (files []string) {
	p.t.Helper()
	err := fs.WalkDir(os.DirFS(p.Path("archive")), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files = append(files, name)
		}
		return err
	})
	if !os.IsNotExist(err) {
		require.NoError(p.t, err)
	}
	return files
}

// RequireTidyArchive requires each manifest to be sealed, each file that one lists to be whole,
// and nothing else to lie in the archive.
func (p *Project) RequireTidyArchive() {
	p.t.Helper()
	files := p.ArchiveFiles()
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
		data, err := os.ReadFile(p.Path("archive", name))
		require.NoError(p.t, err)
		require.NoError(p.t, json.Unmarshal(data, &manifest))
		require.True(p.t, manifest.Sealed, "%s is not sealed", name)
		accounted[name] = true
		for _, listed := range append(manifest.Tables, manifest.Search, manifest.Objects) {
			if listed.Path == "" {
				continue
			}
			data, err := os.ReadFile(p.Path("archive", listed.Path))
			require.NoError(p.t, err)
			require.Equal(p.t, listed.SHA256, fmt.Sprintf("%x", sha256.Sum256(data)), listed.Path)
			accounted[listed.Path] = true
		}
	}
	for _, name := range files {
		require.True(p.t, accounted[name] || strings.HasPrefix(name, "_holds/") || strings.HasPrefix(name, "_erasures/") || strings.HasPrefix(name, "_index/") || isReceipt(name), "%s is in no manifest", name)
	}
}

func isReceipt(name string) bool { return strings.HasPrefix(name, "_receipts/") }

// WithoutReceipts leaves the receipts, which never expire, out of an archive's files.
func WithoutReceipts(files []string) []string { return slices.DeleteFunc(files, isReceipt) }
