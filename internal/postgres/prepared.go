package postgres

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// ownsSession reports whether the connection leads straight to one server process. A pooler
// greets its clients with a process ID of its own making, and may lose a prepared statement.
func ownsSession(ctx context.Context, conn *pgx.Conn) (bool, error) {
	const key = "ebb owns the session"
	known := conn.PgConn().CustomData()
	owns, asked := known[key].(bool)
	if asked {
		return owns, nil
	}
	err := conn.QueryRow(ctx, `SELECT pg_backend_pid() = $1::bigint`, int64(conn.PgConn().PID())).Scan(&owns)
	if err == nil {
		known[key] = owns
	}
	return owns, err
}
