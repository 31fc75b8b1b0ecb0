package stagecommand

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/cli/app"
	"github.com/ebb/ebb/internal/stores/stage/queue"
)

func TestAFolderGivesItsIDocFilesInOrder(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"b.XML", "a.gz", ".hidden.xml", "notes.txt"} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), nil, 0o600))
	}
	var said strings.Builder
	files, err := commands{&app.App{Stderr: &said}}.filesToLoad([]string{dir, "-"})
	require.NoError(t, err)
	require.Equal(t, []string{filepath.Join(dir, "a.gz"), filepath.Join(dir, "b.XML"), "-"}, files)
	require.Contains(t, said.String(), "skipped 2 of its files")
}

func TestActionLine(t *testing.T) {
	action := queue.Action{ID: 7, Kind: queue.Publish, Target: "shop", State: queue.Running, Count: 1200, Error: "a\nb"}
	require.Equal(t, `action 7, publish to shop: RUNNING, 1,200 items: a\nb`, actionLine(action))
}
