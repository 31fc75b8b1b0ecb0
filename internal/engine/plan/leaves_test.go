package plan

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/testkit/pgtest"
	"github.com/ebb/ebb/job"
)

func TestManyPartitionsAreCountedWithFewLocks(t *testing.T) {
	t.Parallel()
	db := pgtest.New(t)
	db.Exec(`
		CREATE TABLE events (id int, at timestamptz) PARTITION BY RANGE (at);
		CREATE TABLE others PARTITION OF events DEFAULT;
		DO $$ BEGIN FOR n IN 1..250 LOOP
			EXECUTE format('CREATE TABLE events_%s PARTITION OF events FOR VALUES FROM (%L) TO (%L)', n, date '2025-08-01' + n, date '2025-08-02' + n);
		END LOOP; END $$;
		INSERT INTO events SELECT n, date '2025-08-01' + n + time '12:00' FROM generate_series(1, 250) n UNION ALL SELECT 0, NULL`)
	rule := build(t, db, " [{name: a, table: events, age: at, keep: 1d, action: delete, unless: id = 7, partitions: drop}]")[0]
	due := db.Int("SELECT count(*) FROM events WHERE at < $1 AND id <> 7", rule.Cutoff)

	tx := db.Begin()
	preview := Preview{Tables: make([]TableDue, 1)}
	require.NoError(t, rule.preview(t.Context(), tx, false, &preview))
	require.Equal(t, due, preview.Tables[0].Due)
	require.Equal(t, job.Kept{Unless: 1, NoAge: 1}, preview.Kept)
	require.Equal(t, "2025-08-02", preview.OldestDue.Format(time.DateOnly))
	for limit, want := range map[int64]bool{due - 1: true, due: false} {
		more, err := rule.Under(nil).MoreDueThan(t.Context(), tx, limit)
		require.NoError(t, err)
		require.Equal(t, want, more)
	}
	require.Less(t, db.Int("SELECT count(*) FROM pg_locks WHERE pid = $1", tx.Conn().PgConn().PID()), int64(leavesAtOnce))

	backlog, err := rule.Backlog(t.Context(), db.Pool)
	require.NoError(t, err)
	require.Equal(t, due, backlog.Units)
}

func TestTooManyHoldsAreRefused(t *testing.T) {
	t.Parallel()
	db := pgtest.New(t)
	db.Exec(`CREATE TABLE events (id int, at timestamptz)`)
	rule := build(t, db, " [{name: a, table: events, age: at, keep: 1d, action: delete}]")[0]
	rule.checkLimits(slices.Repeat(holdOn(rule.Table(), "true"), maxHolds))
	require.NoError(t, rule.Check())
	rule.checkLimits(slices.Repeat(holdOn(rule.Table(), "true"), maxHolds+1))
	require.ErrorContains(t, rule.Check(), "more than 5000 holds")
}
