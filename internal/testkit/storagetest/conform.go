// Package storagetest has the tests that every kind of store must pass.
package storagetest

import (
	"io"
	"io/fs"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/archive/storage"
)

// RequireMissingBucket checks that a bucket which does not exist is not taken for a lost or a removed file.
func RequireMissingBucket(t *testing.T, url string) {
	store, err := storage.Open(t.Context(), url)
	require.NoError(t, err)
	_, fetchErr := store.Fetch(t.Context(), "key")
	for _, err := range []error{fetchErr, store.Remove(t.Context(), "key")} {
		require.ErrorContains(t, err, "does not exist: create it")
		require.False(t, storage.IsAbsent(err))
	}
}

// Conform is what every kind of store must do. The URL names an empty one.
func Conform(t *testing.T, url string) {
	ctx := t.Context()
	store, err := storage.Open(ctx, url)
	require.NoError(t, err)
	require.Equal(t, url, store.URL())
	requireKeys := func(t *testing.T, folder string, want ...string) {
		keys, err := store.List(ctx, folder)
		require.NoError(t, err)
		require.ElementsMatch(t, want, keys)
	}
	requireKeys(t, "")

	t.Run("a missing file", func(t *testing.T) {
		_, err := store.Fetch(ctx, "no/file")
		require.ErrorIs(t, err, fs.ErrNotExist)
		_, _, err = store.Open(ctx, "no/file")
		require.ErrorIs(t, err, fs.ErrNotExist)
		require.NoError(t, store.Remove(ctx, "no/file"))
	})
	t.Run("put replaces the whole file, wherever its reader stands", func(t *testing.T) {
		const key = "public.Größe%2F/a file"
		for _, text := range []string{"the first and longest", "second", ""} {
			content := strings.NewReader(text)
			_, err := content.Seek(0, io.SeekEnd)
			require.NoError(t, err)
			require.NoError(t, store.Put(ctx, key, content))
			stored, err := storage.FetchAll(ctx, store, key)
			require.NoError(t, err)
			require.Equal(t, text, string(stored))
		}
		requireKeys(t, "", key)
		require.NoError(t, store.Remove(ctx, key))
		requireKeys(t, "")
	})
	t.Run("a folder is not a prefix of names", func(t *testing.T) {
		for _, key := range []string{"a/1", "a/deep/2", "ab/3"} {
			require.NoError(t, store.Put(ctx, key, strings.NewReader(key)))
		}
		requireKeys(t, "a", "a/1", "a/deep/2")
		requireKeys(t, "none")
	})
	t.Run("a removal spares names that start alike", func(t *testing.T) {
		for _, key := range []string{"b/1", "b/10", "b/1.json"} {
			require.NoError(t, store.Put(ctx, key, strings.NewReader(key)))
		}
		require.NoError(t, store.Remove(ctx, "b/1"))
		requireKeys(t, "b", "b/10", "b/1.json")
	})
	t.Run("ranges", func(t *testing.T) {
		require.NoError(t, store.Put(ctx, "digits", strings.NewReader("0123456789")))
		file, size, err := store.Open(ctx, "digits")
		require.NoError(t, err)
		defer file.Close()
		require.EqualValues(t, 10, size)
		for offset, want := range map[int64]string{3: "3456", 8: "89", 10: ""} {
			part := make([]byte, 4)
			n, err := file.ReadAt(part, offset)
			require.Equal(t, want, string(part[:n]))
			if n < len(part) {
				require.ErrorIs(t, err, io.EOF)
			} else {
				require.NoError(t, err)
			}
		}
	})
}
