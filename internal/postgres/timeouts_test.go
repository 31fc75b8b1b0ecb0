package postgres_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/dbschema"
	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func connect(t *testing.T, db *pgtest.DB) *pgxpool.Pool {
	pool, err := postgres.Connect(t.Context(), db.URL)
	require.NoError(t, err)
	t.Cleanup(pool.Close)
	return pool
}

// connectImpatient gives new sessions each timeout that this server knows, at one second.
func connectImpatient(t *testing.T, db *pgtest.DB) *pgxpool.Pool {
	for _, name := range db.Texts(`SELECT name FROM pg_settings
		WHERE name IN ('statement_timeout', 'lock_timeout', 'transaction_timeout', 'idle_in_transaction_session_timeout')`) {
		db.Exec(fmt.Sprintf("ALTER DATABASE %s SET %s = '1s'", db.Name, name))
	}
	return connect(t, db)
}

func TestCommitsAreDurableAndNeverWeakerThanAskedFor(t *testing.T) {
	t.Parallel()
	db := pgtest.New(t)
	for set, want := range map[string]string{"off": "local", "local": "local", "on": "on", "remote_apply": "remote_apply"} {
		db.Exec(fmt.Sprintf("ALTER DATABASE %s SET synchronous_commit = %s", db.Name, set))
		var got string
		require.NoError(t, postgres.Write(t.Context(), connect(t, db), postgres.NoTimeout, func(tx pgx.Tx) error {
			return tx.QueryRow(t.Context(), `SHOW synchronous_commit`).Scan(&got)
		}))
		require.Equal(t, want, got)
	}
}

func TestATransactionOutlastsTheRolesTimeouts(t *testing.T) {
	t.Parallel()
	require.NoError(t, postgres.Read(t.Context(), connectImpatient(t, pgtest.New(t)), postgres.NoTimeout, func(tx pgx.Tx) error {
		_, err := tx.Exec(t.Context(), `SELECT pg_sleep(1.5)`)
		return err
	}))
}

func TestAStandaloneStatementOutlastsTheRolesTimeoutsAndRestoresThem(t *testing.T) {
	t.Parallel()
	db := pgtest.New(t)
	db.Exec(`CREATE TABLE events (id int PRIMARY KEY)`)
	writer := db.Begin()
	_, err := writer.Exec(t.Context(), `INSERT INTO events VALUES (1)`)
	require.NoError(t, err)
	pool := connectImpatient(t, db)
	const reindex = "REINDEX INDEX CONCURRENTLY events_pkey"
	err = postgres.Standalone(t.Context(), pool, 1500*time.Millisecond, reindex)
	require.True(t, postgres.IsLockTimeout(err), "its own patience must still end it: %v", err)

	done := make(chan error, 1)
	go func() { done <- postgres.Standalone(t.Context(), pool, time.Minute, reindex) }()
	db.WaitFor(`SELECT true FROM pg_locks JOIN pg_stat_activity USING (pid) WHERE datname = current_database() AND waitstart < now() - interval '1.5s'`)
	require.NoError(t, writer.Commit(t.Context()))
	require.NoError(t, <-done)

	require.Equal(t, pgerrcode.UndefinedTable, postgres.Code(postgres.Standalone(t.Context(), pool, time.Minute, "VACUUM missing")))
	conns := pool.AcquireAllIdle(t.Context())
	require.NotEmpty(t, conns)
	for _, conn := range conns {
		defer conn.Release()
		var timeout string
		require.NoError(t, conn.QueryRow(t.Context(), `SHOW statement_timeout`).Scan(&timeout))
		require.Equal(t, "1s", timeout)
	}
}

func TestAMigrationOutlastsTheRolesTimeouts(t *testing.T) {
	t.Parallel()
	db := pgtest.New(t)
	db.Exec(`
		CREATE FUNCTION slow() RETURNS event_trigger LANGUAGE plpgsql AS $$
		BEGIN PERFORM pg_sleep(1.5) FROM pg_event_trigger_ddl_commands() WHERE object_identity = 'ebb.hold' AND command_tag = 'CREATE TABLE'; END $$;
		CREATE EVENT TRIGGER slow ON ddl_command_end EXECUTE FUNCTION slow()`)
	require.NoError(t, dbschema.Ledger.Migrate(t.Context(), connectImpatient(t, db)))
	require.Equal(t, dbschema.Ledger.Latest(), db.Int(`SELECT max(version_id) FROM ebb.schema_version`))
}
