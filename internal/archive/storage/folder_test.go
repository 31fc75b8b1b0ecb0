package storage

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// watchSyncs calls see in place of each sync. Its test cannot be parallel.
func watchSyncs(t *testing.T, see func(name string) error) {
	original := syncFile
	t.Cleanup(func() { syncFile = original })
	syncFile = func(file *os.File) error { return see(file.Name()) }
}

func TestFolderSyncsAFileAndThenEachFolderAboveIt(t *testing.T) {
	above := t.TempDir()
	root := filepath.Join(above, "archive")
	target := filepath.Join(root, "table", "day", "file")
	var before, after []string
	watchSyncs(t, func(name string) error {
		if _, err := os.Stat(target); err == nil {
			after = append(after, name)
			return nil
		}
		content, err := os.ReadFile(name)
		before = append(before, string(content))
		return err
	})

	require.NoError(t, folder(root).Put(t.Context(), "table/day/file", strings.NewReader("rows")))
	require.Equal(t, []string{"rows"}, before, "the whole file is synced before it gets its name")
	require.Subset(t, after, []string{filepath.Join(root, "table", "day"), filepath.Join(root, "table"), root, above})
}

func TestFolderReportsAFailedSync(t *testing.T) {
	for failing := range 3 {
		root, calls := t.TempDir(), 0
		watchSyncs(t, func(string) error {
			calls++
			if calls > failing {
				return syscall.ENOSPC
			}
			return nil
		})
		require.ErrorIs(t, folder(root).Put(t.Context(), "table/file", strings.NewReader("rows")), syscall.ENOSPC)
		parts, err := os.ReadDir(filepath.Join(root, partsFolder))
		require.NoError(t, err)
		require.Empty(t, parts)
	}
}

func TestFolderRefusesAKeyThatLeavesIt(t *testing.T) {
	above := t.TempDir()
	outside := filepath.Join(above, "outside")
	require.NoError(t, os.WriteFile(outside, []byte("theirs"), 0o600))
	store := folder(filepath.Join(above, "archive"))
	for _, key := range []string{"../outside", "table/../../outside", outside} {
		require.ErrorContains(t, store.Put(t.Context(), key, strings.NewReader("ours")), "leaves the archive")
		require.ErrorContains(t, store.Remove(t.Context(), key), "leaves the archive")
		_, err := store.Fetch(t.Context(), key)
		require.ErrorContains(t, err, "leaves the archive")
	}
	content, err := os.ReadFile(outside)
	require.NoError(t, err)
	require.Equal(t, "theirs", string(content))
}
