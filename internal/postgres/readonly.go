package postgres

import (
	"context"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

// readOnlyLife is how long a pool keeps a connection that takes no writes. It spares a command that reads
// a standby from connecting for each statement.
const readOnlyLife = 2 * time.Second

// Keys of a connection's custom data.
const (
	openedAt     = "ebb.opened_at"
	refusedWrite = "ebb.refused_write"
)

// dropReadOnly makes a pool replace its read-only connections. One that was opened during a failover
// would stay so after the address leads to a primary again.
func dropReadOnly(config *pgxpool.Config) {
	survives := config.ConnConfig.OnPgError
	config.ConnConfig.OnPgError = func(conn *pgconn.PgConn, err *pgconn.PgError) bool {
		if err.Code == pgerrcode.ReadOnlySQLTransaction {
			conn.CustomData()[refusedWrite] = true // a proxy may not pass on the server's own report
		}
		return survives(conn, err)
	}
	config.PrepareConn = func(_ context.Context, c *pgx.Conn) (usable bool, _ error) {
		conn := c.PgConn()
		data := conn.CustomData()
		opened, known := data[openedAt].(time.Time)
		if !known {
			data[openedAt] = time.Now()
			return true, nil
		}
		readOnly := conn.ParameterStatus("default_transaction_read_only") == "on" || conn.ParameterStatus("in_hot_standby") == "on"
		return data[refusedWrite] == nil && (!readOnly || time.Since(opened) < readOnlyLife), nil
	}
}
