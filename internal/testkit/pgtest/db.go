package pgtest

import (
	"context"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/local"
)

const waitLimit = time.Minute

// DB is one test's database, reached as a superuser. Its methods fail that
// test on any error, and may be used in its cleanups.
type DB struct {
	URL  string
	Name string
	Pool *pgxpool.Pool

	t testing.TB
}

// New returns a fresh database on the shared server.
func New(t testing.TB) *DB {
	t.Helper()
	return NewWith(t, "")
}

// NewWith is New with options for CREATE DATABASE, such as "ENCODING 'LATIN1'".
// The template is template0 unless they name one.
func NewWith(t testing.TB, createOptions string) *DB {
	t.Helper()
	return openTemporary(t, postgres.get(t), createOptions)
}

// On returns a fresh database on a test's own server. It goes with that server,
// which the test may therefore leave crashed.
func On(t testing.TB, server *local.Postgres) *DB {
	t.Helper()
	return open(t, server, create(t, server, ""))
}

// At returns this database as a standby of its server has it.
func (db *DB) At(standby *local.Postgres) *DB {
	db.t.Helper()
	return open(db.t, standby, db.Name)
}

// Copy returns a copy of a database that is on this server and not in use. It is dropped when t ends.
func (db *DB) Copy(t testing.TB, server *local.Postgres) *DB {
	t.Helper()
	options := "TEMPLATE " + db.Name
	if db.Int("SELECT current_setting('server_version_num')::int") >= 150000 {
		options += " STRATEGY FILE_COPY" // the default would write all of it to the WAL
	}
	db.Pool.Reset()
	return openTemporary(t, server, options)
}

func openTemporary(t testing.TB, server *local.Postgres, options string) *DB {
	t.Helper()
	name := create(t, server, options)
	t.Cleanup(func() { require.NoError(t, administer(server, "DROP DATABASE IF EXISTS "+name+" WITH (FORCE)")) })
	return open(t, server, name)
}

func create(t testing.TB, server *local.Postgres, options string) string {
	t.Helper()
	name := "test_" + randomName()
	if !strings.Contains(strings.ToLower(options), "template") {
		options += " TEMPLATE template0"
	}
	require.NoError(t, administer(server, "CREATE DATABASE "+name+" "+options))
	return name
}

func administer(server *local.Postgres, sql string) error {
	ctx, cancel := context.WithTimeout(context.Background(), waitLimit)
	defer cancel()
	conn, err := pgx.Connect(ctx, server.URL("postgres"))
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, sql)
	return err
}

func open(t testing.TB, server *local.Postgres, name string) *DB {
	t.Helper()
	db := &DB{URL: server.URL(name), Name: name, t: t}
	config, err := pgxpool.ParseConfig(db.URL)
	require.NoError(t, err)
	// The default follows the number of cores, and so would a test's outcome.
	config.MaxConns = 16
	config.ConnConfig.RuntimeParams["client_encoding"] = "UTF8"
	db.Pool, err = pgxpool.NewWithConfig(context.Background(), config)
	require.NoError(t, err)
	t.Cleanup(func() {
		closed := make(chan struct{})
		go func() {
			db.Pool.Close()
			close(closed)
		}()
		select {
		case <-closed:
		case <-time.After(10 * time.Second):
			t.Errorf("%d connections were never given back to the pool", db.Pool.Stat().AcquiredConns())
		}
	})
	return db
}

// Exec runs a statement, or several if there are no arguments.
func (db *DB) Exec(sql string, args ...any) {
	db.t.Helper()
	if len(args) > 0 {
		args = uncached(args)
	}
	_, err := db.Pool.Exec(context.Background(), sql, args...)
	require.NoError(db.t, err, sql)
}

// uncached keeps a query working after the test has altered its tables.
func uncached(args []any) []any {
	return append([]any{pgx.QueryExecModeDescribeExec}, args...)
}

// Int returns the one value of a query's first row.
func (db *DB) Int(sql string, args ...any) int64 {
	db.t.Helper()
	var value int64
	require.NoError(db.t, db.Pool.QueryRow(context.Background(), sql, uncached(args)...).Scan(&value), sql)
	return value
}

// Text is Texts for a query that must return exactly one row.
func (db *DB) Text(sql string, args ...any) string {
	db.t.Helper()
	values := db.Texts(sql, args...)
	require.Len(db.t, values, 1, sql)
	return values[0]
}

// Texts returns a query's first column as PostgreSQL prints it, whatever its
// type. A null is the empty string.
func (db *DB) Texts(sql string, args ...any) []string {
	db.t.Helper()
	args = append([]any{pgx.QueryResultFormats{pgx.TextFormatCode}}, uncached(args)...)
	rows, err := db.Pool.Query(context.Background(), sql, args...)
	require.NoError(db.t, err, sql)
	defer rows.Close()
	var values []string
	for rows.Next() {
		values = append(values, string(rows.RawValues()[0]))
	}
	require.NoError(db.t, rows.Err(), sql)
	return values
}

// Begin opens a transaction on a connection of its own, which closes, and so
// rolls back, when the test ends.
func (db *DB) Begin() pgx.Tx {
	db.t.Helper()
	ctx := context.Background()
	conn, err := pgx.ConnectConfig(ctx, db.Pool.Config().ConnConfig)
	require.NoError(db.t, err)
	db.t.Cleanup(func() { _ = conn.Close(ctx) })
	tx, err := conn.Begin(ctx)
	require.NoError(db.t, err)
	return tx
}

// Role creates a login role with no privileges, then runs each grant: a whole
// statement in which %s stands for the role.
func (db *DB) Role(grants ...string) (name, roleURL string) {
	db.t.Helper()
	name, password := "role_"+randomName(), randomName()
	db.Exec("CREATE ROLE " + name + " LOGIN PASSWORD '" + password + "'")
	for _, grant := range grants {
		db.Exec(strings.ReplaceAll(grant, "%s", name))
	}
	u, err := url.Parse(db.URL)
	require.NoError(db.t, err)
	u.User = url.UserPassword(name, password)
	return name, u.String()
}

// WaitFor polls until a query returns true. No row, or a null, counts as false.
func (db *DB) WaitFor(sql string, args ...any) {
	db.t.Helper()
	for limit := time.Now().Add(waitLimit); time.Now().Before(limit); time.Sleep(10 * time.Millisecond) {
		if values := db.Texts(sql, args...); len(values) > 0 && values[0] == "t" {
			return
		}
	}
	db.t.Fatalf("still not true after %s: %s", waitLimit, sql)
}

// Sorted returns the first column of a query's rows, sorted as text.
func (db *DB) Sorted(sql string) []string {
	db.t.Helper()
	return slices.Sorted(slices.Values(db.Texts(sql)))
}

// Dump lists the rows of each table or subquery as sorted text.
func (db *DB) Dump(tables ...string) (rows [][]string) {
	db.t.Helper()
	for _, table := range tables {
		rows = append(rows, db.Sorted("SELECT ebb_row::text FROM "+table+" AS ebb_row"))
	}
	return rows
}
