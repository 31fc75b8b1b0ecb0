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
	// Table is 0 if the hold's table cannot be found.
	Table uint32
	// Alias is the name by which Where knows the table.
	Alias string
	Where string
	Name  string
	// Origin is a HoldOrigin as JSON, which keeps the struct comparable.
	Origin string
	// Broken says why Where no longer means what it did, or is "".
	Broken string
}

// HoldOrigin is how things stood when a hold was placed. It is zero if that was not recorded.
type HoldOrigin struct {
	SearchPath []string `json:"search_path"`
	// Table is the OID that the hold's table had, and Order lists its columns.
	Table uint32   `json:"table"`
	Order []string `json:"order"`
}

// HoldMeaning records what the names in a new hold stand for.
type HoldMeaning struct {
	// BareTable means that the table was named without its schema.
	BareTable bool
	// Reads are the tables of the condition's subqueries, and Words are all the names in it.
	Reads []uint32
	Words []string
}

// A hold binds the table that it was placed on, the table that has its name now and, if it was
// given no schema, the table that this role's search path finds.
//
// The meaning is read through to_jsonb so that a ledger which lacks the column can still be planned
// against. Its OIDs count only in the database that recorded them, and not in a dump's copy.
const holdsSQL = `
	SELECT coalesce(held.oid, 0), table_name, condition, name, coalesce(recorded->'origin', 'null')::text, coalesce(
		CASE WHEN held.oid IS NULL THEN format('its table %I.%I cannot be found', table_schema, table_name) END,
		(SELECT format('column %I of %s %s', was.name, was.relation::regclass,
				CASE WHEN attisdropped THEN 'was dropped' ELSE format('was renamed to %I', attname) END)
			FROM jsonb_to_recordset(recorded->'columns') AS was(relation oid, number int2, name name)
			JOIN pg_attribute ON attrelid = was.relation AND attnum = was.number AND attname <> was.name
			WHERE (recorded->>'ledger')::oid = 'ebb.hold'::regclass
				AND NOT (attisdropped AND EXISTS (SELECT FROM pg_attribute WHERE attrelid = was.relation AND attname = was.name))
			LIMIT 1),
		'')
	FROM ebb.hold CROSS JOIN LATERAL (SELECT to_jsonb(hold)->'meaning') AS meant(recorded)
	LEFT JOIN pg_class held ON held.relkind IN ('r', 'p') AND held.oid = ANY(ARRAY[
		relation::oid,
		(SELECT c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE n.nspname = table_schema AND c.relname = table_name),
		CASE WHEN recorded->>'bare_table' = 'true' THEN to_regclass(quote_ident(table_name))::oid END])
	WHERE released_at IS NULL AND (until IS NULL OR until > now()) AND (held.oid IS NOT NULL OR restore IS NULL)
	ORDER BY 1, 2, 3, 4`

func recordMeaning(ctx context.Context, tx pgx.Tx, hold int64, meaning HoldMeaning) error {
	_, err := tx.Exec(ctx, `
		UPDATE ebb.hold SET meaning = jsonb_build_object(
			'ledger', 'ebb.hold'::regclass::oid, 'bare_table', $2::bool,
			'origin', jsonb_build_object('search_path', current_schemas(false), 'table', relation::oid::bigint,
				'order', ARRAY(SELECT attname FROM pg_attribute WHERE attrelid = relation AND attnum > 0 AND NOT attisdropped ORDER BY attnum)),
			'columns', ARRAY(SELECT jsonb_build_object('relation', attrelid, 'number', attnum, 'name', attname) FROM pg_attribute
				WHERE attrelid = ANY($3::oid[] || relation::oid) AND attnum > 0 AND attname = ANY($4::name[])))
		WHERE id = $1`, hold, meaning.BareTable, meaning.Reads, meaning.Words)
	return err
}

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

// HoldsIfAny reads the holds without a lock, for work that removes nothing. It returns none if there is no ledger.
func HoldsIfAny(ctx context.Context, db postgres.Querier) ([]HoldCondition, error) {
	var exists bool
	if err := db.QueryRow(ctx, `SELECT to_regclass('ebb.hold') IS NOT NULL`).Scan(&exists); err != nil || !exists {
		return nil, err
	}
	rows, _ := db.Query(ctx, holdsSQL)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[HoldCondition])
}
