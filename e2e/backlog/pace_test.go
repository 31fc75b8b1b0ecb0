package backlog

import (
	"context"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/testkit/ebbtest"
	"github.com/ebb/ebb/internal/testkit/pgtest"
	"github.com/ebb/ebb/job"
)

// events has 1,000 young rows after 9,000 old ones.
const events = `
	CREATE TABLE events (id int PRIMARY KEY, at timestamptz NOT NULL, note text);
	INSERT INTO events SELECT n, now() - CASE WHEN n <= 9000 THEN interval '90 days' ELSE '0' END - n * interval '1 second', 'note ' || n
	FROM generate_series(1, 10000) n;
	CREATE INDEX ON events (at);
	ANALYZE events;`

const logBatches = `
	CREATE TABLE batches (xact xid8, pid int, rows bigint, at timestamptz);
	CREATE FUNCTION log_batch() RETURNS trigger LANGUAGE plpgsql AS $$
	BEGIN
		INSERT INTO batches SELECT pg_current_xact_id(), pg_backend_pid(), count(*), clock_timestamp() FROM gone;
		RETURN NULL;
	END $$;
	CREATE TRIGGER log_batch AFTER DELETE ON events REFERENCING OLD TABLE AS gone EXECUTE FUNCTION log_batch();`

func TestRateLimitsHoldTheRunBackAndSaySo(t *testing.T) {
	t.Parallel()
	for key, limit := range map[string]string{"rows_per_second": "3000", "max_wal_per_second": "200kB"} {
		t.Run(key, func(t *testing.T) {
			t.Parallel()
			// WAL is counted for the whole server.
			db := pgtest.On(t, pgtest.Server(t, nil))
			p := ebbtest.On(t, db, events+logBatches, policy("delete", "pace: {"+key+": "+limit+"}"))
			run := p.StartRun()
			awaitWaiting(p, "held back by "+key)
			run.Wait(0)
			require.EqualValues(t, 1000, p.Int(`SELECT count(*) FROM events`))
			// Either limit allows about 3,000 of these rows a second. A slow machine only adds to the time.
			require.Equal(t, "t", p.Text(`SELECT max(at) - min(at) > '2 seconds' AND max(rows) <= 400 FROM batches`))
		})
	}
}

func TestThePurgeWaitsForFollowersAndSaysWhy(t *testing.T) {
	t.Parallel()
	primary := pgtest.Server(t, nil)
	db := pgtest.On(t, primary)
	p := ebbtest.On(t, db, events, policy("delete", "pace: {max_replica_lag: 1s, rows_per_second: 500}"))
	standby, err := primary.StartStandby(t.Context())
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, standby.Stop()) })
	onStandby := func(sql string) {
		conn, err := pgx.Connect(t.Context(), standby.URL("postgres"))
		require.NoError(t, err)
		defer conn.Close(context.Background())
		_, err = conn.Exec(t.Context(), sql)
		require.NoError(t, err)
	}
	run := p.StartRun()
	holdsUntil := func(reason string, relief func()) {
		t.Helper()
		awaitWaiting(p, reason)
		// Each lane may have had one batch under way.
		before := p.Int(`SELECT count(*) FROM events`)
		p.Exec(`SELECT pg_sleep(1)`)
		stalled := p.Int(`SELECT count(*) FROM events`)
		require.LessOrEqual(t, before-stalled, int64(100), reason)
		relief()
		p.WaitFor(`SELECT count(*) < $1 FROM events`, stalled)
	}

	onStandby(`SELECT pg_wal_replay_pause()`)
	holdsUntil("waiting for standby", func() { onStandby(`SELECT pg_wal_replay_resume()`) })
	p.Exec(`SELECT pg_create_physical_replication_slot('stalled', true)`)
	holdsUntil("waiting for slot stalled, which is", func() { p.Exec(`SELECT pg_drop_replication_slot('stalled')`) })
	p.Exec(`SELECT pg_create_physical_replication_slot('unused')`)
	holdsUntil("slot unused, which has no restart_lsn", func() { p.Exec(`SELECT pg_drop_replication_slot('unused')`) })
	run.AwaitStderr("waiting for")
}

func TestALagLimitFailsARoleThatCannotSeeLag(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, events, policy("delete", "pace: {max_replica_lag: 10s}"))
	_, url := p.Role("GRANT ALL ON events TO %s", "GRANT CREATE ON DATABASE "+p.Name+" TO %s")
	p.Setenv("EBB_DATABASE_URL", url)
	require.Contains(t, p.Run(1).Rules[0].Reason, "GRANT pg_read_all_stats")
	require.EqualValues(t, 10000, p.Int(`SELECT count(*) FROM events`))
}

func TestBatchesShrinkForASlowTriggerAndForLargeValues(t *testing.T) {
	t.Parallel()
	t.Run("slow trigger", func(t *testing.T) {
		t.Parallel()
		// The first batch of 500 would take over six seconds, and so times out.
		p := ebbtest.New(t, events+logBatches+`
			DELETE FROM events WHERE id BETWEEN 521 AND 9000; TRUNCATE batches;
			CREATE FUNCTION slow() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM pg_sleep(0.012); RETURN NULL; END $$;
			CREATE TRIGGER slow AFTER DELETE ON events FOR EACH ROW EXECUTE FUNCTION slow()`, policy("delete"))
		p.Run(0)
		require.EqualValues(t, 1000, p.Int(`SELECT count(*) FROM events`))
		require.Equal(t, "t", p.Text(`SELECT max(rows) < 100 AND sum(rows) = 520 FROM batches`))
	})
	t.Run("large values", func(t *testing.T) {
		t.Parallel()
		p := ebbtest.New(t, `
			CREATE TABLE events (id int PRIMARY KEY, at timestamptz NOT NULL, body text);
			ALTER TABLE events ALTER body SET STORAGE EXTERNAL;
			INSERT INTO events SELECT n, '2020-01-01Z', repeat(n::text, 50 << 20) FROM generate_series(1, 2) n;`+logBatches, policy("archive"))
		p.Run(0)
		require.Zero(t, p.Int(`SELECT count(*) FROM events`))
		require.EqualValues(t, 1, p.Int(`SELECT max(rows) FROM batches`))
		require.Equal(t, []string{"1|52428800", "2|52428800"}, p.Archived("public.events", "id, length(body)"))
	})
}

func TestAUnitLargerThanABatchGoesAlone(t *testing.T) {
	bothActions(t, func(t *testing.T, action string) {
		p := ebbtest.New(t, `
			CREATE TABLE events (id int PRIMARY KEY, at timestamptz NOT NULL);
			CREATE TABLE parts (event int NOT NULL, n int);
			INSERT INTO events SELECT n, '2020-01-01Z' FROM generate_series(1, 200) n;
			INSERT INTO parts SELECT id, n FROM events, generate_series(1, CASE id WHEN 100 THEN 20000 ELSE 2 END) n;
			CREATE INDEX ON parts (event);
			ALTER TABLE parts ADD FOREIGN KEY (event) REFERENCES events;
			CREATE TABLE gone (xact xid8, id int);
			CREATE FUNCTION log() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN INSERT INTO gone VALUES (pg_current_xact_id(), OLD.id); RETURN NULL; END $$;
			CREATE TRIGGER log AFTER DELETE ON events FOR EACH ROW EXECUTE FUNCTION log()`,
			policy(action, "children: [{table: parts}]", "pace: {batch_rows: 1000}"))
		require.EqualValues(t, 20398, p.Run(0).Rules[0].Tables[1].Deleted)
		require.Zero(t, p.Int(`SELECT (SELECT count(*) FROM events) + (SELECT count(*) FROM parts)`))
		require.Equal(t, []string{"100"}, p.Texts(`SELECT id FROM gone WHERE xact = (SELECT xact FROM gone WHERE id = 100)`))
	})
}

func TestAUnitThatNeverGoesInTimeIsKeptAndNamed(t *testing.T) {
	bothActions(t, func(t *testing.T, action string) {
		// The trigger raises the error of a statement timeout, which saves waiting five minutes for one.
		p := ebbtest.New(t, events+`
			CREATE FUNCTION endless() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE query_canceled; END $$;
			CREATE TRIGGER endless AFTER DELETE ON events FOR EACH ROW WHEN (OLD.id = 4000) EXECUTE FUNCTION endless()`, policy(action))
		going := p.Sorted(`SELECT id FROM events WHERE id <= 9000 AND id <> 4000`)
		report := p.Run(3).Rules[0]
		require.Equal(t, job.Kept{TooLarge: 1}, report.Kept)
		require.Contains(t, report.Reason, "could not be removed in time")
		require.Equal(t, "4000 1001", p.Text(`SELECT min(id) || ' ' || count(*) FROM events`))
		if action == "archive" {
			require.Equal(t, going, p.Archived("public.events", "id"))
			p.RequireTidyArchive()
		}
	})
}

func TestWorkersShareARule(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, events, policy("delete", "pace: {workers: 3, batch_rows: 200}"))
	gate := p.Gate("DELETE", "events", "true")
	run := p.StartRun()
	p.WaitFor(`SELECT count(*) = 3 FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'`)
	gate.Open()
	require.EqualValues(t, 9000, ebbtest.Decode[job.Report](t, run.Wait(0)).Rules[0].Tables[0].Deleted)
	require.EqualValues(t, 1000, p.Int(`SELECT count(*) FROM events`))
}

func TestUpkeepFollowsALargeRemovalAndClearsUpAfterAnInterruption(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, events, policy("delete", "maintain: [vacuum, reindex]"))
	before := p.SchemaDump()
	const invalid = `SELECT count(*) FROM pg_index WHERE NOT indisvalid`
	reader := p.Begin()
	within(t, reader, `SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT 1`)
	run := p.StartRun()
	p.WaitFor(`SELECT (` + invalid + `) > 0`)
	run.Kill()
	p.Exec(`SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'ebb'`)
	p.WaitFor(`SELECT count(*) = 0 FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'ebb'`)
	require.NoError(t, reader.Rollback(t.Context()))
	require.Positive(t, p.Int(invalid))

	done := p.Run(0).Rules[0].Maintenance
	require.Len(t, done, 1)
	require.Equal(t, []string{"vacuum", "reindex"}, done[0].Steps)
	require.Less(t, done[0].BytesAfter, done[0].BytesBefore)
	require.Zero(t, p.Int(invalid))
	require.Equal(t, before, p.SchemaDump())
	p.WaitFor(`SELECT vacuum_count > 0 FROM pg_stat_user_tables WHERE relname = 'events'`)

	p.Exec(`UPDATE events SET at = '2020-01-01Z' WHERE id = 10000`)
	require.Empty(t, p.Run(0).Rules[0].Maintenance, "one row is not worth it")
}
