package archive

import (
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

func TestEachCopyProvesOneRemoval(t *testing.T) {
	first, second, third := version{plan.RowID{Leaf: 1, Place: 1}, 7}, version{plan.RowID{Leaf: 1, Place: 2}, 7}, version{plan.RowID{Leaf: 2, Place: 1}, 1 << 31}
	packed, err := (&originals{Rows: []versions{{first, second, third}, nil}}).encode()
	require.NoError(t, err)
	o, err := decodeOriginals(packed)
	require.NoError(t, err)
	require.Equal(t, versions{first, second, third}, o.Rows[0])
	require.Empty(t, o.Rows[1])

	c := newCopies(o.Rows[0], nil)
	require.False(t, c.match(version{first.RowID, 8}))
	require.False(t, c.match(version{third.RowID, 7}))
	require.True(t, c.match(first))
	c.commit()

	require.True(t, c.match(third))
	require.True(t, c.match(second))
	require.False(t, c.match(third))
	c.rollback()
	require.Equal(t, int64(1), c.removed.Count())

	// A later attempt knows only the bitmap.
	for _, attempt := range []*copies{newCopies(o.Rows[0], c.removed), c} {
		require.False(t, attempt.match(first))
		require.True(t, attempt.match(third))
		require.True(t, attempt.match(second))
		require.Equal(t, int64(3), attempt.removed.Count())
	}
}

// A row that was frozen four billion transactions ago has the xmin of one that is running, or about to begin.
func TestABasisEndsWhenAnXminIsHandedOutAgain(t *testing.T) {
	t.Parallel()
	db, ctx := pgtest.New(t), t.Context()
	db.Exec(`CREATE TABLE t (id int)`)
	const newID = `SELECT pg_current_xact_id()::text::bigint`
	running := db.Begin()
	var runningID int64
	require.NoError(t, running.QueryRow(ctx, newID).Scan(&runningID))
	ended, leaf := db.Int(newID), uint32(db.Int(`SELECT 't'::regclass::oid::bigint`))
	soon := ended + 2000

	bases := map[int64]basis{}
	for _, xmin := range []int64{runningID, ended, soon} {
		require.NoError(t, postgres.Read(ctx, db.Pool, postgres.NoTimeout, func(tx pgx.Tx) (err error) {
			bases[xmin], err = takeBasis(ctx, tx, []versions{{{plan.RowID{Leaf: leaf}, uint32(xmin)}}})
			return err
		}))
	}
	check := func(xmin int64) error {
		return postgres.Read(ctx, db.Pool, postgres.NoTimeout, func(tx pgx.Tx) error { return bases[xmin].check(ctx, tx) })
	}
	require.NoError(t, running.Commit(ctx))
	require.ErrorIs(t, check(runningID), errStale, "a second row with that xmin may have been written")
	db.Exec(`DO $$ BEGIN FOR n IN 1..2001 LOOP PERFORM pg_current_xact_id(); COMMIT; END LOOP; END $$`)
	require.ErrorIs(t, check(soon), errStale, "a second row with that xmin may have been written")
	require.NoError(t, check(ended))
}
