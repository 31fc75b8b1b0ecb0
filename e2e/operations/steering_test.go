package operations_test

import (
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/ops/runs"
	"github.com/ebb/ebb/internal/testkit/ebbtest"
	"github.com/ebb/ebb/internal/testkit/pgtest"
	"github.com/ebb/ebb/job"
)

const smallBatches = "\narchive: {url: archive}\npace: {workers: 1, batch_rows: 100}\nrules:\n  - {name: events, table: events, age: at, keep: 30d, action: "

// awaitHeartbeats returns once the run's activity has renewed its lease twice.
func awaitHeartbeats(p *ebbtest.Project) {
	for range 2 {
		p.WaitFor(`SELECT max(lease_until) > $1::timestamptz FROM ebb.rule_run`, p.Text(`SELECT max(lease_until) + '0.5s' FROM ebb.rule_run`))
	}
}

func TestPauseStopsEvenTheBatchInFlight(t *testing.T) {
	t.Parallel()
	for _, action := range []string{"delete", "archive"} {
		t.Run(action, func(t *testing.T) {
			t.Parallel()
			p := ebbtest.New(t, events(500), smallBatches+action+"}")
			gate := p.Gate("DELETE", "events", "OLD.id = 250")
			run := p.StartRun()
			gate.Await()
			require.Contains(t, p.Ebb(0, "pause").Stdout, "run 1 is paused")
			left := p.Int(dueEvents)
			gate.Open()
			awaitHeartbeats(p)
			require.Equal(t, left, p.Int(dueEvents))

			live := statusOf(t, p, 0).Rules[0].Live
			require.Equal(t, ledger.StatusPaused, live.Status)
			require.Equal(t, 500-left, live.Rows)
			answer, err := pgtest.TemporalClient(t, "").QueryWorkflow(t.Context(), p.Queue+"-housekeeping", "", job.QueryProgress)
			require.NoError(t, err)
			var progress job.RunProgress
			require.NoError(t, answer.Get(&progress))
			require.Equal(t, 500-left, progress.Rules[0].Rows)
			require.Contains(t, progress.Rules[0].Waiting, "paused")

			p.Ebb(0, "resume", "1")
			result := ebbtest.Decode[job.Report](t, run.Wait(0))
			require.Zero(t, p.Int(dueEvents))
			require.EqualValues(t, 500, result.Rules[0].Tables[0].Deleted)

			log := ebbtest.Decode[runs.Log](t, p.Ebb(0, "runs", "1", "--json"))
			require.Equal(t, result.PolicyHash, log.PolicyHash)
			require.Contains(t, log.StartedBy, "@")
			require.Equal(t, action == "archive", len(log.Segments) > 0)
			require.Contains(t, p.Ebb(2, "pause", "1").Stderr, "already ended as completed")
		})
	}
}

func TestPauseHoldsBackADropAndASwitch(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, events(900)+`
		CREATE TABLE logs (at timestamptz NOT NULL) PARTITION BY RANGE (at);
		CREATE TABLE logs_2020 PARTITION OF logs FOR VALUES FROM ('2020-01-01') TO ('2021-01-01');
		INSERT INTO logs VALUES ('2020-06-01');
		ANALYZE`, `
rules:
  - {name: events, table: events, age: at, keep: 30d, action: delete, switch: {above: 50%}}
  - {name: logs, table: logs, age: at, keep: 30d, action: delete, partitions: drop, branch: control}`)
	p.Ebb(0, "migrate")
	p.Exec(`ALTER TABLE ebb.rule_run ALTER paused SET DEFAULT true`)
	before := p.Text(`SELECT 'events'::regclass::oid`)
	run := p.StartRun()
	p.WaitFor(`SELECT count(*) = 2 FROM ebb.rule_run WHERE status = 'running'`)
	awaitHeartbeats(p)
	awaitHeartbeats(p)
	require.EqualValues(t, 900, p.Int(dueEvents))
	require.EqualValues(t, 1, p.Int(`SELECT count(*) FROM logs`))

	p.Ebb(0, "resume")
	run.Wait(0)
	require.EqualValues(t, 100, p.Int(`SELECT count(*) FROM events`))
	require.NotEqual(t, before, p.Text(`SELECT 'events'::regclass::oid`))
	require.Empty(t, p.Text(`SELECT to_regclass('logs_2020')`))
}

func TestCancelStopsEvenTheBatchInFlight(t *testing.T) {
	t.Parallel()
	for name, cancel := range map[string]func(*testing.T, *ebbtest.Project){
		"by ebb": func(_ *testing.T, p *ebbtest.Project) { p.Ebb(0, "cancel") },
		"in Temporal": func(t *testing.T, p *ebbtest.Project) {
			require.NoError(t, pgtest.TemporalClient(t, "").CancelWorkflow(t.Context(), p.Queue+"-housekeeping", ""))
			p.WaitFor(`SELECT status = 'cancelled' FROM ebb.run`)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := ebbtest.New(t, events(500), smallBatches+"delete}")
			gate := p.Gate("DELETE", "events", "OLD.id = 250")
			run := p.StartRun()
			gate.Await()
			cancel(t, p)
			left := p.Int(dueEvents)
			gate.Open()
			result := ebbtest.Decode[job.Report](t, run.Wait(3))
			require.Equal(t, job.StatusCancelled, result.Status)
			require.Equal(t, left, p.Int(dueEvents))
			require.Equal(t, 500-left, result.Rules[0].Tables[0].Deleted)
		})
	}
}

func TestCancelReachesARunThatWaitsForAWorker(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, events(5), eventsRule)
	require.Contains(t, p.Ebb(2, "cancel").Stderr, "no run is open")
	require.Contains(t, p.Ebb(2, "resume", "7").Stderr, "no run 7")
	run := p.Start("run")
	run.AwaitStderr("started workflow")
	eventually(t, "Temporal lists the run", func() bool { return p.Start("cancel").Status() == 0 })
	p.Worker("--listen", "off")
	run.Wait(3)
	require.EqualValues(t, 5, p.Int(dueEvents))
	workflow, err := pgtest.TemporalClient(t, "").DescribeWorkflow(t.Context(), p.Queue+"-housekeeping", "")
	require.NoError(t, err)
	require.Equal(t, enums.WORKFLOW_EXECUTION_STATUS_CANCELED, workflow.Status)
}

func TestAClosedWindowStopsTheBatchInFlightAndTheNextRunCarriesOn(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, events(500), smallBatches+"delete}")
	require.Contains(t, p.Ebb(2, "run", "--window", "1mo").Stderr, "cannot be a window")
	gate := p.Gate("DELETE", "events", "OLD.id = 250")
	run := p.StartRun("--window", "4h")
	gate.Await()
	require.Equal(t, "04:00:00", p.Text(`SELECT closes_at - run.started_at FROM ebb.rule_run, ebb.run`))
	p.Exec(`UPDATE ebb.rule_run SET closes_at = now()`)
	left := p.Int(dueEvents)
	gate.Open()
	result := ebbtest.Decode[job.Report](t, run.Wait(3))
	require.Contains(t, result.Rules[0].Reason, "the window closed")
	require.Equal(t, left, p.Int(dueEvents))

	require.Equal(t, left, p.Run(0).Rules[0].Tables[0].Deleted)
	require.EqualValues(t, 100, p.Int(`SELECT count(*) FROM events`))
}

func TestAWindowEndsAPausedRun(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, events(5000), slowly+eventsRule)
	run := p.StartRun("--window", "1h")
	p.WaitFor(`SELECT count(*) < 5000 FROM events WHERE id > 0`)
	p.Ebb(0, "pause")
	p.Exec(`UPDATE ebb.rule_run SET closes_at = now()`)
	require.Contains(t, ebbtest.Decode[job.Report](t, run.Wait(3)).Rules[0].Reason, "the window closed")
}

func TestTwoWorkersShareOneRun(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, events(500)+`
		CREATE TABLE removed (worker text);
		CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$
			BEGIN INSERT INTO removed VALUES (current_setting('application_name')); RETURN NULL; END $$;
		CREATE TRIGGER note AFTER DELETE ON events FOR EACH ROW EXECUTE FUNCTION note()`, smallBatches+"delete}")
	gate := p.Gate("DELETE", "events", "OLD.id = 250")
	p.Setenv("EBB_LISTEN", "off")
	p.Setenv("PGAPPNAME", "first")
	first := p.Worker()
	run := p.Start("run", "--json")
	gate.Await()
	p.Setenv("PGAPPNAME", "second")
	p.Worker()
	first.Signal(syscall.SIGTERM)
	first.Wait(0)
	gate.Open()

	require.EqualValues(t, 500, ebbtest.Decode[job.Report](t, run.Wait(0)).Rules[0].Tables[0].Deleted)
	require.Equal(t, []string{"first", "second"}, p.Texts(`SELECT DISTINCT worker FROM removed ORDER BY 1`))
	require.EqualValues(t, 100, p.Int(`SELECT count(*) FROM events`))
	require.Len(t, runsOf(t, p), 1)
}
