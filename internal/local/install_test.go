package local

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
)

func writeScript(t *testing.T, path, body string) {
	t.Helper()
	require.NoError(t, os.WriteFile(path, []byte("#!/bin/sh\n"+body+"\n"), 0o755))
}

// fakeConda puts a micromamba first on PATH. Its script finds the prefix in $5.
func fakeConda(t *testing.T, script string) {
	dir := t.TempDir()
	writeScript(t, filepath.Join(dir, "micromamba"), script)
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
}

const installTool = `mkdir -p "$5/bin" && echo whole > "$5/bin/tool" && chmod +x "$5/bin/tool"`

func TestInstallHappensOnceAndOnlyAWholeOneCounts(t *testing.T) {
	tool, cache := software{program: "tool", conda: "tools", remedy: "get the tool"}, t.TempDir()
	fakeConda(t, installTool+`; touch "$5/debris"; echo cut off; kill -s KILL $$`)
	_, err := tool.install(t.Context(), cache, nil)
	require.ErrorContains(t, err, "get the tool")
	require.ErrorContains(t, err, "cut off")

	fakeConda(t, installTool)
	said := make(chan string, 4)
	var installs errgroup.Group
	for range cap(said) {
		installs.Go(func() error {
			_, err := tool.install(t.Context(), cache, func(line string) { said <- line })
			return err
		})
	}
	require.NoError(t, installs.Wait())
	require.Len(t, said, 1)
	require.FileExists(t, filepath.Join(cache, "tools/bin/tool"))
	require.NoFileExists(t, filepath.Join(cache, "tools/debris"))
}

func TestReleaseIsVerified(t *testing.T) {
	fakeConda(t, "exit 1")
	var tarball bytes.Buffer
	zipped := gzip.NewWriter(&tarball)
	files := tar.NewWriter(zipped)
	require.NoError(t, files.AddFS(fstest.MapFS{"LICENSE": {Data: []byte("terms")}, "tool": {Data: []byte("program")}}))
	require.NoError(t, files.Close())
	require.NoError(t, zipped.Close())
	good := fmt.Sprintf("00  other.tar.gz\n%x  tool.tar.gz\n", sha256.Sum256(tarball.Bytes()))

	for _, c := range []struct {
		name, checksums, want string
		tarball               []byte
	}{
		{"good", good, "", tarball.Bytes()},
		{"altered", good, "but its release says", append(bytes.Clone(tarball.Bytes()), 0)},
		{"unlisted", "00  other.tar.gz\n", "no checksum for tool.tar.gz", tarball.Bytes()},
	} {
		t.Run(c.name, func(t *testing.T) {
			server := httptest.NewServer(http.FileServerFS(fstest.MapFS{
				"checksums.txt": {Data: []byte(c.checksums)}, "tool.tar.gz": {Data: c.tarball},
			}))
			defer server.Close()
			tool, cache := software{program: "tool", conda: "tools", release: &release{server.URL, "tool.tar.gz"}}, t.TempDir()
			path, err := tool.install(t.Context(), cache, nil)
			if c.want != "" {
				require.ErrorContains(t, err, c.want)
				require.NoFileExists(t, filepath.Join(cache, "tools/bin/tool"))
				return
			}
			require.NoError(t, err)
			program, err := os.ReadFile(path)
			require.NoError(t, err)
			require.Equal(t, "program", string(program))
		})
	}
}

func fakePostgres(t *testing.T, version string) string {
	bin, err := filepath.EvalSymlinks(openTempDir(t))
	require.NoError(t, err)
	for _, name := range []string{"postgres", "initdb", "pg_basebackup", "pg_dump"} {
		writeScript(t, filepath.Join(bin, name), "echo '"+name+" (PostgreSQL) "+version+"'")
	}
	return bin
}

func TestPostgresProgramsComeFromOneInstallation(t *testing.T) {
	old, current, links := fakePostgres(t, "13.9"), fakePostgres(t, "18.1"), openTempDir(t)
	require.NoError(t, os.Symlink(filepath.Join(current, "postgres"), filepath.Join(links, "postgres")))
	writeScript(t, filepath.Join(links, "pg_dump"), "echo a wrapper")
	t.Setenv("EBB_POSTGRES_BIN", "")
	t.Setenv("PATH", old+":"+links)
	path, err := Program(t.Context(), "pg_dump", nil)
	require.NoError(t, err)
	require.Equal(t, filepath.Join(current, "pg_dump"), path)
	_, err = Program(t.Context(), "pgbench", nil)
	require.ErrorContains(t, err, "pgbench not found in "+current)

	chosen := fakePostgres(t, "14.0")
	t.Setenv("EBB_POSTGRES_BIN", chosen)
	path, err = Program(t.Context(), "initdb", nil)
	require.NoError(t, err)
	require.Equal(t, filepath.Join(chosen, "initdb"), path)

	t.Setenv("EBB_POSTGRES_BIN", old)
	_, err = Program(t.Context(), "initdb", nil)
	require.ErrorContains(t, err, "not PostgreSQL 14 or later")
}
