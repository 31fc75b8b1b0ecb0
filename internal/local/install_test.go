package local

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"testing"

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

func TestOnlyThePinnedBuildIsInstalled(t *testing.T) {
	fakeConda(t, `[ "$9" = tools=1.2=b_0 ] && `+installTool)
	good := fmt.Sprintf("%x", sha256.Sum256([]byte("whole\n")))
	for want, pins := range map[string]map[string]pin{
		"":                {platform: {"=1.2=b_0", good}},
		"but ebb expects": {platform: {"=1.2=b_0", "00"}},
		"no checksum by which to install it on " + platform + ": get the tool": {"other/other": {"=1.2=b_0", good}},
	} {
		tool, cache := software{program: "tool", conda: "tools", pins: pins, remedy: "get the tool"}, t.TempDir()
		path, err := tool.install(t.Context(), cache, nil)
		if want == "" {
			require.NoError(t, err)
			require.FileExists(t, path)
			continue
		}
		require.ErrorContains(t, err, want)
		require.NoFileExists(t, filepath.Join(cache, "tools/bin/tool"))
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
