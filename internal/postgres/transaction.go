package postgres

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// CatalogTimeout bounds each statement that only reads the catalog.
const CatalogTimeout = 30 * time.Second

// NoTimeout lets a statement run until its context ends.
const NoTimeout time.Duration = 0

// settings are local to the transaction, so neither a role's defaults nor a pooler can change them.
//
// A lock wait ends well before deadlock_timeout, or the application would be the deadlock's victim.
// The idle and TCP timeouts free the locks of a worker that froze. The formats fix how policy SQL
// reads times and how the archive spells values. A sweep needs blocks in order and from one process.
// With less work_mem, a policy's IN (SELECT …) is soon searched row by row instead of hashed.
// A commit is on disk before ebb acts on it. PostgreSQL 17 is the first to know transaction_timeout.
// The ledger's schema leaves the search path, where a role named ebb would find it ahead of the user's tables.
const settings = `
SELECT set_config('row_security', 'off', true),
	set_config('statement_timeout', '%d', true),
	set_config('idle_in_transaction_session_timeout', '%d', true),
	set_config('tcp_user_timeout', '20000', true),
	set_config('TimeZone', 'UTC', true),
	set_config('DateStyle', 'ISO, MDY', true),
	set_config('IntervalStyle', 'postgres', true),
	set_config('extra_float_digits', '3', true),
	set_config('bytea_output', 'hex', true),
	set_config('lc_monetary', 'C', true),
	set_config('xmloption', 'content', true),
	set_config('array_nulls', 'on', true),
	set_config('standard_conforming_strings', 'on', true),
	set_config('jit', 'off', true),
	set_config('synchronize_seqscans', 'off', true),
	set_config('max_parallel_workers_per_gather', '0', true),
	set_config('lock_timeout',
	greatest(1, least(250, extract(epoch FROM current_setting('deadlock_timeout')::interval) * 250))::int::text, true),
	CASE WHEN current_setting('synchronous_commit') = 'off' THEN set_config('synchronous_commit', 'local', true) END,
	CASE WHEN current_setting('transaction_timeout', true) <> '0' THEN set_config('transaction_timeout', '0', true) END,
	set_config('work_mem', greatest(32768, pg_size_bytes(current_setting('work_mem')) / 1024)::text, true),
	set_config('search_path', array_to_string(ARRAY(
		SELECT quote_ident(name) FROM unnest(current_schemas(false)) AS name WHERE name <> 'ebb'), ', '), true)`

const (
	writerIdleTimeout = 10 * time.Second
	// A reader holds no row locks, and may pause to compress what it read.
	readerIdleTimeout = time.Minute
)

func settingsFor(timeout, idle time.Duration) string {
	return fmt.Sprintf(settings, timeout.Milliseconds(), idle.Milliseconds())
}

// Write runs work in a READ COMMITTED transaction, and commits unless work fails.
func Write(ctx context.Context, pool *pgxpool.Pool, timeout time.Duration, work func(pgx.Tx) error) error {
	return transact(ctx, pool, "READ COMMITTED", timeout, writerIdleTimeout, work)
}

// Read runs work in one read-only snapshot.
func Read(ctx context.Context, pool *pgxpool.Pool, timeout time.Duration, work func(pgx.Tx) error) error {
	return transact(ctx, pool, "REPEATABLE READ READ ONLY", timeout, readerIdleTimeout, work)
}

// beginner is a pool or a connection.
type beginner interface {
	BeginTx(context.Context, pgx.TxOptions) (pgx.Tx, error)
}

func transact(ctx context.Context, db beginner, isolation string, timeout, idle time.Duration, work func(pgx.Tx) error) error {
	begin := "BEGIN ISOLATION LEVEL " + isolation + ";" + settingsFor(timeout, idle) + TenantOf(ctx).afterSettings()
	return pgx.BeginTxFunc(ctx, db, pgx.TxOptions{BeginQuery: begin}, work)
}

// LockRetryLimit is how long a caller keeps trying for a lock before it gives up and says so.
// Only tests change it, before any work begins.
var LockRetryLimit = 30 * time.Second

// RetryOnLockTimeout repeats try while it runs into lock timeouts, and pauses in between so that whoever
// queued behind the attempt gets through. It returns the last timeout once LockRetryLimit has passed.
func RetryOnLockTimeout(ctx context.Context, try func() error) error {
	return RetryOnLockTimeoutFor(ctx, LockRetryLimit, try)
}

// RetryOnLockTimeoutFor is RetryOnLockTimeout with another limit.
func RetryOnLockTimeoutFor(ctx context.Context, limit time.Duration, try func() error) error {
	return retry(ctx, limit, IsLockTimeout, try)
}

func retry(ctx context.Context, limit time.Duration, passes func(error) bool, try func() error) error {
	deadline := time.Now().Add(limit)
	for pause := 50 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		err := try()
		if !passes(err) || time.Now().After(deadline) {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
	}
}

// ReadWithRetries is Read for a count that takes as long as its table is large.
func ReadWithRetries(ctx context.Context, pool *pgxpool.Pool, work func(pgx.Tx) error) error {
	return RetryOnLockTimeout(ctx, func() error { return Read(ctx, pool, NoTimeout, work) })
}

var errRehearsed = errors.New("the rehearsal is over")

// WriteAndRollBack is Write, but it keeps nothing of what work did.
func WriteAndRollBack(ctx context.Context, pool *pgxpool.Pool, timeout time.Duration, work func(pgx.Tx) error) error {
	err := Write(ctx, pool, timeout, func(tx pgx.Tx) error {
		if err := work(tx); err != nil {
			return err
		}
		return errRehearsed
	})
	if errors.Is(err, errRehearsed) {
		return nil
	}
	return err
}
