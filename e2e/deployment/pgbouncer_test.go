//go:build tools

package deployment_test

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/internal/testkit/ebbtest"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

const serverPool = 4

// startPgBouncer pools a database in transaction mode, and returns the URL that leads through it.
func startPgBouncer(t *testing.T, db *pgtest.DB) string {
	program, err := exec.LookPath("pgbouncer")
	if err != nil {
		program = "/usr/sbin/pgbouncer"
	}
	version, err := exec.Command(program, "--version").Output()
	require.NoError(t, err, "install PgBouncer, or run .ci/tools")
	var major, minor int
	_, err = fmt.Sscanf(string(version), "PgBouncer %d.%d", &major, &minor)
	require.NoError(t, err)

	free, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, free.Close())
	port, server := free.Addr().(*net.TCPAddr).Port, db.Pool.Config().ConnConfig
	// Round robin gives a client another server connection for each transaction.
	config := fmt.Sprintf(`[databases]
shop = host=%s port=%d dbname=%s user=%s password=%s
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %d
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = %d
server_round_robin = 1
log_connections = 0
log_disconnections = 0
`, server.Host, server.Port, server.Database, server.User, server.Password, port, serverPool)
	if major > 1 || minor >= 21 {
		config += "max_prepared_statements = 0\n" // earlier versions cannot track them at all
	}
	if os.Geteuid() == 0 {
		config += "user = nobody\n"
	}
	file := filepath.Join(t.TempDir(), "pgbouncer.ini")
	require.NoError(t, os.WriteFile(file, []byte(config), 0o600))

	var log strings.Builder
	cmd := exec.CommandContext(t.Context(), program, file)
	cmd.Stderr = &log
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Wait() // the test's context has killed it
		if t.Failed() {
			t.Log(log.String())
		}
	})
	url := fmt.Sprintf("postgres://shop@127.0.0.1:%d/shop?sslmode=disable", port)
	require.Eventually(t, func() bool {
		conn, err := pgx.Connect(t.Context(), url)
		return err == nil && conn.Close(t.Context()) == nil
	}, time.Minute, 20*time.Millisecond)
	return url
}

// sessionState lists what the pool's server connections would hand on to the application.
// It leaves out the settings that PgBouncer keeps for each client.
func sessionState(t *testing.T, url string) (state []string) {
	for range serverPool {
		conn, err := pgx.Connect(t.Context(), url+"&default_query_exec_mode=simple_protocol")
		require.NoError(t, err)
		defer conn.Close(t.Context())
		// Each open transaction occupies one of them.
		rows, err := conn.PgConn().Exec(t.Context(), `BEGIN;
			SELECT 'setting ' || name FROM pg_settings WHERE source = 'session'
				AND lower(name) NOT IN ('application_name', 'client_encoding', 'datestyle', 'timezone', 'standard_conforming_strings')
			UNION ALL SELECT 'advisory lock ' || objid FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()
			UNION ALL SELECT 'prepared ' || statement FROM pg_prepared_statements
			UNION ALL SELECT 'cursor ' || name FROM pg_cursors
			UNION ALL SELECT 'temporary ' || relname FROM pg_class WHERE relnamespace = pg_my_temp_schema()`).ReadAll()
		require.NoError(t, err)
		for _, row := range rows[1].Rows {
			state = append(state, string(row[0]))
		}
		defer func() { require.NoError(t, conn.PgConn().Exec(t.Context(), "ROLLBACK").Close()) }()
	}
	return state
}

func TestEveryJobWorksThroughPgBouncerAndLeavesNoSessionState(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, shopSQL+backlogSQL, strings.Replace(shopPolicy, "workers: 1", "workers: 2", 1)+backlogRules)
	url := startPgBouncer(t, p.DB)
	p.Setenv("EBB_DATABASE_URL", url)
	require.Empty(t, sessionState(t, url)) // this also fills the pool
	const stays, comesBack = "id > 200 OR id = 7 AND line !~ '^event'", "id > 200 OR line !~ '^event'"
	afterRun, afterRestore := shopRows(p.DB, stays), shopRows(p.DB, comesBack)
	const files = `SELECT pg_relation_filenode(name) FROM unnest(ARRAY['logs', 'events_pkey']) name`
	filesBefore := p.Texts(files)

	for _, migration := range []*ebbtest.Process{p.Start("migrate"), p.Start("migrate")} {
		migration.Wait(0)
	}
	p.Ebb(0, "hold", "add", "dispute", "--table", "items", "--where", "order_id = 7")
	p.Run(0)
	require.Equal(t, afterRun, shopRows(p.DB, "true"))
	require.Equal(t, []string{"10 10", "10 10"}, p.Texts(`SELECT count(*) || ' ' || max(id) FROM logs UNION ALL SELECT count(*) || ' ' || max(id) FROM readings`))
	require.Empty(t, p.Text(`SELECT to_regclass('readings_old')`))
	require.NotEqual(t, filesBefore[0], p.Texts(files)[0], "the table was not switched")
	require.NotEqual(t, filesBefore[1], p.Texts(files)[1], "the index was not rebuilt")
	p.WaitFor(`SELECT vacuum_count > 0 FROM pg_stat_user_tables WHERE relname = 'events'`)
	p.RequireTidyArchive()

	p.Ebb(0, "restore", "--with-worker", "--rule", "orders", "--all")
	p.Run(0, "--rule", "orders")
	require.Equal(t, afterRestore, shopRows(p.DB, "true"))
	require.Empty(t, sessionState(t, url))
}

func TestTimeoutsAreLiftedThroughPgBouncerForOneStatementOnly(t *testing.T) {
	t.Parallel()
	db := pgtest.New(t)
	db.Exec(`ALTER DATABASE ` + db.Name + ` SET statement_timeout = '1s'`)
	url := startPgBouncer(t, db)
	require.Empty(t, sessionState(t, url))
	pool, err := postgres.Connect(t.Context(), url)
	require.NoError(t, err)
	defer pool.Close()

	require.NoError(t, postgres.Standalone(t.Context(), pool, time.Minute, "SELECT pg_sleep(1.5)"))
	require.NoError(t, postgres.Standalone(t.Context(), pool, time.Minute, "VACUUM pg_am"))
	require.ErrorContains(t, postgres.Standalone(t.Context(), pool, time.Minute, "VACUUM missing"), "missing")
	require.Empty(t, sessionState(t, url))

	ctx, abandon := context.WithCancel(t.Context())
	defer abandon()
	done := make(chan error, 1)
	go func() { done <- postgres.Standalone(ctx, pool, time.Minute, "SELECT pg_sleep(30)") }()
	db.WaitFor(`SELECT true FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'`)
	abandon()
	require.Error(t, <-done)
	require.Empty(t, sessionState(t, url))
}

func TestAMessageGoesThroughPgBouncerAndAnOriginIsRefused(t *testing.T) {
	t.Parallel()
	// A new slot waits for every open transaction of its server, so this test has its own.
	p := ebbtest.On(t, pgtest.On(t, pgtest.Server(t, nil)), shopSQL+`SELECT pg_replication_origin_create('ebb')`, "replication: {origin: ebb}"+shopPolicy)
	p.Exec(`SELECT pg_create_logical_replication_slot('capture', 'test_decoding')`)
	p.Setenv("EBB_DATABASE_URL", startPgBouncer(t, p.DB))
	p.Worker()
	require.Contains(t, p.Ebb(1, "run").Stdout, "a pooler would hand the replication origin on")
	require.EqualValues(t, 300, p.Int(`SELECT count(*) FROM events`))

	p.WritePolicy("replication: {message: ebb}" + shopPolicy)
	p.Run(0)
	require.EqualValues(t, 200, p.Int(`
		WITH decoded AS (SELECT xid::text, data FROM pg_logical_slot_peek_changes('capture', NULL, NULL))
		SELECT count(*) FROM decoded WHERE data ~ '^table public.events: DELETE' AND xid IN (SELECT xid FROM decoded WHERE data ~ 'prefix: ebb.*"rule":"events"')`))
}
