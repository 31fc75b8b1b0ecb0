// Package postgres opens connections and transactions with the settings that ebb's promises rely on.
package postgres

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/exaring/otelpgx"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgxpool"
)

const (
	connectTimeout = 5 * time.Second
	// connectAttempts lets a busy server, or one that wakes on demand, be slow at the start. A refusal is not repeated.
	connectAttempts = 3
	// Connections open on demand, so this only has to exceed what all rules' workers ask for at once.
	maxConnections = 64
	// A migration, a lease or a watched statement needs a connection beside the one at work.
	minConnections = 4
	oldestVersion  = 140000
)

// ErrBadURL leaves the URL out, because no parser can find the password in a malformed one.
var ErrBadURL = errors.New("the database URL cannot be read: write it as postgres://user:password@host:5432/database, " +
	"with special characters percent-encoded")

// Once goes in place of the arguments of a long statement that has none and is not repeated.
// The server then parses it a single time, and not also to describe it.
const Once = pgx.QueryExecModeExec

// Querier is a pool or a transaction.
type Querier interface {
	Exec(ctx context.Context, sql string, args ...any) (pgconn.CommandTag, error)
	Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error)
	QueryRow(ctx context.Context, sql string, args ...any) pgx.Row
}

// Connect opens a pool on url, or on the PG* variables if url is empty, and checks that the server answers.
func Connect(ctx context.Context, url string) (*pgxpool.Pool, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		return nil, ErrBadURL
	}
	if !strings.Contains(url, "pool_max_conns") {
		config.MaxConns = maxConnections
	}
	config.MaxConns = max(config.MaxConns, minConnections)
	config.MaxConnIdleTime = time.Minute
	conn := config.ConnConfig
	attempts := 1
	if conn.ConnectTimeout == 0 {
		conn.ConnectTimeout, attempts = connectTimeout, connectAttempts
	}
	// An unnamed statement is planned for its own parameters, so it never turns generic,
	// and it leaves no state behind for a transaction pooler to lose.
	conn.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	conn.RuntimeParams["client_encoding"] = "UTF8"
	if conn.RuntimeParams["application_name"] == "" {
		conn.RuntimeParams["application_name"] = "ebb"
	}
	// With pgx's own 8 kB, reading a segment spends a tenth of its time in system calls.
	conn.BuildFrontend = func(r io.Reader, w io.Writer) *pgproto3.Frontend {
		return pgproto3.NewFrontend(bufio.NewReaderSize(r, 128<<10), w)
	}
	conn.Tracer = otelpgx.NewTracer()
	dropReadOnly(config)
	dropJIT(config)

	pool, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	var version int
	for range attempts {
		err = pool.QueryRow(ctx, `SELECT current_setting('server_version_num')::int`).Scan(&version)
		if !pgconn.Timeout(err) && !errors.Is(err, context.DeadlineExceeded) {
			break
		}
	}
	switch {
	case err != nil:
		err = fmt.Errorf("cannot use PostgreSQL at %s: %w: check the server, and EBB_DATABASE_URL or the PG* variables",
			Address(pool), rootCause(err))
	case version < oldestVersion:
		err = fmt.Errorf("the server at %s runs PostgreSQL %d: ebb needs 14 or later", Address(pool), version/10000)
	default:
		return pool, nil
	}
	pool.Close()
	return nil, err
}

// Beside opens a small pool with another's settings, whose connections that one's work cannot take.
func Beside(ctx context.Context, pool *pgxpool.Pool, connections int32) (*pgxpool.Pool, error) {
	config := pool.Config()
	config.MaxConns, config.MinConns, config.MinIdleConns = connections, 0, 0
	return pgxpool.NewWithConfig(ctx, config)
}

// Address names the pool's database without its credentials.
func Address(pool *pgxpool.Pool) string {
	conn := pool.Config().ConnConfig
	return net.JoinHostPort(conn.Host, strconv.Itoa(int(conn.Port))) + "/" + DatabaseName(pool)
}

// DatabaseName is the last part of Address. It stays the same when the database moves to another server.
func DatabaseName(pool *pgxpool.Pool) string {
	conn := pool.Config().ConnConfig
	return cmp.Or(conn.Database, conn.User)
}

// rootCause picks one line out of pgx's list of attempts.
func rootCause(err error) error {
	if server, ok := errors.AsType[*pgconn.PgError](err); ok {
		return server
	}
	if network, ok := errors.AsType[*net.OpError](err); ok {
		return network.Err
	}
	return err
}

// TakesWrites reports whether the server is a primary on which this role may write.
func TakesWrites(ctx context.Context, pool *pgxpool.Pool) (writable bool, err error) {
	err = pool.QueryRow(ctx, `SELECT NOT current_setting('transaction_read_only')::bool`).Scan(&writable)
	return writable, err
}

// RequirePrimary refuses a server that takes no writes.
func RequirePrimary(ctx context.Context, pool *pgxpool.Pool) error {
	var standby, readOnly bool
	err := pool.QueryRow(ctx, `SELECT pg_is_in_recovery(), current_setting('transaction_read_only')::bool`).Scan(&standby, &readOnly)
	switch {
	case err != nil:
		return err
	case standby:
		return fmt.Errorf("%s is a read-only standby: point EBB_DATABASE_URL at the primary (ebb plan works here)", Address(pool))
	case readOnly:
		return fmt.Errorf("%s is read-only for this role: turn default_transaction_read_only off (ebb plan works here)", Address(pool))
	}
	return nil
}
