package postgres

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jackc/pgx/v5/pgxpool"
)

// Label lets whoever decodes the WAL tell a transaction from the application's. The zero value is none.
type Label struct {
	// Prefix, if set, is that of a logical message which begins the transaction.
	Prefix  string
	Message Message
	// Origin, if set, is the replication origin under which it commits.
	Origin string
}

// Message is the content of a label's logical message.
type Message struct {
	Rule   string `json:"rule"`
	Action string `json:"action"`
	Run    int64  `json:"run"`
	// Partition is the one that is dropped.
	Partition string `json:"partition,omitempty"`
}

// ErrPooledOrigin refuses an origin where another client could inherit it.
var ErrPooledOrigin = errors.New("a pooler would hand the replication origin on to its next client, and hide that client's writes: " +
	"connect ebb straight to PostgreSQL, or use replication.message in place of origin")

// Write is the package's Write under the label.
func (l Label) Write(ctx context.Context, pool *pgxpool.Pool, timeout time.Duration, work func(pgx.Tx) error) error {
	return l.onConnection(ctx, pool, func(conn *pgx.Conn) error {
		return transact(ctx, conn, "READ COMMITTED", timeout, writerIdleTimeout, func(tx pgx.Tx) error {
			if l.Prefix != "" {
				emit := l.emit()
				if _, err := tx.Exec(ctx, emit.SQL, emit.Args...); err != nil {
					return err
				}
			}
			return work(tx)
		})
	})
}

func (l Label) emit() Typed {
	content, _ := json.Marshal(l.Message) // it has only text and numbers
	return Typed{
		SQL: `SELECT pg_logical_emit_message(true, $1, $2::text)`, Args: []any{l.Prefix, string(content)}, Types: []uint32{pgtype.TextOID, pgtype.TextOID},
	}
}

// An origin serves one session at a time, so transactions queue for it. The idle timeouts take it from a worker that froze.
const (
	claimOriginSQL = `SET idle_session_timeout = '1min'; SET idle_in_transaction_session_timeout = '1min';
		SET LOCAL statement_timeout = 0; SET LOCAL lock_timeout = '15min';
		SELECT pg_advisory_lock(hashtextextended('ebb origin ' || %[1]s, 0)); SELECT pg_replication_origin_session_setup(%[1]s)`
	releaseOriginSQL = `SELECT pg_replication_origin_session_reset(); SELECT pg_advisory_unlock(hashtextextended('ebb origin ' || %s, 0));
		RESET idle_session_timeout; RESET idle_in_transaction_session_timeout`
)

// onConnection lends a connection that has the label's origin, from before BEGIN until after COMMIT.
func (l Label) onConnection(ctx context.Context, pool *pgxpool.Pool, use func(*pgx.Conn) error) error {
	conn, err := l.acquire(ctx, pool)
	if err != nil {
		return err
	}
	defer conn.Release() // the pool closes a connection that is still in a transaction
	if l.Origin != "" {
		defer func() {
			// No other work may ever get a connection that has the origin.
			if _, err := conn.Exec(ctx, fmt.Sprintf(releaseOriginSQL, Literal(l.Origin))); err != nil {
				_ = conn.Conn().Close(ctx)
			}
		}()
	}
	return use(conn.Conn())
}

func (l Label) acquire(ctx context.Context, pool *pgxpool.Pool) (conn *pgxpool.Conn, err error) {
	if l.Origin == "" {
		return pool.Acquire(ctx)
	}
	// A session that ends gives up its lock just before its origin.
	inUse := func(err error) bool { return Code(err) == pgerrcode.ObjectInUse }
	err = retry(ctx, LockRetryLimit, inUse, func() error {
		if conn, err = pool.Acquire(ctx); err != nil {
			return err
		}
		if err = l.claimOrigin(ctx, conn.Conn()); err != nil {
			_ = conn.Conn().Close(ctx) // it may have the lock
			conn.Release()
		}
		return err
	})
	if inUse(err) {
		err = fmt.Errorf("a session outside this database's ebb has replication origin %s: give each database an origin of its own", l.Origin)
	}
	return conn, err
}

func (l Label) claimOrigin(ctx context.Context, conn *pgx.Conn) error {
	if err := RequireOwnSession(ctx, conn); err != nil {
		return err
	}
	_, err := conn.Exec(ctx, fmt.Sprintf(claimOriginSQL, Literal(l.Origin)))
	return err
}

// RequireOwnSession returns ErrPooledOrigin unless the connection leads straight to PostgreSQL.
func RequireOwnSession(ctx context.Context, conn *pgx.Conn) error {
	owns, err := ownsSession(ctx, conn)
	if err == nil && !owns {
		return ErrPooledOrigin
	}
	return err
}
