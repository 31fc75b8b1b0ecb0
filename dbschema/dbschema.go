// Package dbschema creates and upgrades the tables that ebb keeps in a database.
package dbschema

import (
	"context"
	"database/sql"
	"embed"
	"fmt"
	"io/fs"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
)

//go:embed */*.sql
var files embed.FS

// Set is a group of tables with a schema and a version of its own.
type Set struct {
	name   string
	schema string
}

// Ledger is the record of runs, segments and holds.
var Ledger = Set{name: "ledger", schema: "ebb"}

// Stage holds the staging pools: documents, raw and canonical items, and their queues.
var Stage = Set{name: "stage", schema: "ebb_stage"}

// Calls is the store for exactly-once calls.
var Calls = Set{name: "calls", schema: "ebb_calls"}

// Messages is the message store.
var Messages = Set{name: "messages", schema: "ebb_messages"}

// Stores lists the optional sets.
func Stores() []Set { return []Set{Messages, Calls, Stage} }

// migrationLock is the advisory lock under which one process at a time migrates: "ebb_migr".
const migrationLock = 0x6562625f6d696772

// migrationSettings free one transaction from the role's timeouts, and make its commit durable.
const migrationSettings = `
SELECT set_config(name, '0', true) FROM pg_settings
WHERE name IN ('statement_timeout', 'lock_timeout', 'transaction_timeout', 'idle_in_transaction_session_timeout');
SELECT set_config('synchronous_commit', 'local', true) WHERE current_setting('synchronous_commit') = 'off'`

// Name is the set's name in commands and messages.
func (s Set) Name() string { return s.name }

// Schema is the schema that holds the set's tables.
func (s Set) Schema() string { return s.schema }

func (s Set) versionTable() string { return s.schema + ".schema_version" }

// Latest is the version that this build works with. Migrations are numbered from 1 with no gaps.
func (s Set) Latest() int64 { return int64(len(s.migrations())) }

func (s Set) migrations() []string {
	names, _ := fs.Glob(files, s.name+"/*.sql") // the pattern is well-formed
	return names
}

// Version returns the set's version in the database, or 0 if it is not there. A version that
// is newer than this build knows is an error.
func (s Set) Version(ctx context.Context, pool *pgxpool.Pool) (int64, error) {
	var exists bool
	var version int64
	err := pool.QueryRow(ctx, `SELECT to_regclass($1) IS NOT NULL`, s.versionTable()).Scan(&exists)
	if err == nil && exists {
		err = pool.QueryRow(ctx, `SELECT coalesce(max(version_id), 0) FROM `+s.versionTable()).Scan(&version)
	}
	if err != nil {
		return 0, fmt.Errorf("read the version of schema %s: %w", s.schema, err)
	}
	if version > s.Latest() {
		return version, fmt.Errorf("schema %s is at version %d, and this ebb knows only up to %d: upgrade ebb", s.schema, version, s.Latest())
	}
	return version, nil
}

// Migrate brings the set up to date, unless that would stop a logical subscriber. Any number of processes may call it at once.
func (s Set) Migrate(ctx context.Context, pool *pgxpool.Pool) error {
	if version, err := s.Version(ctx, pool); err != nil || version == s.Latest() {
		return err
	}
	// The lock lives in a transaction of its own, since a pooler would lose a session's.
	var refusal error
	err := pgx.BeginFunc(ctx, pool, func(lock pgx.Tx) error {
		if _, err := lock.Exec(ctx, migrationSettings); err != nil {
			return err
		}
		if _, err := lock.Exec(ctx, `SELECT pg_advisory_xact_lock($1)`, int64(migrationLock)); err != nil {
			return err
		}
		if refusal = s.CheckSubscribers(ctx, pool); refusal != nil {
			return refusal
		}
		return s.apply(ctx, pool)
	})
	if err != nil && refusal == nil {
		return fmt.Errorf("set up schema %s: %w: grant what is missing, or have a DBA apply the output of %s --print", s.schema, err, s.MigrateCommand())
	}
	return err
}

func (s Set) apply(ctx context.Context, pool *pgxpool.Pool) error {
	// CREATE SCHEMA IF NOT EXISTS asks for the privilege even when the schema is there.
	var exists bool
	if err := pool.QueryRow(ctx, `SELECT to_regnamespace($1) IS NOT NULL`, s.schema).Scan(&exists); err != nil {
		return err
	}
	if !exists {
		if _, err := pool.Exec(ctx, `CREATE SCHEMA `+s.schema); err != nil {
			return err
		}
	}
	var steps []*goose.Migration
	for i, name := range s.migrations() {
		steps = append(steps, goose.NewGoMigration(int64(i+1), &goose.GoFunc{RunTx: runFile(name)}, nil))
	}
	db := stdlib.OpenDBFromPool(pool)
	defer db.Close()
	provider, err := goose.NewProvider(goose.DialectPostgres, db, nil, goose.WithGoMigrations(steps...),
		goose.WithTableName(s.versionTable()), goose.WithDisableGlobalRegistry(true))
	if err != nil {
		return err
	}
	_, err = provider.Up(ctx)
	return err
}

// runFile applies one migration. It is not left to goose, which has no place for a transaction's settings.
func runFile(name string) func(context.Context, *sql.Tx) error {
	return func(ctx context.Context, tx *sql.Tx) error {
		statements, err := files.ReadFile(name)
		if err != nil {
			return err
		}
		if _, err := tx.ExecContext(ctx, migrationSettings); err != nil {
			return err
		}
		_, err = tx.ExecContext(ctx, string(statements))
		return err
	}
}

// Script returns one transaction that takes the set from a version to the latest, for a DBA to apply.
func (s Set) Script(from int64) (string, error) {
	var script strings.Builder
	script.WriteString("BEGIN;\n")
	if from == 0 {
		fmt.Fprintf(&script, "CREATE SCHEMA IF NOT EXISTS %s;\n%s", s.schema, s.versionTableSQL())
	}
	for i, name := range s.migrations()[min(from, s.Latest()):] {
		statements, err := files.ReadFile(name)
		if err != nil {
			return "", err
		}
		for line := range strings.Lines(string(statements)) {
			if !strings.HasPrefix(line, "-- +goose") {
				script.WriteString(line)
			}
		}
		fmt.Fprintf(&script, "INSERT INTO %s (version_id, is_applied) VALUES (%d, true);\n", s.versionTable(), from+int64(i)+1)
	}
	script.WriteString("COMMIT;\n")
	return script.String(), nil
}

// versionTableSQL makes the table as goose does.
func (s Set) versionTableSQL() string {
	return fmt.Sprintf(`CREATE TABLE IF NOT EXISTS %s (
	id integer PRIMARY KEY GENERATED BY DEFAULT AS IDENTITY,
	version_id bigint NOT NULL,
	is_applied boolean NOT NULL,
	tstamp timestamp NOT NULL DEFAULT now()
);
INSERT INTO %[1]s (version_id, is_applied) VALUES (0, true);
`, s.versionTable())
}
