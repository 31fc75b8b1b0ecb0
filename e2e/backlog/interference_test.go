package backlog

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/testkit/ebbtest"
	"github.com/ebb/ebb/internal/testkit/pgtest"
	"github.com/ebb/ebb/job"
)

// These tests put autovacuum, migrations and dead workers' statements in the way of a detach or a switch.

func queued(statement string) string {
	return `EXISTS (SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock' AND query ~ '` + statement + `')`
}

func TestADeadWorkersQueuedDetachHidesNoRow(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, months, policy("delete", "partitions: drop"))
	migration := p.Begin()
	within(t, migration, `LOCK ONLY events IN SHARE UPDATE EXCLUSIVE MODE`)
	run := p.StartRun(asOf)
	p.WaitFor(`SELECT ` + queued("DETACH PARTITION"))
	run.Kill()
	p.Ebb(0, "hold", "add", "case", "--table", "events", "--where", "id = 7")
	run = p.StartRun(asOf)
	p.WaitFor(`SELECT NOT EXISTS (SELECT FROM ebb.undo) OR ` + queued("LOCK TABLE"))
	require.NoError(t, migration.Rollback(t.Context()))
	run.Wait(0)
	require.Equal(t, []string{"7"}, p.Texts(dueIDs))
	require.Zero(t, p.Int(`SELECT count(*) FROM ebb.undo`))
}

func TestAMigrationThatADetachedPartitionMissedIsNamedWithItsRemedy(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, months, policy("delete", "partitions: drop"))
	due, others := split(p, dueIDs)
	reader := p.Begin()
	within(t, reader, `SELECT count(*) FROM events`)
	run := p.StartRun(asOf)
	p.WaitFor(`SELECT EXISTS (SELECT FROM pg_inherits WHERE inhdetachpending)`)
	run.Kill()
	require.NoError(t, reader.Rollback(t.Context()))
	p.WaitFor(`SELECT NOT EXISTS (SELECT FROM pg_inherits WHERE inhrelid = 'events_p20240101'::regclass)`)
	p.Exec(`ALTER TABLE events ADD COLUMN note text`)
	output := p.StartRun(asOf).Wait(1)
	require.Contains(t, output.Stdout+output.Stderr, "make the same change to the partition")
	require.EqualValues(t, 372, p.Int(`SELECT count(*) FROM events_p20240101`))
	p.Exec(`ALTER TABLE events_p20240101 ADD COLUMN note text`)
	p.Run(0, asOf)
	requireGone(t, p, "delete", due, others)
}

func TestAutovacuumOnTheTwinGivesWayToTheSwap(t *testing.T) {
	t.Parallel()
	db := pgtest.On(t, pgtest.Server(t, map[string]string{
		"autovacuum": "on", "autovacuum_naptime": "1", "autovacuum_vacuum_cost_delay": "100", "autovacuum_vacuum_cost_limit": "1", "autovacuum_max_workers": "10",
	}))
	p := ebbtest.On(t, db, events, policy("delete", switches))
	run, release := midSwitch(t, p)
	p.Exec(`INSERT INTO events SELECT n, now(), repeat('x', 1000) FROM generate_series(10001, 20000) n`)
	p.WaitFor(`SELECT EXISTS (SELECT FROM pg_stat_activity WHERE backend_type = 'autovacuum worker' AND query ~ 'ebb_switch.*twin')`)
	release()
	report := ebbtest.Decode[job.Report](t, run.Wait(0))
	require.Equal(t, "switch", report.Rules[0].Technique, notes(report))
	require.EqualValues(t, 11000, p.Int(`SELECT count(*) FROM events`))
	require.Zero(t, p.Int(scaffolding))
}

func TestAWriteThatTheMirrorCannotRepeatEndsTheSwitchAndSucceeds(t *testing.T) {
	t.Parallel()
	const write = `UPDATE events SET note = 'mended', at = now() WHERE id = 7`
	for name, test := range map[string]struct{ before, sql string }{
		"a renamed schema": {sql: `ALTER SCHEMA public RENAME TO moved; SET LOCAL search_path = moved;` + write + `; ALTER SCHEMA moved RENAME TO public`},
		"a check that the old row no longer passes": {
			before: `CREATE FUNCTION vet(note text) RETURNS bool LANGUAGE plpgsql AS 'BEGIN RETURN true; END'; ALTER TABLE events ADD CHECK (vet(note))`,
			sql: `CREATE OR REPLACE FUNCTION vet(note text) RETURNS bool LANGUAGE plpgsql AS $$
				BEGIN IF note = 'note 7' THEN RAISE 'bad note'; END IF; RETURN true; END $$;` + write,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := ebbtest.New(t, events+test.before, policy("delete", switches))
			run, release := midSwitch(t, p)
			p.Exec(test.sql)
			release()
			require.Contains(t, notes(ebbtest.Decode[job.Report](t, run.Wait(0))), "gave up the switch")
			require.Equal(t, "mended 1001", p.Text(`SELECT (SELECT note FROM events WHERE id = 7) || ' ' || count(*) FROM events`))
			require.Zero(t, p.Int(scaffolding))
		})
	}
}

func TestTheCopyOutwaitsALongWriter(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, events, policy("delete", switches, "pace: {batch_rows: 200, workers: 1}"))
	p.Setenv(ebbtest.LockRetryLimit, "1s")
	p.Ebb(0, "migrate")
	gate := p.Gate("UPDATE", "ebb.rule_run", `NEW.step ~ 'copy of.*, [3-9].%'`)
	run := p.StartRun()
	gate.Await()
	writer := p.Begin()
	within(t, writer, `UPDATE events SET note = 'slow' WHERE id = 9999`)
	gate.Open()
	// A batch of deletes would give up after four tries, each of which waits a quarter of a second.
	const tries = `FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock' AND query ~ 'twin'`
	for range 7 {
		p.WaitFor(`SELECT EXISTS (SELECT `+tries+` AND xact_start > $1::timestamptz)`, p.Text(`SELECT clock_timestamp()`))
	}
	require.NoError(t, writer.Commit(t.Context()))
	report := ebbtest.Decode[job.Report](t, run.Wait(0))
	require.Equal(t, "switch", report.Rules[0].Technique, notes(report))
	require.Equal(t, "slow 1000", p.Text(`SELECT (SELECT note FROM events WHERE id = 9999) || ' ' || count(*) FROM events`))
}
