package erase_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/testkit/archivetest"
	"github.com/ebb/ebb/internal/testkit/ebbtest"
)

// The ledger has the backup's segment as replaced, by a copy that was lost with the archive.
func TestArchiveFromBeforeAnErasureKeepsEveryoneElse(t *testing.T) {
	t.Parallel()
	for command, status := range map[string]int{"archive reindex": 1, "archive reindex --start-afresh": 0, "archive reindex --take-over": 0} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			p := ebbtest.New(t, `CREATE TABLE posts AS SELECT n AS author, timestamptz '2020-01-01Z' AS at FROM generate_series(7, 9) n`, `
archive: {url: archive}
rules: [{name: posts, table: posts, age: at, keep: 1d, action: archive}]
subjects: {writer: [{table: posts, by: author, erase: delete}]}`)
			p.Setenv("EBB_KEY", key)
			p.Run(0)
			require.NoError(t, os.CopyFS(p.Path("backup"), os.DirFS(p.Path("archive"))))
			p.Ebb(0, "erase", "writer", "7", "--with-worker")
			require.NoError(t, os.RemoveAll(p.Path("archive")))
			require.NoError(t, os.Rename(p.Path("backup"), p.Path("archive")))

			p.Run(1)
			require.Equal(t, []string{"7", "8", "9"}, p.Archived("public.posts", "author"))

			p.Ebb(status, strings.Fields(command)...)
			p.Run(0)
			require.Equal(t, []string{"8", "9"}, p.Archived("public.posts", "author"))
			p.Ebb(0, "archive", "verify")
		})
	}
}

func TestATakeOverErasesFromFilesThatCameBackWithTheDatabase(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	p := newShop(t, dir)
	p.Run(0)
	older, files := dump(t, p), t.TempDir()
	require.NoError(t, os.CopyFS(files, os.DirFS(dir)))
	p.Ebb(0, eraseArgs()...)
	require.NoError(t, os.CopyFS(filepath.Join(files, "_erasures"), os.DirFS(filepath.Join(dir, "_erasures"))))
	require.NoError(t, os.RemoveAll(dir))
	require.NoError(t, os.Rename(files, dir))

	p, printed := comeBack(t, older, dir)
	require.NotContains(t, strings.Join(markedFiles(t, dir), " "), "public.orders", "the backup's files have escaped the erasure")
	requireNoMarker(t, p, dir, printed)
}

func TestTakeOversKeepAStrangerWhoWasArchivedUnderAnErasedID(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	policy := fmt.Sprintf(`
archive: {url: '%s'}
rules: [{name: posts, table: posts, age: at, keep: 1d, action: archive}]
subjects: {writer: [{table: posts, by: author, erase: delete}, {table: writers, by: id, erase: delete}]}`, dir)
	p := ebbtest.New(t, `CREATE TABLE posts (body text PRIMARY KEY, author int, at timestamptz DEFAULT '2020-01-01Z'); INSERT INTO posts VALUES ('erased', 7), ('other', 8);
		CREATE TABLE writers (id int PRIMARY KEY, email text UNIQUE); INSERT INTO writers VALUES (7, 'ann@x.test')`, policy)
	p.Setenv("EBB_KEY", key)
	p.Ebb(0, "migrate")
	older := dump(t, p)
	p.Ebb(0, "erase", "writer", "7", "--with-worker")
	p.Exec(`INSERT INTO posts VALUES ('stranger', 7)`)
	p.Run(0)
	for range 2 {
		p = load(t, older, policy)
		p.Setenv("EBB_KEY", key)
		p.Ebb(0, "archive", "reindex", "--take-over")
		p.Run(0)
		files := strings.Join(archivetest.Rows(t, dir, "public.posts", "body"), " ")
		require.Contains(t, files, "stranger", "a stranger's only copy is gone")
		require.NotContains(t, files, "erased")
		require.Equal(t, 1, strings.Count(files, "other"), "a take-over has left a second copy")
		require.Contains(t, p.Ebb(0, "erasures", "review").Stdout, "writer")
		p.Ebb(0, "erasures", "dismiss", "writer", "7")
		require.Contains(t, p.Ebb(0, "run", "--with-worker").Stdout, "erasure 1 is finished")
	}
}

func TestFindRefusesWhileOnlyTheArchiveHasAnErasure(t *testing.T) {
	p := newAccounts(t)
	p.Setenv("EBB_KEY", key)
	require.Contains(t, p.Ebb(0, "erasures", "--find", "user", "MARKER-1").Stdout, "no request")
	p.Ebb(0, "erase", "user", "MARKER-1", "--with-worker")
	for _, loss := range []string{"DELETE FROM ebb.erasure", "DROP SCHEMA ebb CASCADE"} {
		p.Exec(loss)
		require.Contains(t, p.Ebb(2, "erasures", "--find", "user", "MARKER-1").Stderr, "reindex --take-over")
		p.Ebb(0, "archive", "reindex", "--take-over")
		require.NotContains(t, p.Ebb(0, "erasures", "--find", "user", "MARKER-1").Stdout, "no request")
	}
}
