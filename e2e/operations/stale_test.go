package operations_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"

	"github.com/ebb/ebb/internal/ops/schedule"
	"github.com/ebb/ebb/internal/testkit/ebbtest"
	"github.com/ebb/ebb/internal/testkit/pgtest"
	"github.com/ebb/ebb/job"
)

const (
	// byHand is a schedule that only a test starts.
	byHand = "schedules: [{name: nightly, cron: '@daily', start: 2090-01-01}]"
	// halfRule spares the events that eventsRule would remove, but for the first five.
	halfRule = `
rules:
  - {name: events, table: events, age: at, keep: 30d, action: delete, where: id <= 5}
`
)

func nightlyOf(t *testing.T, p *ebbtest.Project) client.ScheduleHandle {
	return pgtest.TemporalClient(t, "").ScheduleClient().GetHandle(t.Context(), p.Queue+"-schedule-nightly")
}

// runNightly starts the schedule's run now, and returns the error with which it ends.
func runNightly(t *testing.T, p *ebbtest.Project) error {
	t.Helper()
	handle := nightlyOf(t, p)
	actions := func() []client.ScheduleActionResult {
		found, err := handle.Describe(t.Context())
		require.NoError(t, err)
		return found.Info.RecentActions
	}
	before := len(actions())
	require.NoError(t, handle.Trigger(t.Context(), client.ScheduleTriggerOptions{}))
	eventually(t, "the run has started", func() bool { return len(actions()) > before })
	started := actions()[before].StartWorkflowResult
	return pgtest.TemporalClient(t, "").GetWorkflow(t.Context(), started.WorkflowID, started.FirstExecutionRunID).Get(t.Context(), nil)
}

func applyFile(t *testing.T, p *ebbtest.Project, name, text string) ebbtest.Result {
	t.Helper()
	require.NoError(t, os.WriteFile(p.Path(name), []byte(text), 0o600))
	return p.Ebb(0, "schedule", "apply", "--policy", name)
}

func TestASupersededPolicyRemovesNothingUntilItIsAppliedAgain(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, events(10), "archive: {url: archive}\n"+byHand+eventsRule)
	// The worker's file was never applied, and the correction comes from another folder.
	p.Worker("--listen", "off")
	require.NoError(t, os.Mkdir(p.Path("ci"), 0o700))
	applyFile(t, p, "ci/ebb.yaml", "archive: {url: archive}\n"+byHand+halfRule)

	bare, err := pgtest.TemporalClient(t, "").ExecuteWorkflow(t.Context(), client.StartWorkflowOptions{TaskQueue: p.Queue}, job.DeleteJob)
	require.NoError(t, err)
	require.ErrorContains(t, runNightly(t, p), "superseded")
	require.ErrorContains(t, bare.Get(t.Context(), nil), "superseded")
	require.Contains(t, p.Ebb(2, "run").Stderr, "run ebb schedule apply with this one to go back to it")
	require.EqualValues(t, 10, p.Int(dueEvents))
	require.Equal(t, []string{"failed", "failed", "failed"}, p.Texts(`SELECT status FROM ebb.run`))
	require.Contains(t, diagnose(t, p, 1)["policy"][0].Evidence, "superseded")

	applyFile(t, p, "ci/ebb.yaml", "archive: {url: archive}\n"+byHand+eventsRule)
	p.Ebb(0, "run")
	require.Zero(t, p.Int(dueEvents))
}

func TestAnEditThatNeverRanIsSupersededToo(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, events(10), byHand+halfRule)
	p.Worker("--listen", "off")
	p.WritePolicy(byHand + eventsRule)
	p.WaitFor(`SELECT jsonb_array_length(policies->$1::text->'in_use') = 2 FROM ebb.ledger`, p.Queue)
	applyFile(t, p, "corrected.yaml", byHand+halfRule)
	require.ErrorContains(t, runNightly(t, p), "superseded")
	require.Contains(t, p.Ebb(0, "plan").Stderr, "a run would be refused")
	require.EqualValues(t, 10, p.Int(dueEvents))
}

func TestEditingTheFileIsEnough(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, events(10), byHand+eventsRule)
	p.Ebb(0, "schedule", "apply")
	p.Worker("--listen", "off")
	p.WritePolicy(byHand + halfRule)
	require.NoError(t, runNightly(t, p))
	require.EqualValues(t, 5, p.Int(dueEvents))
}

func TestTheUpToDateWorkerGetsTheRun(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, events(10), byHand+eventsRule)
	p.Worker("--listen", "off")
	applyFile(t, p, "new.yaml", byHand+halfRule)
	p.Worker("--listen", "off", "--policy", "new.yaml")
	require.NoError(t, runNightly(t, p))
	require.EqualValues(t, 5, p.Int(dueEvents))
	require.Equal(t, []string{"completed"}, p.Texts(`SELECT status FROM ebb.run`))
}

func TestApplyingAPolicyStopsTheRunOfAnEarlierOne(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, events(5000), slowly+eventsRule)
	run := p.StartRun()
	p.WaitFor(`SELECT count(*) < 5000 FROM events WHERE id > 0`)
	require.NotContains(t, p.Ebb(0, "schedule", "apply").Stderr, "ended run")
	require.Contains(t, applyFile(t, p, "new.yaml", halfRule).Stderr, "ended run 1")
	left := p.Int(dueEvents)
	require.Contains(t, run.Wait(3).Stdout, "a later one was applied")
	require.Equal(t, left, p.Int(dueEvents))
}

func TestAnotherDatabaseOnTheQueueTouchesNothing(t *testing.T) {
	t.Parallel()
	ours := ebbtest.New(t, events(10), byHand+eventsRule)
	theirs := ebbtest.New(t, events(10), strings.Replace(byHand, "nightly", "theirs", 1)+eventsRule)
	theirs.Setenv("EBB_TASK_QUEUE", ours.Queue)
	ours.Ebb(0, "schedule", "apply")
	require.Contains(t, theirs.Ebb(2, "schedule", "apply").Stderr, "is another database's")
	_, changes := schedules(t, ours, "apply")
	require.Equal(t, map[string]string{"nightly": "unchanged"}, changes)

	theirs.Worker("--listen", "off")
	require.ErrorContains(t, runNightly(t, ours), "belongs to another database")
	require.EqualValues(t, 10, theirs.Int(dueEvents))
	require.Empty(t, runsOf(t, theirs))

	theirs.WritePolicy(byHand + eventsRule)
	theirs.Ebb(0, "schedule", "apply", "--take-over")
	require.NoError(t, runNightly(t, ours))
	require.Equal(t, []int64{10, 0}, []int64{ours.Int(dueEvents), theirs.Int(dueEvents)})
}

func TestOnlyItsOwnDatabaseAdoptsAReleasedSchedule(t *testing.T) {
	t.Parallel()
	ours, theirs := ebbtest.New(t, events(1), byHand+eventsRule), ebbtest.New(t, events(1), byHand+eventsRule)
	theirs.Setenv("EBB_TASK_QUEUE", ours.Queue)
	id := ours.Queue + "-schedule-nightly"
	_, err := pgtest.TemporalClient(t, "").ScheduleClient().Create(t.Context(), client.ScheduleOptions{
		ID: id, Memo: map[string]any{"ebb_task_queue": ours.Queue}, Action: &client.ScheduleWorkflowAction{
			ID: id, Workflow: job.Housekeeping, TaskQueue: ours.Queue, Args: []any{job.Request{Schedule: "nightly", StartedBy: "schedule nightly"}},
		},
	})
	require.NoError(t, err)
	ours.Worker("--listen", "off")
	require.NoError(t, runNightly(t, ours))
	require.Zero(t, ours.Int(dueEvents))

	require.Contains(t, theirs.Ebb(2, "schedule", "apply").Stderr, "not known to be this database's")
	theirs.WritePolicy(eventsRule)
	theirs.Ebb(0, "schedule", "apply")
	states, _ := schedules(t, ours, "apply")
	require.Equal(t, "updated", states["nightly"].Change)
	require.Equal(t, schedule.InStep, states["nightly"].Standing)
	theirs.WritePolicy(byHand + eventsRule)
	states, _ = schedules(t, theirs, "list")
	require.Equal(t, schedule.Foreign, states["nightly"].Standing)
}

func TestAWorkerForWhichANameDiffersRemovesNothing(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, events(10)+`CREATE SCHEMA other; CREATE TABLE other.events AS TABLE events`, byHand+eventsRule)
	p.Ebb(0, "schedule", "apply")
	p.Setenv("PGOPTIONS", "-c search_path=other")
	p.Worker("--listen", "off")
	p.Setenv("PGOPTIONS", "")
	run := p.Start("run")
	require.ErrorContains(t, runNightly(t, p), "other.events")
	require.Contains(t, run.Wait(2).Stderr, "other.events")
	require.EqualValues(t, 220, p.Int(`SELECT (SELECT count(*) FROM events) + (SELECT count(*) FROM other.events)`))
}

func TestADatabaseWithAWrongClockIsRefused(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, events(0)+`
		CREATE SCHEMA clock;
		CREATE FUNCTION clock.now() RETURNS timestamptz LANGUAGE sql AS $$SELECT pg_catalog.now() + '1 year'$$`, eventsRule)
	p.Setenv("PGOPTIONS", "-c search_path=public,clock,pg_catalog")
	require.Contains(t, p.StartRun().Wait(2).Stderr, "the database's clock says")
	require.EqualValues(t, 100, p.Int(`SELECT count(*) FROM events`))
	require.Contains(t, runsOf(t, p)[0].Reason, "clock")
	require.Len(t, diagnose(t, p, 1)["clock"], 1)
}
