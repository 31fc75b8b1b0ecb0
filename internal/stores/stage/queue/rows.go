package queue

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/internal/stores/stage"
)

// dayFirst swaps the day and the month of 01.02.2024, since ebb's transactions read the month first.
const dayFirst = `regexp_replace(%[1]s, '^([0-9]{1,2})[.]([0-9]{1,2})[.]', E'\\2/\\1/')`

// spellings has, for each kind of column, the SQL that turns SAP's text into PostgreSQL's.
var spellings = map[string]string{
	"number":  `CASE WHEN right(%[1]s, 1) = '-' THEN '-' || rtrim(left(%[1]s, -1)) ELSE nullif(%[1]s, '') END`,
	"date":    `CASE WHEN ltrim(%[1]s, '0-:. ') <> '' THEN regexp_replace(` + dayFirst + `, '^([0-9]{8})([0-9]{6})$', E'\\1 \\2') END`,
	"time":    `nullif(%[1]s, '')`,
	"boolean": `CASE %[1]s WHEN 'X' THEN 'true' WHEN '' THEN 'false' ELSE %[1]s END`,
}

// columnKinds also knows a domain, which has the category and the output function of its base type.
const columnKinds = `
	SELECT a.attname::text, CASE
		WHEN t.typoutput IN ('time_out'::regproc, 'timetz_out'::regproc) THEN 'time'
		WHEN t.typcategory = 'D' THEN 'date' WHEN t.typcategory = 'N' THEN 'number' ELSE 'boolean' END
	FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid
	WHERE a.attrelid = to_regclass($1) AND a.attname = ANY ($2) AND t.typcategory IN ('B', 'D', 'N') ORDER BY a.attnum`

// statements has the pieces of SQL for one table.
type statements struct {
	table *stage.Table
	name  string
	// source turns the versions in $1 and the attributes in $2 into the relations item and typed.
	source string
}

func statementsFor(ctx context.Context, tx pgx.Tx, t *stage.Table) (statements, error) {
	name := postgres.Ident(t.Name.Name)
	if t.Name.Schema != "" {
		name = postgres.Ident(t.Name.Schema, t.Name.Name)
	}
	// As a type's name, the table's own could mean a built-in one, such as line.
	var rowType string
	if err := tx.QueryRow(ctx, `SELECT reltype::regtype::text FROM pg_class WHERE oid = $1::text::regclass`, name).Scan(&rowType); err != nil {
		return statements{}, err
	}
	respelled, err := respelledAttributes(ctx, tx, t, name)
	return statements{t, name, fmt.Sprintf(
		`unnest($1::bigint[], $2::jsonb[]) AS item (version, attributes) CROSS JOIN jsonb_populate_record(NULL::%s, %s) AS typed`, rowType, respelled)}, err
}

// write has the server convert each attribute to its column's type, and leaves a row that is newer alone.
func (s statements) write(ctx context.Context, tx pgx.Tx, items []Item) error {
	t, name, source := s.table, s.name, s.source
	version := postgres.Ident(t.VersionColumn)
	remove := fmt.Sprintf(`
		DELETE FROM %[1]s AS present USING %[2]s
		WHERE (%[3]s) = (%[4]s) AND (present.%[5]s IS NULL OR present.%[5]s < item.version)`,
		name, source, postgres.Idents("present", t.Key), postgres.Idents("typed", t.Key), version)
	upsert := fmt.Sprintf(`
		WITH written (version) AS (
			INSERT INTO %[1]s AS present (%[2]s, %[3]s) SELECT %[4]s, item.version FROM %[7]s
			ON CONFLICT (%[5]s) DO UPDATE SET (%[2]s, %[3]s) = (%[6]s, excluded.%[3]s)
			WHERE present.%[3]s IS NULL OR present.%[3]s < excluded.%[3]s RETURNING present.%[3]s)
		SELECT FROM written WHERE version IN (SELECT unnest($1::bigint[]))`,
		name, postgres.Idents("", t.Attributes), version,
		postgres.Idents("typed", t.Attributes), postgres.Idents("", t.Key), postgres.Idents("excluded", t.Attributes), source)

	// A batch has each key once, so its deletions can go first. The upsert runs even with no items, because it
	// fails unless the key is unique. Without that, one deletion could remove many rows.
	for _, deleted := range []bool{true, false} {
		var versions []int64
		var attributes []json.RawMessage
		for _, item := range items {
			if item.Deleted == deleted {
				versions, attributes = append(versions, item.Version), append(attributes, item.Attributes)
			}
		}
		if deleted && len(versions) == 0 {
			continue
		}
		sql := upsert
		if deleted {
			sql = remove
		}
		done, err := tx.Exec(ctx, sql, versions, attributes)
		if err == nil && done.RowsAffected() < int64(len(versions)) {
			err = s.checkSkipped(ctx, tx, deleted, versions, attributes)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// checkSkipped returns a badBatch unless each item's row is at least as new as the item, or is gone if the item is deleted.
func (s statements) checkSkipped(ctx context.Context, tx pgx.Tx, deleted bool, versions []int64, attributes []json.RawMessage) error {
	var ignored bool
	err := tx.QueryRow(ctx, fmt.Sprintf(`
		SELECT EXISTS (
			SELECT FROM %[2]s LEFT JOIN %[1]s AS present ON (%[3]s) = (%[4]s)
			WHERE (present.%[5]s >= item.version) IS NOT TRUE AND NOT ($3 AND (%[3]s) IS NULL))`,
		s.name, s.source, postgres.Idents("present", s.table.Key), postgres.Idents("typed", s.table.Key), postgres.Ident(s.table.VersionColumn)),
		versions, attributes, deleted).Scan(&ignored)
	if err == nil && ignored {
		return badBatch("the table ignored the change, as when a trigger returns NULL: have its triggers and policies let the row through")
	}
	return err
}

// respelledAttributes returns SQL for item.attributes, with the values of typed columns respelled.
func respelledAttributes(ctx context.Context, tx pgx.Tx, t *stage.Table, name string) (string, error) {
	sql := "item.attributes"
	var column, kind string
	rows, _ := tx.Query(ctx, columnKinds, name, t.Attributes)
	_, err := pgx.ForEachRow(rows, []any{&column, &kind}, func() error {
		sent := "btrim(item.attributes ->> " + postgres.Literal(column) + ")"
		value := fmt.Sprintf(spellings[kind], sent)
		// A NULL in a key would match no row, so such an item is left to fail.
		if slices.Contains(t.Key, column) {
			value = fmt.Sprintf("coalesce(%s, %s)", value, sent)
		}
		sql += fmt.Sprintf(" || jsonb_build_object(%s, %s)", postgres.Literal(column), value)
		return nil
	})
	return sql, err
}
