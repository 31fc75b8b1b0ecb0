package ledger

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/postgres"
)

// followSQL points the records that know a table by its OID, $1, at the table that is called $2.
// A hold's record of a column that was renamed goes along, so that a broken hold stays broken.
const followSQL = `
WITH successor AS (
	SELECT oid, relfilenode FROM pg_class WHERE oid = $2::text::regclass
), numbers AS (
	SELECT was.attnum AS was, now.attnum AS now FROM successor, pg_attribute was
	LEFT JOIN pg_attribute now ON now.attrelid = $2::text::regclass AND now.attname = was.attname AND NOT was.attisdropped
	WHERE was.attrelid = $1::oid AND was.attnum > 0
), holds AS (
	UPDATE ebb.hold SET meaning = CASE WHEN meaning ? 'covered' THEN jsonb_set(meaning, '{covered}', meaning->'covered' || jsonb_build_object(
			'tables', ARRAY(SELECT coalesce(nullif(covered::oid, $1), successor.oid) FROM jsonb_array_elements_text(meaning->'covered'->'tables') AS covered),
			'moved', ARRAY(SELECT CASE WHEN (target->>'oid')::oid = $1 THEN target || jsonb_build_object('oid', successor.oid) ELSE target END
				FROM jsonb_array_elements(meaning->'covered'->'moved') AS target))) ELSE meaning END
		|| CASE WHEN (meaning->>'ledger')::oid = 'ebb.hold'::regclass THEN jsonb_build_object('columns', ARRAY(
			SELECT coalesce(known || (SELECT jsonb_build_object('relation', successor.oid, 'number', now) FROM numbers
				WHERE (known->>'relation')::oid = $1 AND was = (known->>'number')::int AND now IS NOT NULL), known)
			FROM jsonb_array_elements(meaning->'columns') AS known)) ELSE '{}' END
		|| CASE WHEN (meaning->>'ledger')::oid = 'ebb.hold'::regclass AND (meaning->'origin'->>'table')::oid = $1
			THEN jsonb_build_object('origin', meaning->'origin' || jsonb_build_object('table', successor.oid::bigint)) ELSE '{}' END
	FROM successor WHERE relation::oid = $1 OR released_at IS NULL AND meaning::text ~ ('\m' || $1 || '\M')
), copies AS (
	INSERT INTO ebb.copied SELECT ledger, coalesce(nullif(source, $1), successor.oid), source_name, coalesce(nullif(target, $1), successor.oid), target_name
	FROM ebb.copied, successor WHERE $1 IN (source, target) ON CONFLICT DO NOTHING
), erased AS (
	UPDATE ebb.erased_table SET storage = concat(successor.oid, ':', successor.relfilenode) FROM successor
	WHERE storage = (SELECT concat(oid, ':', relfilenode) FROM pg_class WHERE oid = $1)
)
INSERT INTO ebb.replaced SELECT 'ebb.hold'::regclass, $1, oid, ARRAY(SELECT coalesce(now, 0) FROM numbers ORDER BY was), $3 FROM successor`

// FollowReplacement moves the holds and the ledger's records from a table to the twin that is about to take its place.
// partition is the name under which the table stays, or "". The transaction must have the hold lock.
func FollowReplacement(ctx context.Context, tx pgx.Tx, original uint32, twin, partition string) error {
	_, err := tx.Exec(ctx, followSQL, original, twin, partition)
	return err
}

// FinishReplacement does the same for the regclass columns, once the successor has the table's name. Logical
// replication sends those as names, and a subscriber to the ledger would stop at a twin's.
func FinishReplacement(ctx context.Context, tx pgx.Tx, original, successor uint32) error {
	const ends = `SET source = coalesce(nullif(source::oid, $1), $2), target = CASE WHEN target::oid = $1 THEN $2 ELSE target::oid END
		WHERE $1 IN (source::oid, target::oid)`
	_, err := tx.Exec(ctx, `
		WITH holds AS (UPDATE ebb.hold SET relation = $2::oid WHERE relation::oid = $1::oid), moves AS (UPDATE ebb.move `+ends+`), moved AS (UPDATE ebb.moved `+ends+`)
		UPDATE ebb.brake SET relation = $2 WHERE relation::oid = $1`, original, successor)
	return err
}

// Replacement says that one table took another's place.
type Replacement struct {
	Original, Successor uint32
	// Numbers has each column's number in the successor, by its number in the original, from 1. A dropped column has 0.
	Numbers []int
	// Partition is the original's name since it became a partition of the successor, or "".
	Partition string
}

// Replacements lists the tables that ebb has replaced, the earliest first. There need be no ledger.
func Replacements(ctx context.Context, db postgres.Querier) ([]Replacement, error) {
	if may, err := mayRead(ctx, db, "replaced"); !may {
		return nil, err
	}
	rows, _ := db.Query(ctx, `SELECT original, successor, numbers, partition FROM ebb.replaced WHERE ledger = 'ebb.hold'::regclass ORDER BY at`)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Replacement])
}
