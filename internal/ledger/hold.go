package ledger

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/postgres"
)

// holdLock is the advisory lock that batches share and a new hold takes alone: "ebb_hold".
const holdLock int64 = 0x6562625f686f6c64

// HoldCondition protects the rows of one table for which Where is true.
type HoldCondition struct {
	Table uint32
	// Alias is the name by which Where knows the table.
	Alias string
	Where string
}

const holdsSQL = `
	SELECT DISTINCT held.oid, table_name, condition
	FROM ebb.hold, unnest(ARRAY[relation::oid, (
		SELECT c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
		WHERE n.nspname = table_schema AND c.relname = table_name)]) AS held(oid)
	WHERE released_at IS NULL AND (until IS NULL OR until > now()) AND held.oid IS NOT NULL
	ORDER BY 1, 2, 3`

// LockHolds returns the holds, and keeps any new one from being placed until the transaction ends.
// The transaction must be READ COMMITTED.
func LockHolds(ctx context.Context, tx pgx.Tx) (holds []HoldCondition, err error) {
	// The holds are read in a later statement than the lock: a statement's snapshot is taken
	// before it waits, and would miss the hold that it waited for.
	var batch pgx.Batch
	batch.Queue(`SELECT pg_advisory_xact_lock_shared($1)`, holdLock)
	batch.Queue(holdsSQL).Query(func(rows pgx.Rows) (err error) {
		holds, err = pgx.CollectRows(rows, pgx.RowToStructByPos[HoldCondition])
		return err
	})
	err = tx.SendBatch(ctx, &batch).Close()
	return holds, err
}

// HoldsIfAny reads the holds without a lock, for work that removes nothing. With no ledger there are none.
func HoldsIfAny(ctx context.Context, db postgres.Querier) ([]HoldCondition, error) {
	var exists bool
	if err := db.QueryRow(ctx, `SELECT to_regclass('ebb.hold') IS NOT NULL`).Scan(&exists); err != nil || !exists {
		return nil, err
	}
	rows, _ := db.Query(ctx, holdsSQL)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[HoldCondition])
}
