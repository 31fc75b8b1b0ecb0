package dbschema

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/postgres"
)

type readyKey struct{}

// SubscribersReady lets Migrate go on, under the returned context, although a publication carries the tables to a slot.
func SubscribersReady(ctx context.Context) context.Context {
	return context.WithValue(ctx, readyKey{}, true)
}

// CheckSubscribers returns an error with the statements that logical subscribers need before Migrate, if there may be any.
// It finds them by migrating in a transaction that it rolls back.
func (s Set) CheckSubscribers(ctx context.Context, pool *pgxpool.Pool) error {
	from, err := s.Version(ctx, pool)
	if err != nil || from == s.Latest() || ctx.Value(readyKey{}) != nil {
		return err
	}
	feed, err := postgres.FeedOfAnyTable(ctx, pool, s.schema)
	if err != nil || feed == nil {
		return err
	}
	var shapes []shape
	err = postgres.RetryOnLockTimeout(ctx, func() error {
		return postgres.WriteAndRollBack(ctx, pool, postgres.NoTimeout, func(tx pgx.Tx) (err error) {
			shapes, err = s.rehearse(ctx, tx, from)
			return err
		})
	})
	if err != nil {
		return fmt.Errorf("publication %s would carry schema %s to slot %s, and the statements for its subscribers cannot be worked out: %w: "+
			"run %s as a role that may alter the schema", feed.Publication, s.schema, feed.Slot, err, s.MigrateCommand())
	}
	statements := widening(shapes)
	if len(statements) == 0 {
		return nil
	}
	return postgres.WouldStopSubscribers{
		Feed: *feed, Tables: "the changes to schema " + s.schema, Next: "Then run " + s.MigrateCommand() + " --subscribers-ready here",
		Statements: slices.Insert(statements, 0, "CREATE SCHEMA IF NOT EXISTS "+s.schema+";"),
	}
}

// rehearse returns the schema's shape as it is, and after each migration.
func (s Set) rehearse(ctx context.Context, tx pgx.Tx, from int64) (shapes []shape, _ error) {
	steps := []string{"SELECT"}
	if from == 0 {
		var exists bool
		if err := tx.QueryRow(ctx, `SELECT to_regnamespace($1) IS NOT NULL`, s.schema).Scan(&exists); err != nil {
			return nil, err
		}
		if !exists {
			steps[0] = "CREATE SCHEMA " + s.schema
		}
		steps = append(steps, s.versionTableSQL())
	}
	for _, name := range s.migrations()[from:] {
		statements, err := files.ReadFile(name)
		if err != nil {
			return nil, err
		}
		steps = append(steps, string(statements))
	}
	for _, step := range steps {
		if _, err := tx.Exec(ctx, step); err != nil {
			return nil, err
		}
		next, err := readShape(ctx, tx, s.schema)
		if err != nil {
			return nil, err
		}
		shapes = append(shapes, next)
	}
	return shapes, nil
}

// shape is what of a schema can make a subscriber refuse a row.
type shape struct {
	columns []column
	// keys has each table's primary key.
	keys map[string]string
	// limits maps the statement that lifts a constraint to that constraint's definition.
	limits map[string]string
}

type column struct{ Table, Name, Type, Default string }

// An enum is sent as text, so a subscriber needs no type for it. A default that is a constant fills the rows that are there.
const columnsSQL = `
SELECT format('%s.%I', relnamespace::regnamespace, relname), quote_ident(attname),
	CASE WHEN 'e' IN (t.typtype, e.typtype) THEN 'text' ELSE format_type(atttypid, atttypmod) END,
	coalesce((SELECT ' DEFAULT ' || pg_get_expr(adbin, adrelid) FROM pg_attrdef
		WHERE adrelid = c.oid AND adnum = attnum AND t.typtype <> 'e' AND pg_get_expr(adbin, adrelid) !~ '\('), '')
FROM pg_class c JOIN pg_attribute ON attrelid = c.oid JOIN pg_type t ON t.oid = atttypid LEFT JOIN pg_type e ON e.oid = t.typelem
WHERE relnamespace = to_regnamespace($1) AND relkind = 'r' AND relpersistence = 'p' AND attnum > 0 AND NOT attisdropped AND attgenerated = ''
ORDER BY relname, attnum`

const limitsSQL = `
WITH t AS (SELECT oid, format('%s.%I', relnamespace::regnamespace, relname) AS name FROM pg_class WHERE relnamespace = to_regnamespace($1) AND relkind = 'r')
SELECT t.name, format('ALTER TABLE %s DROP CONSTRAINT IF EXISTS %I CASCADE;', t.name, conname), pg_get_constraintdef(k.oid)
	FROM t JOIN pg_constraint k ON conrelid = t.oid WHERE contype IN ('c', 'p', 'u')
UNION ALL SELECT t.name, format('DROP INDEX IF EXISTS %s.%I;', $1, relname), pg_get_indexdef(indexrelid)
	FROM t JOIN pg_index ON indrelid = t.oid JOIN pg_class i ON i.oid = indexrelid
	WHERE indisunique AND NOT EXISTS (SELECT FROM pg_constraint WHERE conindid = indexrelid AND contype <> 'f')
UNION ALL SELECT t.name, format('ALTER TABLE %s ALTER %I DROP NOT NULL;', t.name, attname), 'NOT NULL'
	FROM t JOIN pg_attribute ON attrelid = t.oid WHERE attnum > 0 AND attnotnull AND NOT attisdropped`

func readShape(ctx context.Context, tx pgx.Tx, schema string) (s shape, err error) {
	rows, _ := tx.Query(ctx, columnsSQL, schema)
	if s.columns, err = pgx.CollectRows(rows, pgx.RowToStructByPos[column]); err != nil {
		return s, err
	}
	s.keys, s.limits = map[string]string{}, map[string]string{}
	var table, lift, definition string
	rows, _ = tx.Query(ctx, limitsSQL, schema)
	_, err = pgx.ForEachRow(rows, []any{&table, &lift, &definition}, func() error {
		if s.limits[lift] = definition; strings.HasPrefix(definition, "PRIMARY KEY") {
			s.keys[table] = definition
		}
		return nil
	})
	return s, err
}

// widening lets tables of the first shape take the rows of all the others. It removes no column,
// since rows that have it may still be on their way.
func widening(shapes []shape) (statements []string) {
	first := shapes[0]
	columns, keys := map[string][]column{}, map[string]string{}
	for _, each := range shapes {
		maps.Copy(keys, each.keys)
		for _, c := range each.columns {
			if i := slices.IndexFunc(columns[c.Table], c.isNamedLike); i >= 0 {
				columns[c.Table][i].Type = c.Type
			} else {
				columns[c.Table] = append(columns[c.Table], c)
			}
		}
	}
	// In reverse, a key goes ahead of the NOT NULL of its columns.
	for _, lift := range slices.Backward(slices.Sorted(maps.Keys(first.limits))) {
		if slices.ContainsFunc(shapes, func(s shape) bool { return s.limits[lift] != first.limits[lift] }) {
			statements = append(statements, lift)
		}
	}
	for _, table := range slices.Sorted(maps.Keys(columns)) {
		if statement := first.widen(table, columns[table], keys[table]); statement != "" {
			statements = append(statements, statement)
		}
	}
	return statements
}

func (c column) isNamedLike(other column) bool { return c.Table == other.Table && c.Name == other.Name }

// widen returns the statement that gives a table these columns and this key, or "" if it has them.
func (s shape) widen(table string, columns []column, key string) string {
	var parts []string
	if !slices.ContainsFunc(s.columns, func(c column) bool { return c.Table == table }) {
		for _, c := range columns {
			parts = append(parts, c.Name+" "+c.Type+c.Default)
		}
		if key != "" {
			parts = append(parts, key)
		}
		return fmt.Sprintf("CREATE TABLE IF NOT EXISTS %s (%s);", table, strings.Join(parts, ", "))
	}
	for _, c := range columns {
		if i := slices.IndexFunc(s.columns, c.isNamedLike); i < 0 {
			parts = append(parts, "ADD IF NOT EXISTS "+c.Name+" "+c.Type+c.Default)
		} else if s.columns[i].Type != c.Type {
			parts = append(parts, fmt.Sprintf("ALTER %s TYPE %s USING %[1]s::%[2]s", c.Name, c.Type))
		}
	}
	if key != s.keys[table] {
		parts = append(parts, "ADD "+key)
	}
	if parts == nil {
		return ""
	}
	return fmt.Sprintf("ALTER TABLE %s %s;", table, strings.Join(parts, ", "))
}
