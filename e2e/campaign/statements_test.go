package campaign

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
)

// These faults strike one statement or transaction of any job.

// aims are words by which a cut knows its transaction. Each has a BEGIN, and some of the others come only once in a run.
var aims = []string{"BEGIN", "BEGIN", "DELETE FROM", "DELETE FROM", "DELETE FROM", "UPDATE ebb.segment", "INSERT INTO ebb.segment", "ebb.stretch",
	"ebb.rule_run", "ebb.run ", "ebb.undo", "ebb.held_range", "DROP TABLE", "RENAME TO", "CREATE TRIGGER", "ATTACH PARTITION",
	"ebb_moved", "redacted", "ebb.erasure", "ebb.event", "ebb.chain", "ebb.reshape", "ebb.request", "ebb.brake", "ebb.hold "}

// cutAtCommit leaves a cut that finds no transaction at once in wait for a later one.
func cutAtCommit(after bool) func(*trial, *rand.Rand, func()) {
	return func(tr *trial, random *rand.Rand, struck func()) {
		var made atomic.Bool
		words := pick(random, aims...)
		tr.database.arm(words, cut{after: after, made: func() {
			tr.note("cut a transaction with " + words)
			struck()
			made.Store(true)
		}})
		within(300*time.Millisecond, made.Load)
	}
}

// cancelStatement is a DBA, or a watchdog, who cancels whatever ebb is running. Most statements end before the signal arrives.
func cancelStatement(tr *trial, _ *rand.Rand, struck func()) {
	before := tr.database.errors.Counts()[pgerrcode.QueryCanceled]
	if tr.await(3*time.Second, func() bool {
		if tr.database.errors.Counts()[pgerrcode.QueryCanceled] > before {
			return true
		}
		tr.Exec(`SELECT pg_cancel_backend(pid) FROM (
			SELECT pid FROM pg_stat_activity WHERE application_name ~ '^(worker|ebb)' AND state = 'active' AND datname = current_database() ORDER BY random() LIMIT 1) running`)
		return false
	}) {
		struck()
	}
}

// Each transaction of each job that changes rows ends by updating its counts. This trigger counts those, and fails the one whose turn it is.
const raiseSQL = `
	CREATE TABLE trial.mishap (code text, turn bigint);
	CREATE SEQUENCE trial.turns;
	CREATE FUNCTION trial.raise() RETURNS trigger LANGUAGE plpgsql AS $$
	DECLARE
		mine bigint := nextval('trial.turns');
		due text := (SELECT code FROM trial.mishap WHERE turn = mine);
	BEGIN
		IF due IS NOT NULL THEN
			RAISE 'raised by the campaign' USING ERRCODE = due;
		END IF;
		RETURN NULL;
	END $$;
	CREATE TRIGGER raise AFTER UPDATE OF deleted ON ebb.rule_run EXECUTE FUNCTION trial.raise();`

// raise has the server end a transaction, after it has done its work, with an error that the trial cannot bring about otherwise.
func raise(code string) func(*trial, *rand.Rand, func()) {
	return func(tr *trial, _ *rand.Rand, struck func()) {
		before := tr.database.errors.Counts()[code]
		tr.Exec(`DELETE FROM trial.mishap; INSERT INTO trial.mishap VALUES ('` + code + `', (SELECT last_value + 2 FROM trial.turns))`)
		defer tr.Exec(`DELETE FROM trial.mishap`)
		if tr.await(2*time.Second, func() bool { return tr.database.errors.Counts()[code] > before }) {
			struck()
		}
	}
}

// blocker is a transaction of the application's that keeps its locks.
type blocker struct {
	pgx.Tx
	tr *trial
}

// block runs a statement that locks, and then calls meanwhile, unless it got no lock.
func (tr *trial) block(sql string, meanwhile func(blocker)) {
	ctx := context.Background()
	tx, err := tr.pool.Begin(ctx)
	if err != nil {
		return
	}
	defer func() { _ = tx.Rollback(ctx) }() // a crash may have ended it
	if _, err := tx.Exec(ctx, sql); err == nil {
		meanwhile(blocker{tx, tr})
	}
}

// waiter returns the process of ebb's that waits for the blocker, or 0. With a table, it must have locked rows of that.
func (b blocker) waiter(holding string) int64 {
	return b.tr.Int(`
		SELECT coalesce(min(pid), 0) FROM pg_stat_activity a
		WHERE wait_event_type = 'Lock' AND application_name ~ '^(worker|ebb)' AND $1 = ANY(pg_blocking_pids(pid)) AND ($2 = '' OR EXISTS (
			SELECT FROM pg_locks WHERE pid = a.pid AND granted AND relation = to_regclass($2) AND mode IN ('RowShareLock', 'RowExclusiveLock')))`,
		b.Conn().PgConn().PID(), holding)
}

// outlasts reports whether ebb came to wait for the blocker, and gave up.
func (b blocker) outlasts() bool {
	var before int
	timeouts := func() int { return b.tr.database.errors.Counts()[pgerrcode.LockNotAvailable] }
	return b.tr.await(1500*time.Millisecond, func() bool {
		before = timeouts()
		return b.waiter("") != 0
	}) && within(time.Second, func() bool { return timeouts() > before })
}

func lockTable(tr *trial, random *rand.Rand, struck func()) {
	if _, table, ok := tr.atWork(random); ok {
		tr.block(fmt.Sprintf(`LOCK %s IN %s MODE`, table, pick(random, "SHARE", "SHARE", "EXCLUSIVE", "ACCESS EXCLUSIVE")), func(b blocker) {
			if b.outlasts() {
				struck()
			}
		})
	}
}

// lockRows locks some of the rows that go next. A batch waits for them, or counts them as busy.
func lockRows(tr *trial, random *rand.Rand, struck func()) {
	f, _, ok := tr.atWork(random)
	if !ok {
		return
	}
	const busy = `SELECT coalesce(sum(kept_busy), 0)::bigint FROM ebb.rule_run WHERE rule = $1 AND status = 'running'`
	before := tr.Int(busy, f.root)
	tr.block(fmt.Sprintf(`SELECT FROM %s WHERE id %% 3 = 0 AND made < now() - interval '40 days' FOR UPDATE SKIP LOCKED`, f.root), func(b blocker) {
		if tr.await(1500*time.Millisecond, func() bool { return b.waiter("") != 0 || tr.Int(busy, f.root) > before }) {
			struck()
			time.Sleep(300 * time.Millisecond) // past ebb's lock_timeout
		}
	})
}

// deadlock locks a unit's tables in the opposite order to a batch.
func deadlock(tr *trial, random *rand.Rand, struck func()) {
	f, _, ok := tr.atWork(random, "orders", "jobs", "invoices", "tickets", "builds")
	if !ok {
		return
	}
	tr.block(`LOCK `+f.child+` IN EXCLUSIVE MODE`, func(b blocker) {
		if tr.await(1500*time.Millisecond, func() bool { return b.waiter(f.root) != 0 }) {
			if _, err := b.Exec(context.Background(), `LOCK `+f.root+` IN EXCLUSIVE MODE`); err == nil {
				struck()
			}
		}
	})
}
