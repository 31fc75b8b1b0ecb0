package deployment_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/internal/testkit/ebbtest"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

func TestASubscriberToAllTablesFollowsEveryJob(t *testing.T) {
	t.Parallel()
	// A new slot waits for every open transaction of its server, so this test has its own.
	server := pgtest.Server(t, map[string]string{"wal_retrieve_retry_interval": "50ms"})
	const rules = `  - {name: logs, table: logs, age: at, keep: 90d, action: delete, switch: {above: 60%}}
  - {name: clicks, table: clicks, age: at, keep: 90d, action: delete}
`
	p := ebbtest.On(t, pgtest.On(t, server), shopSQL+backlogSQL+`
		CREATE TABLE clicks AS SELECT * FROM events;
		CREATE TABLE marker (id int PRIMARY KEY);
		CREATE PUBLICATION everything FOR ALL TABLES`, shopPolicy+rules+storesPolicy)
	p.Ebb(0, "migrate")
	addStores(t, p)
	p.Worker()
	p.Ebb(0, "calls", "rotate")
	require.Empty(t, p.Texts(`
		SELECT oid::regclass FROM pg_class c WHERE relkind = 'r' AND relpersistence = 'p' AND relnamespace::regnamespace::text ~ '^ebb'
		AND relreplident = 'd' AND NOT EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND indisprimary)`), "tables with no replica identity")

	const keyless = "public.clicks publishes its deletes but has no replica identity"
	require.Contains(t, p.Ebb(0, "plan", "--rule", "clicks").Stdout, keyless)
	require.Contains(t, p.Ebb(1, "run", "--rule", "clicks").Stdout, keyless)
	require.EqualValues(t, 300, p.Int("SELECT count(*) FROM clicks"))
	p.Exec("ALTER TABLE clicks REPLICA IDENTITY FULL")

	subscriber := pgtest.On(t, server)
	load(t, subscriber, dump(t, p.DB, "--rows-per-insert=1000"))
	// Within one server, CREATE SUBSCRIPTION would wait for itself if it made the slot.
	p.Exec(`SELECT pg_create_logical_replication_slot('everything', 'pgoutput')`)
	subscriber.Exec(`CREATE SUBSCRIPTION everything CONNECTION ` + postgres.Literal(p.URL) + ` PUBLICATION everything WITH (create_slot = false, copy_data = false)`)

	want := shopRows(p.DB, "id > 200 OR id % 10 = 3 AND line !~ '^event'")
	useStores(t, p)
	p.Ebb(0, "run")
	p.Ebb(0, "restore", "--rule", "orders", "--match", "customer=3")
	p.Ebb(0, "hold", "release", "restore-1")
	p.Exec("INSERT INTO marker VALUES (1)")
	subscriber.WaitFor("SELECT count(*) = 1 FROM marker")

	require.Equal(t, want, shopRows(subscriber, "true"))
	require.Equal(t, []string{"10", "100"}, subscriber.Texts("SELECT count(*) FROM logs UNION ALL SELECT count(*) FROM clicks"))
	for _, table := range p.Texts(`SELECT format('%I.%I', schemaname, tablename) FROM pg_publication_tables`) {
		rows := `SELECT whole::text FROM ` + table + ` whole ORDER BY 1`
		require.Equal(t, p.Texts(rows), subscriber.Texts(rows), table)
	}
}

func TestASubscriberFollowsTheUpgradeOfEachRelease(t *testing.T) {
	t.Parallel()
	server := pgtest.Server(t, map[string]string{"wal_retrieve_retry_interval": "50ms"})
	for _, fixture := range []string{"v0.1/half-done", "v0.2/half-done", "v0.2/lived-in"} {
		p := ebbtest.On(t, pgtest.On(t, server), "", shopPolicy+storesPolicy)
		require.NoError(t, os.WriteFile(p.Path("stage.yaml"), []byte(read(t, "../../examples/stage/stage.yaml")), 0o600))
		subscriber := pgtest.On(t, server)
		for _, db := range []*pgtest.DB{p.DB, subscriber} {
			load(t, db, read(t, "testdata/"+fixture+"/database.sql"))
			db.Exec(`CREATE TABLE marker (id int PRIMARY KEY)`)
		}
		p.Exec(`CREATE PUBLICATION everything FOR ALL TABLES`)
		p.Exec(`SELECT pg_create_logical_replication_slot($1, 'pgoutput')`, p.Name)
		subscriber.Exec(`CREATE SUBSCRIPTION ` + p.Name + ` CONNECTION ` + postgres.Literal(p.URL) + ` PUBLICATION everything WITH (create_slot = false, copy_data = false)`)

		const version = `SELECT max(version_id) FROM ebb.schema_version`
		before := p.Int(version)
		statements := strings.Split(p.Ebb(1, "migrate").Stderr, "\n\n")[1]
		require.Equal(t, before, p.Int(version))
		subscriber.Exec(statements)
		subscriber.Exec(statements) // a DBA may well do it twice
		p.Ebb(0, "migrate", "--subscribers-ready")
		p.Exec("INSERT INTO marker VALUES (1)")
		subscriber.WaitFor("SELECT count(*) = 1 FROM marker")
		require.Equal(t, p.Int(version), subscriber.Int(version))
	}
}
