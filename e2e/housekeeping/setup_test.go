package housekeeping_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/internal/testkit/ebbtest"
	"github.com/ebb/ebb/internal/testkit/pgtest"
	"github.com/ebb/ebb/job"
)

func TestDemoRunsOnServersOfItsOwnAndLeavesNone(t *testing.T) {
	t.Parallel()
	s := newScene(t, deletes, eventsSQL, rule("events"))
	// The servers name this folder in their command lines. PostgreSQL's user must be able to enter it.
	scratch, err := os.MkdirTemp("", "ebb-demo-test-")
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, os.RemoveAll(scratch)) })
	require.NoError(t, os.Chmod(scratch, 0o755))
	s.Setenv("TMPDIR", scratch)
	serversRun := func() bool {
		processes, err := exec.Command("ps", "-A", "-ww", "-o", "args=").Output()
		require.NoError(t, err)
		return strings.Contains(string(processes), scratch)
	}

	demo := s.Start("demo", "--json")
	demo.AwaitStderr("filling sample tables")
	require.True(t, serversRun())
	result := ebbtest.Decode[struct {
		job.Report
		Archive string
	}](t, demo.Wait(0))
	require.False(t, serversRun())

	orders := ruleOf(t, result.Report, "orders").Tables[0]
	require.NotZero(t, orders.Archived)
	files := postgres.Literal(s.Path(filepath.Join(result.Archive, orders.Table, "*", "*.parquet")))
	require.Equal(t, s.Texts("SELECT $1::bigint", orders.Archived), pgtest.DuckDB(t, "SELECT count(*) FROM read_parquet("+files+")"))
	s.requireNoLedger()
}

const ledgerShapeSQL = `
	SELECT concat_ws(' ', table_name, column_name, udt_name, is_nullable, column_default, identity_generation)
	FROM information_schema.columns WHERE table_schema = 'ebb'
	UNION ALL SELECT indexdef FROM pg_indexes WHERE schemaname = 'ebb'
	UNION ALL SELECT conname || pg_get_constraintdef(oid) FROM pg_constraint WHERE connamespace = 'ebb'::regnamespace
	UNION ALL SELECT concat(relname, reloptions) FROM pg_class WHERE relnamespace = 'ebb'::regnamespace
	UNION ALL SELECT concat(version_id, is_applied) FROM ebb.schema_version
	UNION ALL SELECT count(*)::text FROM ebb.ledger`

func TestPrintedMigrationEqualsThatOfSeveralCommandsAtOnce(t *testing.T) {
	t.Parallel()
	byHand, byEbb := newScene(t, deletes, eventsSQL, rule("events")), newScene(t, deletes, "")
	script := byHand.Ebb(0, "migrate", "--print").Stdout
	byHand.requireNoLedger()
	byHand.Exec(script)

	// The smallest pool that a URL can ask for must do.
	byEbb.Setenv("EBB_DATABASE_URL", byEbb.URL+"&pool_max_conns=1")
	for _, migration := range []*ebbtest.Process{byEbb.Start("migrate"), byEbb.Start("migrate"), byEbb.Start("migrate")} {
		migration.Wait(0)
	}
	requireSame(t, byEbb.Texts(ledgerShapeSQL), byHand.Texts(ledgerShapeSQL), "the ledger")

	// A role that may create nothing can use the ledger that a DBA made.
	_, url := byHand.Role("GRANT USAGE ON SCHEMA ebb TO %s", "GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA ebb, public TO %s")
	byHand.Setenv("EBB_DATABASE_URL", url)
	byHand.run(0)
	byHand.requireRemoved("events", "id <= 200")
}

func TestNewerLedgerIsRefused(t *testing.T) {
	t.Parallel()
	s := newScene(t, deletes, eventsSQL, rule("events"))
	s.migrate()
	s.Exec("INSERT INTO ebb.schema_version (version_id, is_applied) VALUES (9999, true)")

	for _, command := range [][]string{{"run", "--with-worker"}, {"plan"}, {"worker"}, {"migrate"}} {
		requireOneLine(t, s.Ebb(1, command...).Stderr, "version 9999.*upgrade ebb")
	}
	s.requireUntouched("events")
}
