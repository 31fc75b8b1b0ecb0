package restore

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/dbschema"
	"github.com/ebb/ebb/internal/archive/search"
	"github.com/ebb/ebb/internal/engine/attempt"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/testkit/archivetest"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func TestRestoreInsertsOnlyWhatIsMissing(t *testing.T) {
	t.Parallel()
	ctx, db, p := t.Context(), pgtest.New(t), archivetest.Policy(t)
	require.NoError(t, dbschema.Ledger.Migrate(ctx, db.Pool))
	db.Exec(`CREATE TABLE orders (id bigint PRIMARY KEY, note text, at timestamptz DEFAULT now())`)
	db.Exec(`INSERT INTO orders VALUES (1, 'same'), (2, 'live')`)
	archivetest.Write(t, p, 1, map[int64]string{1: "same", 2: "archived", 3: "gone"})
	request := Request{Query: search.Query{Rule: "orders"}, Archive: p.Archive.URL}
	const notes = `SELECT note FROM orders ORDER BY id`

	outcome, err := new(Rehearsal).DryRun(ctx, db.Pool, p, request)
	require.NoError(t, err)
	require.Equal(t, []int64{1, 1, 1}, []int64{outcome.Present, outcome.Conflicts, outcome.Restored})
	require.Equal(t, []string{"same", "live"}, db.Texts(notes))

	book := ledger.New(db.Pool)
	asked, err := json.Marshal(request)
	require.NoError(t, err)
	entry, _, err := book.RestoreBook.BeginRestore(ctx, asked, "test")
	require.NoError(t, err)
	for range 2 {
		require.NoError(t, Kind.Do(ctx, attempt.Job{Pool: db.Pool, Policy: p, Token: entry.Token}))
		require.Equal(t, []string{"same", "live", "gone"}, db.Texts(notes))
	}
}
