package upkeep

import (
	"context"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/dbschema"
	"github.com/ebb/ebb/internal/archive"
	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/archive/storage"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/testkit/archivetest"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

// interrupted lets something happen before the whole archive is first listed.
type interrupted struct {
	storage.Store
	meanwhile func()
}

func (s interrupted) List(ctx context.Context, folder string) ([]string, error) {
	if folder == "" {
		s.meanwhile()
	}
	return s.Store.List(ctx, folder)
}

func TestATakeOverSparesASegmentThatARunFinishesMeanwhile(t *testing.T) {
	ctx, db, p := t.Context(), pgtest.New(t), archivetest.Policy(t)
	db.Exec("CREATE TABLE orders (id bigint PRIMARY KEY, note text)")
	require.NoError(t, dbschema.Ledger.Migrate(ctx, db.Pool))
	finished, abandoned := archivetest.Write(t, p, 1, map[int64]string{1: ""}), archivetest.Write(t, p, 2, map[int64]string{2: ""})
	keeper, err := NewKeeper(ctx, db.Pool, p)
	require.NoError(t, err)
	_, err = keeper.Reindex(ctx, false)
	require.NoError(t, err)

	// Both are in mid-upload: a manifest is stored last.
	db.Exec(`UPDATE ebb.segment SET state = 'writing'`)
	for _, m := range []*format.Manifest{finished, abandoned} {
		require.NoError(t, os.Remove(filepath.Join(p.Archive.URL, format.ManifestKey(m.Rule, m.Segment))))
	}
	store := keeper.Writer.Store
	slow := interrupted{store, sync.OnceFunc(func() {
		require.NoError(t, format.PutManifest(ctx, store, finished))
		db.Exec(`UPDATE ebb.segment SET state = 'sealed' WHERE name = $1`, finished.Segment)
	})}
	_, err = keeperOf(archive.NewWriter(slow, p, keeper.book), db.Pool, p).Reindex(ctx, true)
	require.NoError(t, err)
	require.FileExists(t, filepath.Join(p.Archive.URL, finished.Tables[0].Path))
	require.NoFileExists(t, filepath.Join(p.Archive.URL, abandoned.Tables[0].Path))

	require.NoError(t, keeper.book.Inventory.ForgetUnwritten(ctx, []string{finished.Segment}))
	stale := ledger.Segment{Name: finished.Segment, State: ledger.SegmentClosed, Files: finished.Keys()}
	require.ErrorIs(t, keeper.book.Inventory.AdoptSegment(ctx, stale), ledger.ErrSegmentMoved)
	require.Equal(t, []string{"sealed", "discarded"}, db.Texts(`SELECT state FROM ebb.segment ORDER BY name`))
}

func TestATakeOverKeepsTheCopyOfALargeObjectThatHasOtherContents(t *testing.T) {
	t.Parallel()
	s := archivetest.New(t, `CREATE TABLE docs (id int PRIMARY KEY, body oid, at timestamptz DEFAULT '2020-01-01Z');
		INSERT INTO docs SELECT n, lo_from_bytea(0, 'new') FROM generate_series(1, 3) n; CREATE TABLE backup AS TABLE docs`, archivetest.RulesFor("docs"))
	s.Run()
	s.Exec(`INSERT INTO docs TABLE backup; DELETE FROM ebb.segment;
		SELECT lo_put(body, 0, 'old') FROM docs WHERE id = 1; SELECT lo_unlink(body) FROM docs WHERE id = 2`)
	keeper, err := NewKeeper(t.Context(), s.Pool, s.Policy)
	require.NoError(t, err)
	require.NoError(t, keeper.book.BeginTakeOver(t.Context(), keeper.Writer.Store.URL(), false))
	_, err = keeper.Reindex(t.Context(), true)
	require.NoError(t, err)
	require.Equal(t, []string{"1", "2"}, s.Archived("public.docs", "id"), "the only copy of a large object is gone")
}
