package postgres

import (
	"context"

	"github.com/jackc/pgx/v5"
)

const timeoutSettings = `pg_settings WHERE name IN ('statement_timeout', 'lock_timeout', 'transaction_timeout')`

// execWithoutTimeouts lifts the session's timeouts for one statement that cannot be in a transaction.
//
// The three steps go out in one write. A transaction pooler such as PgBouncer keeps a client on one
// server connection until all that it sent is answered, and closes that connection if the client
// dies first. So the statement gets the settings, and no other client does.
func execWithoutTimeouts(ctx context.Context, conn *pgx.Conn, sql string) error {
	var limited bool
	if err := conn.QueryRow(ctx, `SELECT EXISTS (SELECT FROM `+timeoutSettings+` AND setting <> '0')`).Scan(&limited); err != nil {
		return err
	}
	if !limited {
		_, err := conn.Exec(ctx, sql)
		return err
	}
	pipeline := conn.PgConn().StartPipeline(ctx)
	for _, step := range []string{
		`SELECT set_config(name, '0', false) FROM ` + timeoutSettings,
		sql,
		`SELECT set_config(name, NULL, false) FROM ` + timeoutSettings, // NULL resets
	} {
		pipeline.SendQueryParams(step, nil, nil, nil, nil)
		// A step of its own transaction runs even if the one before it failed.
		pipeline.SendPipelineSync()
	}
	if err := pipeline.Flush(); err != nil {
		_ = pipeline.Close() // it would only repeat the error
		return err
	}
	return pipeline.Close()
}
