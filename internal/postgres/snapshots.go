package postgres

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
)

// hasSnapshot is true of the other sessions that read this database. Autovacuum has no user, and reads no rows for anyone.
const hasSnapshot = `a.datname = current_database() AND a.backend_xmin IS NOT NULL AND a.usesysid IS NOT NULL AND a.pid <> pg_backend_pid()`

// RaiseIfAnySnapshot is PL/pgSQL that fails with a SQLSTATE if another session has a snapshot at that instant.
func RaiseIfAnySnapshot(code string) string {
	return `PERFORM pg_stat_clear_snapshot(); IF EXISTS (SELECT FROM pg_stat_activity a WHERE ` + hasSnapshot + `) THEN RAISE SQLSTATE ` + Literal(code) + `; END IF`
}

// A session whose transaction or oldest snapshot has changed has let go of the one it had.
const snapshotsSQL = `
	SELECT a.pid, concat_ws(' ', a.pid, l.virtualxid, a.backend_xmin) AS snapshot
	FROM pg_stat_activity a JOIN pg_locks l ON l.pid = a.pid AND l.locktype = 'virtualxid' AND l.virtualxid = l.virtualtransaction WHERE ` + hasSnapshot

// Waiting hears who holds a wait up, before each pause. Its error ends the wait.
type Waiting func(who string, waited time.Duration) error

// AwaitSnapshots returns once each snapshot that is open now on this server has closed.
func AwaitSnapshots(ctx context.Context, db Querier, waiting Waiting) error {
	var open []string
	if err := db.QueryRow(ctx, `SELECT ARRAY(SELECT snapshot FROM (`+snapshotsSQL+`) s)`).Scan(&open); err != nil || len(open) == 0 {
		return err
	}
	return await(ctx, waiting, func() (who string, err error) {
		err = db.QueryRow(ctx, `SELECT coalesce('process ' || min(pid), '') FROM (`+snapshotsSQL+`) s WHERE snapshot = ANY($1)`, open).Scan(&who)
		return who, err
	})
}

// HasStandby reports whether a standby is connected, or has a slot. Any role can see that.
func HasStandby(ctx context.Context, db Querier) (has bool, err error) {
	err = db.QueryRow(ctx, `
		SELECT EXISTS (SELECT FROM pg_stat_replication JOIN pg_stat_activity USING (pid) WHERE datid IS NULL)
			OR EXISTS (SELECT FROM pg_replication_slots WHERE slot_type = 'physical')`).Scan(&has)
	return has, err
}

// AwaitStandbys returns once no standby can bring a snapshot from before the call to what is committed after it.
//
// It deletes a row in a table of one column that nobody else uses, and vacuums until the row is gone. A standby's feedback keeps
// the row for as long as such a snapshot is open. A standby that gives none ends the snapshot before it replays the vacuum, as after any other.
func AwaitStandbys(ctx context.Context, pool *pgxpool.Pool, marker string, waiting Waiting) error {
	// A row that one transaction inserts and deletes conflicts with no snapshot.
	for _, sql := range []string{"INSERT INTO " + marker + " DEFAULT VALUES", "DELETE FROM " + marker} {
		if _, err := pool.Exec(ctx, sql); err != nil {
			return err
		}
	}
	return await(ctx, waiting, func() (string, error) {
		if err := Standalone(ctx, pool, LockRetryLimit, "VACUUM (TRUNCATE false) "+marker); err != nil {
			return "", err
		}
		var gone bool
		if err := pool.QueryRow(ctx, `SELECT relpages > 0 AND relallvisible = relpages FROM pg_class WHERE oid = $1::text::regclass`, marker).Scan(&gone); err != nil || gone {
			return "", err
		}
		// A writer in any of the server's databases keeps the row too, which alone is no reason to wait.
		if has, err := HasStandby(ctx, pool); !has {
			return "", err
		}
		return "a standby or a replication slot", nil
	})
}

// await asks who is in the way, until nobody is.
func await(ctx context.Context, waiting Waiting, look func() (who string, err error)) error {
	for start, pause := time.Now(), time.Millisecond; ; pause = min(2*pause, time.Second/2) {
		who, err := look()
		if err != nil || who == "" {
			return err
		}
		if err := waiting(who, time.Since(start)); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
	}
}
