package upkeep

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/dbschema"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/ops/holds"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/testkit/archivetest"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func TestHoldsKeepTheirRowsAndExpiryTakesTheOtherSegments(t *testing.T) {
	ctx, db, p := t.Context(), pgtest.New(t), archivetest.Policy(t)
	db.Exec("CREATE TABLE orders (id bigint PRIMARY KEY, note text)")
	require.NoError(t, dbschema.Ledger.Migrate(ctx, db.Pool))
	kept := archivetest.Write(t, p, 1, map[int64]string{1: "", 2: "disputed", 3: ""})
	free := archivetest.Write(t, p, 2, map[int64]string{4: ""})
	keeper, err := NewKeeper(ctx, db.Pool, p)
	require.NoError(t, err)
	done, err := keeper.Reindex(ctx, false)
	require.NoError(t, err)
	require.Equal(t, 2, done.Adopted)
	place := func(name, where string) Holds {
		hold, err := holds.Check(ctx, db.Pool, ledger.Hold{Name: name, Table: "orders", Where: where})
		require.NoError(t, err)
		require.NoError(t, hold.Place(ctx, db.Pool, nil, func(string) {}))
		inForce, err := ReadHolds(ctx, keeper.Reader, db.Pool, p, time.Time{})
		require.NoError(t, err)
		return inForce
	}

	held, err := place("dispute", "note = 'disputed'").In(ctx, kept)
	require.NoError(t, err)
	require.Len(t, held, 1)
	require.Equal(t, []int{1}, slices.Collect(held[0].Rows[0].All()))

	expiry, err := keeper.Expire(ctx, Terms{AsOf: time.Now(), Rules: []string{"orders"}, Keep: &policy.Period{Days: 1}})
	require.NoError(t, err)
	require.Equal(t, map[string]int{"dispute": 1}, expiry.Held)
	require.FileExists(t, filepath.Join(p.Archive.URL, kept.Tables[0].Path))
	_, err = os.Stat(filepath.Join(p.Archive.URL, free.Tables[0].Path))
	require.ErrorIs(t, err, os.ErrNotExist)

	held, err = place("related", "id IN (SELECT id FROM orders)").In(ctx, kept)
	require.NoError(t, err)
	require.Contains(t, held[1].Doubt, "reads other rows")
	require.EqualValues(t, 3, held[1].Rows[0].Count())
}
