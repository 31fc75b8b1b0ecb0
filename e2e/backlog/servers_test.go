package backlog

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/testkit/ebbtest"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

func serverVersion(db *pgtest.DB) int64 {
	return db.Int(`SELECT current_setting('server_version_num')::int / 10000`)
}

func TestAFixedCostAboveTheTargetDoesNotShrinkBatches(t *testing.T) {
	bothActions(t, func(t *testing.T, action string) {
		p := ebbtest.New(t, events+logBatches+`
			CREATE FUNCTION slow() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM pg_sleep(0.3); RETURN NULL; END $$;
			CREATE TRIGGER slow AFTER DELETE ON events EXECUTE FUNCTION slow()`, policy(action, "pace: {workers: 1}"))
		p.Run(0, "--window", "1min")
		require.EqualValues(t, 1000, p.Int(`SELECT count(*) FROM events`))
		require.Greater(t, p.Int(`SELECT max(rows) FROM batches`), int64(500))
	})
}

func TestAHoldSurvivesACrashUnderAsynchronousCommit(t *testing.T) {
	t.Parallel()
	// Nothing but a synchronous commit writes the WAL out in time.
	server := pgtest.Server(t, map[string]string{"wal_writer_delay": "10s", "bgwriter_lru_maxpages": "0", "autovacuum": "off"})
	p := ebbtest.On(t, pgtest.On(t, server), events, policy("delete"))
	p.Exec(`ALTER DATABASE ` + p.Name + ` SET synchronous_commit = off`)
	p.Ebb(0, "migrate")
	p.Exec(`CHECKPOINT`)
	p.Ebb(0, "hold", "add", "dispute", "--table", "events", "--where", "true")
	server.Crash()
	require.NoError(t, server.Restart(t.Context()))
	require.Contains(t, p.Ebb(0, "hold", "list").Stdout, "dispute")
}

func TestAWALArchiverHoldsNoRunUp(t *testing.T) {
	t.Parallel()
	p := ebbtest.On(t, pgtest.On(t, pgtest.Server(t, nil)), events, policy("delete", "pace: {max_replica_lag: 1s, rows_per_second: 4000}"))
	p.Exec(`SELECT pg_create_physical_replication_slot('archiver', true)`)
	program := filepath.Join(filepath.Dir(pgtest.Program(t, "pg_basebackup")), "pg_receivewal")
	archiver := exec.CommandContext(t.Context(), program, "--dbname", p.URL, "--directory", t.TempDir(), "--slot", "archiver", "--no-loop", "--status-interval", "1")
	require.NoError(t, archiver.Start())
	t.Cleanup(func() { _ = archiver.Wait() }) // the test's context has killed it
	p.WaitFor(`SELECT state = 'streaming' FROM pg_stat_replication`)
	p.Exec(`SELECT pg_switch_wal()`)
	p.WaitFor(`SELECT flush_lsn IS NOT NULL FROM pg_stat_replication`)
	p.Run(0, "--window", "1min")
	require.EqualValues(t, 1000, p.Int(`SELECT count(*) FROM events`))
}

func TestAChildOfATemporalKeyStaysWhileOneOfItsParentsDoes(t *testing.T) {
	t.Parallel()
	db := pgtest.New(t)
	key, reference, child := "PRIMARY KEY (id, valid WITHOUT OVERLAPS)", ", FOREIGN KEY (event, PERIOD valid) REFERENCES events (id, PERIOD valid)", "{table: parts}"
	if serverVersion(db) < 18 {
		// The nearest that an older server has: the same index, and a join that the policy gives.
		key, reference, child = "EXCLUDE USING gist (id WITH =, valid WITH &&)", "", "{table: parts, join: {event: id}}"
	}
	p := ebbtest.On(t, db, fmt.Sprintf(`
		CREATE TABLE events (id int4range, valid daterange, at timestamptz, %s);
		CREATE TABLE parts (n int PRIMARY KEY, event int4range, valid daterange %s);
		INSERT INTO events VALUES ('[1,1]', '[2020-01-01,2021-01-01)', '2021-01-01Z'), ('[1,1]', '[2021-01-01,)', now()),
			('[2,2]', '[2020-01-01,2021-01-01)', '2021-01-01Z');
		INSERT INTO parts VALUES (1, '[1,1]', '[2020-06-01,2040-01-01)'), (2, '[2,2]', '[2020-06-01,2020-07-01)')`, key, reference),
		policy("delete", "children: ["+child+"]"))
	p.StartRun().Status()
	require.Equal(t, []string{"1"}, p.Texts(`SELECT n FROM parts`))
	require.Equal(t, []string{"1", "1"}, p.Texts(`SELECT lower(id) FROM events`))
}

func TestAnotherToolsPendingDetachIsLeftAloneAndNamed(t *testing.T) {
	bothActions(t, func(t *testing.T, action string) {
		p := ebbtest.New(t, months, policy(action, "partitions: drop"))
		reader := p.Begin()
		within(t, reader, `SELECT count(*) FROM events`)
		failed := make(chan error)
		go func() {
			_, err := p.Pool.Exec(t.Context(), `ALTER TABLE events DETACH PARTITION events_p20240101 CONCURRENTLY`)
			failed <- err
		}()
		p.WaitFor(`SELECT pg_cancel_backend(pid) FROM pg_stat_activity
			WHERE datname = current_database() AND wait_event = 'virtualxid' AND query LIKE 'ALTER TABLE%'`)
		require.Error(t, <-failed)
		require.NoError(t, reader.Rollback(t.Context()))
		theirs := p.Sorted(`SELECT id FROM events_p20240101`)
		due, others := split(p, dueIDs)

		const remedy = "ALTER TABLE public.events DETACH PARTITION public.events_p20240101 FINALIZE"
		planned, report := p.Ebb(0, "plan", asOf).Stdout, p.Run(0, asOf)
		requireGone(t, p, action, due, others)
		require.Equal(t, []string{"events_p20240301", "events_p20240401"}, partitions(p))
		require.Equal(t, theirs, p.Sorted(`SELECT id FROM events_p20240101`))
		require.Equal(t, []string{"events_p20240101"}, p.Texts(`SELECT inhrelid::regclass FROM pg_inherits WHERE inhdetachpending`))
		require.Contains(t, planned, remedy)
		require.Contains(t, notes(report), remedy)
	})
}

func TestAPartitionKeyWithoutAZoneMustHaveExpiredEverywhere(t *testing.T) {
	t.Parallel()
	// The cutoff is 2024-03-16 00:00 UTC, when clocks in the far west show noon of the day before.
	for keyType, bounds := range map[string][3]string{
		"timestamp": {"2024-03-01", "2024-03-15 12:00", "2024-03-15 12:01"},
		"date":      {"2024-03-01", "2024-03-15", "2024-03-16"},
	} {
		t.Run(keyType, func(t *testing.T) {
			t.Parallel()
			p := ebbtest.New(t, fmt.Sprintf(`
				CREATE TABLE events (made %s, at timestamptz) PARTITION BY RANGE (made);
				CREATE TABLE past PARTITION OF events FOR VALUES FROM ('%s') TO ('%s');
				CREATE TABLE in_use PARTITION OF events FOR VALUES FROM ('%[3]s') TO ('%s');
				INSERT INTO events VALUES ('%[2]s', '2024-03-01Z'), ('%[3]s', '2024-03-15Z')`, keyType, bounds[0], bounds[1], bounds[2]),
				policy("delete", "partitions: drop"))
			p.Run(0, asOf)
			require.Equal(t, []string{"in_use"}, partitions(p))
			require.Zero(t, p.Int(`SELECT count(*) FROM events`))
		})
	}
}

func TestASlotWithoutAPublicationSeesEachDelete(t *testing.T) {
	t.Parallel()
	// A slot on the shared server would wait for the other tests' transactions.
	p := ebbtest.On(t, pgtest.On(t, pgtest.Server(t, nil)), events, policy("delete", "switch: {above: 50%}"))
	p.Exec(`SELECT pg_create_logical_replication_slot('capture', 'test_decoding')`)
	require.Contains(t, p.Ebb(0, "plan").Stdout, "logical slot capture")
	p.Run(0)
	require.EqualValues(t, 9000, p.Int(`
		SELECT count(*) FROM pg_logical_slot_get_changes('capture', NULL, NULL) WHERE data LIKE 'table public.events: DELETE%'`))
}

func TestASchemaNamedLikeAStoreGetsNoPassForASwitch(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, events+`
		CREATE SCHEMA ebb_x;
		CREATE TABLE ebb_x.gone (id int);
		CREATE FUNCTION ebb_x.note() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN INSERT INTO ebb_x.gone VALUES (OLD.id); RETURN NULL; END $$;
		CREATE TRIGGER note AFTER DELETE ON events FOR EACH ROW EXECUTE FUNCTION ebb_x.note()`, policy("delete", "switch: {above: 50%}"))
	p.Run(0)
	require.EqualValues(t, 9000, p.Int(`SELECT count(*) FROM ebb_x.gone`))
}

// These servers are imitated: each case has only the catalog entries by which ebb knows it.
func TestServersThatEbbCannotServeAreRefusedByName(t *testing.T) {
	t.Parallel()
	const hypertable = `
		CREATE SCHEMA timescaledb_information;
		CREATE VIEW timescaledb_information.hypertables AS SELECT name 'public' AS hypertable_schema, name '%s' AS hypertable_name;`
	const aurora = `CREATE FUNCTION pg_catalog.aurora_version() RETURNS text RETURN '16.4.0'`
	for name, c := range map[string]struct{ sql, pace, want string }{
		"hypertable": {fmt.Sprintf(hypertable, "events"), "{}", "public.events is a TimescaleDB"},
		"chunk":      {fmt.Sprintf(hypertable, "whole") + `CREATE TABLE whole (); ALTER TABLE events INHERIT whole`, "{}", "public.events is a TimescaleDB"},
		"referring hypertable": {
			fmt.Sprintf(hypertable, "readings") + `CREATE TABLE readings (event int REFERENCES events)`, "{}", "public.readings is a TimescaleDB",
		},
		"Citus": {`SET LOCAL allow_system_table_mods = on;
			CREATE TABLE pg_catalog.pg_dist_partition AS SELECT 'events'::regclass AS logicalrelid`, "{}", "public.events is a Citus table"},
		"Aurora's lag": {aurora, "{max_replica_lag: 10s}", "max_replica_lag is set, but Amazon Aurora"},
		"Aurora's WAL": {aurora, "{max_wal_per_second: 10MB}", "max_wal_per_second is set, but Amazon Aurora"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := ebbtest.New(t, events+c.sql, policy("delete", "pace: "+c.pace))
			require.Contains(t, p.Run(1).Rules[0].Reason, c.want)
			require.EqualValues(t, 10000, p.Int(`SELECT count(*) FROM events`))
		})
	}
}
