package ledger

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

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
	// Names maps the names in the condition to what they stood for.
	Names map[string]string `json:"names"`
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
	Names map[string]string
}

const inForce = `released_at IS NULL AND (until IS NULL OR until > now())`

// coveredSQL joins each hold to the tables that it covers, as "held", or to NULL if there is none:
// each table that it has covered, each that has the name of one, each partition that was detached
// from one by someone else, and the table that this role's search path finds for a name without a schema.
// If there is any, it also covers the tables to which their rows have been moved.
//
// The meaning is read through to_jsonb so that a ledger which lacks the column can still be planned
// against. Its OIDs count only in the database that recorded them, and not in a dump's copy.
const coveredSQL = `ebb.hold CROSS JOIN LATERAL (SELECT to_jsonb(hold)->'meaning' OFFSET 0) AS meant(recorded)
	CROSS JOIN LATERAL (SELECT CASE WHEN (recorded->'covered'->>'ledger')::oid = 'ebb.hold'::regclass THEN recorded->'covered' END) AS own(covered)
	CROSS JOIN LATERAL (SELECT ARRAY(
		SELECT relation::oid
		UNION ALL SELECT jsonb_array_elements_text(covered->'tables')::oid
		UNION ALL SELECT part::oid FROM jsonb_array_elements_text(covered->'parts') AS part
			WHERE NOT EXISTS (SELECT FROM pg_inherits WHERE inhrelid = part::oid OFFSET 0)
				AND NOT EXISTS (SELECT FROM ebb.undo WHERE kind = 'detach' AND undo.relation = part::oid)
		UNION ALL SELECT (SELECT named.oid FROM pg_class named JOIN pg_namespace n ON n.oid = named.relnamespace WHERE nspname = had.schema AND named.relname = had.name)
			FROM (SELECT table_schema::name, table_name::name
				UNION ALL SELECT * FROM jsonb_to_recordset(recorded->'covered'->'names') AS given(schema name, name name)) AS had(schema, name)
		UNION ALL SELECT to_regclass(quote_ident(table_name)) WHERE recorded->>'bare_table' = 'true' AND coalesce(current_setting('ebb.tenant', true), '') = '') OFFSET 0) AS placed(tables)
	LEFT JOIN LATERAL (SELECT c.oid, relnamespace, relname FROM pg_class c WHERE relkind IN ('r', 'p') AND c.oid = ANY(placed.tables || ARRAY(
		SELECT unnest(ARRAY[CASE WHEN covered IS NOT NULL THEN target.oid END,
			(SELECT named.oid FROM pg_class named JOIN pg_namespace n ON n.oid = named.relnamespace WHERE nspname = target.schema AND named.relname = target.name)])
		FROM jsonb_to_recordset(recorded->'covered'->'moved') AS target(schema name, name name, oid oid)
		WHERE EXISTS (SELECT FROM pg_class WHERE oid = ANY(placed.tables) AND relkind IN ('r', 'p') OFFSET 0))) OFFSET 0) AS held ON true`

// Each OFFSET 0 keeps a look-up on its index. The planner would otherwise read a whole catalog for each hold.
const holdsSQL = `
	SELECT coalesce(held.oid, 0), table_name, condition, name, coalesce(recorded->'origin', 'null')::text, coalesce(
		CASE WHEN held.oid IS NULL THEN format('its table %I.%I cannot be found', table_schema, table_name) END,
		(SELECT format('column %I of %s %s', was.name, was.relation::regclass,
				CASE WHEN attisdropped THEN 'was dropped' ELSE format('was renamed to %I', attname) END)
			FROM jsonb_to_recordset(recorded->'columns') AS was(relation oid, number int2, name name)
			CROSS JOIN LATERAL (SELECT attname, attisdropped FROM pg_attribute WHERE attrelid = was.relation AND attnum = was.number OFFSET 0) AS present
			WHERE attname <> was.name AND (recorded->>'ledger')::oid = 'ebb.hold'::regclass
				AND NOT (attisdropped AND EXISTS (SELECT FROM pg_attribute WHERE attrelid = was.relation AND attname = was.name OFFSET 0))
			LIMIT 1),
		'')
	FROM ` + coveredSQL + `
	WHERE ` + inForce + ` AND (held.oid IS NOT NULL OR restore IS NULL)
	UNION ALL ` + turnedSQL + `
	ORDER BY 1, 2, 3, 4`

func recordMeaning(ctx context.Context, tx pgx.Tx, hold int64, meaning HoldMeaning) error {
	_, err := tx.Exec(ctx, `
		UPDATE ebb.hold SET meaning = jsonb_build_object(
			'ledger', 'ebb.hold'::regclass::oid, 'bare_table', $2::bool,
			'origin', jsonb_build_object('names', $5::jsonb, 'table', relation::oid::bigint,
				'order', ARRAY(SELECT attname FROM pg_attribute WHERE attrelid = relation AND attnum > 0 AND NOT attisdropped ORDER BY attnum)),
			'columns', ARRAY(SELECT jsonb_build_object('relation', attrelid, 'number', attnum, 'name', attname) FROM pg_attribute
				WHERE attrelid = ANY($3::oid[] || relation::oid) AND attnum > 0 AND attname = ANY($4::name[])))
		WHERE id = $1`, hold, meaning.BareTable, meaning.Reads, meaning.Words, meaning.Names)
	if err != nil {
		return err
	}
	return followHolds(ctx, tx)
}

// followHolds has each user's hold remember the tables that it covers now, so that a table which is
// renamed on one day and replaced on another stays under it. So does a partition that is detached.
func followHolds(ctx context.Context, tx pgx.Tx) error {
	// The planner expects millions of rows, and the server would clear 90 MB of hash tables for them.
	var found bool
	var usual string
	if err := tx.QueryRow(ctx, anyHoldSQL+`, current_setting('work_mem')`).Scan(&found, &usual); err != nil || !found {
		return err
	}
	var batch pgx.Batch
	batch.Queue(`SET LOCAL work_mem = '2MB'`)
	batch.Queue(`
		WITH RECURSIVE now AS (
			SELECT id, recorded, held.oid, relnamespace, relname FROM ` + coveredSQL + ` WHERE ` + inForce + ` AND restore IS NULL AND held.oid = ANY(placed.tables)
		), parts(id, oid) AS (
			SELECT id, inhrelid FROM now JOIN pg_inherits ON inhparent = now.oid
			UNION SELECT id, inhrelid FROM parts JOIN pg_inherits ON inhparent = parts.oid
		), ` + movedSQL + `, found(id, list, item) AS (
			SELECT id, 'tables', to_jsonb(oid) FROM now
			UNION ALL SELECT id, 'parts', to_jsonb(oid) FROM parts
			UNION ALL SELECT id, 'moved', to_jsonb(moved) - 'id' FROM moved
			UNION SELECT id, 'names', jsonb_build_object('schema', (SELECT nspname FROM pg_namespace WHERE oid = relnamespace), 'name', relname) FROM now
			UNION SELECT id, 'names', jsonb_array_elements(recorded->'covered'->'names') FROM now
		), lists AS (
			SELECT id, list, jsonb_agg(item ORDER BY item->>'schema', item->>'name', item) AS items FROM found GROUP BY id, list
		)
		UPDATE ebb.hold SET meaning = coalesce(meaning, '{}') || jsonb_build_object('covered',
			jsonb_build_object('ledger', 'ebb.hold'::regclass::oid, 'parts', '[]'::jsonb, 'moved', '[]'::jsonb) || covers.lists)
		FROM (SELECT id, jsonb_object_agg(list, items) AS lists FROM lists GROUP BY id) AS covers WHERE covers.id = hold.id`)
	batch.Queue(`SELECT set_config('work_mem', $1, true)`, usual)
	return tx.SendBatch(ctx, &batch).Close()
}

const holdLockSQL = `SELECT pg_advisory_xact_lock_shared($1)`

// LockHolds returns the holds, and keeps any new one from being placed until the transaction ends.
// The transaction must be READ COMMITTED.
func LockHolds(ctx context.Context, tx pgx.Tx) (holds []HoldCondition, err error) {
	// The holds are read in a later statement than the lock: a statement's snapshot is taken
	// before it waits, and would miss the hold that it waited for.
	var batch pgx.Batch
	batch.Queue(holdLockSQL, holdLock)
	batch.Queue(holdsSQL).Query(func(rows pgx.Rows) (err error) {
		holds, err = pgx.CollectRows(rows, pgx.RowToStructByPos[HoldCondition])
		return err
	})
	err = tx.SendBatch(ctx, &batch).Close()
	return holds, err
}

// OpenWithHolds is LockHolds for the opening of a pipeline. It returns the way to get the holds.
// Unless some are expected, it first asks only whether there are any, which is far cheaper to plan.
func OpenWithHolds(tx *postgres.Pipeline, expected bool) func(context.Context) ([]HoldCondition, error) {
	var holds []HoldCondition
	var unread bool
	tx.Open(postgres.Typed{SQL: holdLockSQL, Args: []any{holdLock}, Types: []uint32{pgtype.Int8OID}}, nil)
	if expected {
		tx.Open(postgres.Typed{SQL: holdsSQL}, func(rows pgx.Rows) (err error) {
			holds, err = pgx.CollectRows(rows, pgx.RowToStructByPos[HoldCondition])
			return err
		})
	} else {
		tx.Open(postgres.Typed{SQL: anyHoldSQL}, func(rows pgx.Rows) (err error) {
			unread, err = pgx.CollectOneRow(rows, pgx.RowTo[bool])
			return err
		})
	}
	return func(ctx context.Context) ([]HoldCondition, error) {
		if err := tx.Flush(ctx); err != nil || !unread {
			return holds, err
		}
		return readHolds(ctx, tx)
	}
}

const anyHoldSQL = `SELECT EXISTS (SELECT FROM ebb.hold WHERE ` + inForce + `)`

// HoldsIfAny reads the holds without a lock, for work that removes nothing. It returns none if there is no ledger.
func HoldsIfAny(ctx context.Context, db postgres.Querier) ([]HoldCondition, error) {
	var exists bool
	if err := db.QueryRow(ctx, `SELECT to_regclass('ebb.hold') IS NOT NULL`).Scan(&exists); err != nil || !exists {
		return nil, err
	}
	if err := db.QueryRow(ctx, anyHoldSQL).Scan(&exists); err != nil || !exists {
		return nil, err
	}
	return readHolds(ctx, db)
}

func readHolds(ctx context.Context, db postgres.Querier) ([]HoldCondition, error) {
	rows, _ := db.Query(ctx, holdsSQL)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[HoldCondition])
}

// MoveTargets lists the tables that an unreleased hold covers because rules have moved rows there.
func (l HoldBook) MoveTargets(ctx context.Context, name string) ([]uint32, error) {
	rows, _ := l.pool.Query(ctx, `
		SELECT DISTINCT c.oid FROM ebb.hold, jsonb_array_elements(meaning->'covered'->'moved') AS moved JOIN pg_class c ON c.oid = (moved->>'oid')::oid
		WHERE name = $1 AND released_at IS NULL ORDER BY 1`, name)
	return pgx.CollectRows(rows, pgx.RowTo[uint32])
}
