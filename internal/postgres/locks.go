package postgres

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

// exclusiveWait is the longest that the application queues behind a request for exclusive locks.
const exclusiveWait = 100 * time.Millisecond

func lockTimeout() error {
	return &pgconn.PgError{Severity: "ERROR", Code: pgerrcode.LockNotAvailable, Message: "canceling statement due to lock timeout"}
}

// Autovacuum only gives way to someone who has waited for deadlock_timeout.
const waitForVacuum = `SELECT set_config('lock_timeout', (2000 * extract(epoch FROM current_setting('deadlock_timeout')::interval))::int::text, true)`

// WaitForVacuum lets the transaction's later statements wait until autovacuum gives way. They must
// need no lock that the application would queue behind.
func WaitForVacuum(ctx context.Context, tx pgx.Tx) error {
	_, err := tx.Exec(ctx, waitForVacuum)
	return err
}

// KeepVacuumOut keeps autovacuum and DDL off the tables until the transaction ends, and lets the application in.
func KeepVacuumOut(ctx context.Context, tx pgx.Tx, tables ...string) error {
	return LockTables(ctx, tx, "SHARE UPDATE EXCLUSIVE", tables...)
}

// LockTables takes a lock that stops the application on all of the tables, or gives up soon with a lock timeout.
func LockTables(ctx context.Context, tx pgx.Tx, mode string, tables ...string) error {
	list := "ONLY " + strings.Join(tables, ", ONLY ")
	return LockBriefly(ctx, tx, []string{list}, []string{fmt.Sprintf("LOCK TABLE %s IN %s MODE", list, mode)})
}

// LockBriefly outwaits autovacuum on some tables, and then runs statements that take locks, within one short wait for all.
func LockBriefly(ctx context.Context, tx pgx.Tx, vacuumed, locks []string) error {
	var lockLimit, statementLimit string
	err := tx.QueryRow(ctx, `SELECT current_setting('lock_timeout'), current_setting('statement_timeout')`).Scan(&lockLimit, &statementLimit)
	if err != nil {
		return err
	}
	lock := locks[0]
	if len(locks) > 1 {
		lock = Block(locks...)
	}
	// The first lock may outwait autovacuum, since no reader or writer queues behind it.
	_, err = tx.Exec(ctx, waitForVacuum+fmt.Sprintf(`;
		LOCK TABLE %[1]s IN SHARE UPDATE EXCLUSIVE MODE;
		SET LOCAL lock_timeout = %[3]s;
		SET LOCAL statement_timeout = %[5]d;
		%[2]s;
		SET LOCAL statement_timeout = %[4]s`,
		strings.Join(vacuumed, ", "), lock, Literal(lockLimit), Literal(statementLimit), exclusiveWait.Milliseconds()))
	if IsStatementTimeout(err) && ctx.Err() == nil {
		return lockTimeout()
	}
	return err
}

// Standalone runs a statement that cannot be part of a transaction, and so cannot have a local
// lock_timeout. A second connection cancels it, with a lock timeout, once it has waited briefly
// for a lock that writers queue behind, or for lockWait for any other. The role's own
// timeouts do not apply.
func Standalone(ctx context.Context, pool *pgxpool.Pool, lockWait time.Duration, sql string) error {
	conn, err := pool.Acquire(ctx)
	if err != nil {
		return err
	}
	defer conn.Release()
	mark := "/* ebb " + rand.Text() + " */ "
	var cancelled atomic.Bool
	done, watched := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(watched)
		for !cancelled.Load() {
			select {
			case <-done:
				return
			case <-time.After(exclusiveWait / 2):
			}
			var stuck bool
			// On an error the statement goes on, and the next look decides.
			_ = pool.QueryRow(ctx, `
				SELECT EXISTS (SELECT FROM pg_locks WHERE NOT granted AND pid = (
						SELECT pid FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND starts_with(query, $1) LIMIT 1)
					AND waitstart < clock_timestamp() - CASE WHEN locktype = 'relation' AND mode <> 'ShareUpdateExclusiveLock'
						THEN $2::interval ELSE $3::interval END)`, mark, exclusiveWait, lockWait).Scan(&stuck)
			if stuck {
				cancelled.Store(conn.Conn().PgConn().CancelRequest(ctx) == nil)
			}
		}
	}()
	err = execWithoutTimeouts(ctx, conn.Conn(), mark+sql)
	close(done)
	<-watched
	if !cancelled.Load() {
		return err
	}
	_ = conn.Conn().Close(ctx) // a late cancellation must not hit the connection's next statement
	if IsStatementTimeout(err) {
		return lockTimeout()
	}
	return err
}
