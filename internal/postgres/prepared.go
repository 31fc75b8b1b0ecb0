package postgres

import (
	"context"

	"github.com/jackc/pgx/v5"
)

const ownsSessionKey = "ebb owns the session"

// ownsSession reports whether the connection leads straight to one server process. A pooler
// greets its clients with a process ID of its own making, and may lose a prepared statement.
func ownsSession(ctx context.Context, conn *pgx.Conn) (bool, error) {
	known := conn.PgConn().CustomData()
	owns, asked := known[ownsSessionKey].(bool)
	if asked {
		return owns, nil
	}
	err := conn.QueryRow(ctx, `SELECT pg_backend_pid() = $1::bigint`, int64(conn.PgConn().PID())).Scan(&owns)
	if err == nil {
		known[ownsSessionKey] = owns
	}
	return owns, err
}

// QueryPrepared is Query for a look-up in the catalog, which takes longer to parse and plan than to run, and is
// repeated for each table. In a transaction whose session can keep statements, the statement is prepared once.
func QueryPrepared(ctx context.Context, db Querier, sql string, args ...any) (pgx.Rows, error) {
	if tx, ok := db.(pgx.Tx); ok {
		if owns, _ := tx.Conn().PgConn().CustomData()[ownsSessionKey].(bool); owns {
			args = append([]any{pgx.QueryExecModeCacheStatement}, args...)
		}
	}
	return db.Query(ctx, sql, args...)
}
