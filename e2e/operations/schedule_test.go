package operations_test

import (
	"context"
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"

	"github.com/ebb/ebb/internal/ops/schedule"
	"github.com/ebb/ebb/internal/stores"
	messagerules "github.com/ebb/ebb/internal/stores/messages"
	"github.com/ebb/ebb/internal/testkit/ebbtest"
	"github.com/ebb/ebb/internal/testkit/pgtest"
	"github.com/ebb/ebb/job"
)

func schedules(t *testing.T, p *ebbtest.Project, verb string) (states map[string]schedule.State, changes map[string]string) {
	t.Helper()
	states, changes = map[string]schedule.State{}, map[string]string{}
	for _, s := range ebbtest.Decode[struct{ Schedules []schedule.State }](t, p.Ebb(0, "schedule", verb, "--json")).Schedules {
		states[s.Name], changes[s.Name] = s, s.Change
	}
	return states, changes
}

const (
	nightly = `
schedules:
  - {name: nightly, cron: "0 2 * * *", time_zone: Europe/Berlin, window: 4h, start: 2093-03-26, skip: [sat, 2093-03-27]}`
	others = `
  - {name: either, cron: "30 4 1,15 * mon", time_zone: America/New_York, start: 2093-10-20, rules: [events]}
  - {name: often, cron: "@every 7h", start: 2093-01-01, skip: friday}
stores:
  calls: {clients: {shop: {keep_responses: 200d, keep_ids: 300d}}}`
)

func TestApplyMakesTemporalMatchThePolicy(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, events(1), nightly+others+eventsRule)
	p.Ebb(0, "migrate", "--store", "calls")
	handles := pgtest.TemporalClient(t, "").ScheduleClient()
	stranger, err := handles.Create(t.Context(), client.ScheduleOptions{
		ID: p.Queue + "-schedule-theirs", Action: &client.ScheduleWorkflowAction{Workflow: "Theirs", TaskQueue: p.Queue},
	})
	require.NoError(t, err)
	all := func(change string) map[string]string {
		return map[string]string{"nightly": change, "either": change, "often": change, "rotate:shop:responses": change, "rotate:shop:ids": change}
	}

	states, changes := schedules(t, p, "apply")
	require.Equal(t, all("created"), changes)
	require.Equal(t, job.RotateJob, states["rotate:shop:ids"].Job)
	require.Equal(t, 300*24*time.Hour, states["rotate:shop:ids"].NextRuns[1].Sub(states["rotate:shop:ids"].NextRuns[0]))
	// The 27th and Saturday the 28th are skipped, and on the 29th summer time leaves out two o'clock.
	require.Equal(t, "2093-03-26 01:00:00 +0000 UTC 2093-03-30 00:00:00 +0000 UTC", fmt.Sprint(states["nightly"].NextRuns[0], states["nightly"].NextRuns[1]))
	written, err := stores.Load(p.Path("ebb.yaml"))
	require.NoError(t, err)
	for _, s := range written.Schedules {
		at := time.Now()
		require.GreaterOrEqual(t, len(states[s.Name].NextRuns), 5)
		for _, next := range states[s.Name].NextRuns {
			at = s.Next(at)
			require.Equal(t, next.UTC(), at.UTC(), "ebb and Temporal disagree on %s", s.Name)
		}
	}
	handle := handles.GetHandle(t.Context(), states["nightly"].ID)
	found, err := handle.Describe(t.Context())
	require.NoError(t, err)
	require.Equal(t, client.SchedulePolicies{Overlap: enums.SCHEDULE_OVERLAP_POLICY_SKIP, CatchupWindow: 24 * time.Hour}, *found.Schedule.Policy)

	_, changes = schedules(t, p, "apply")
	require.Equal(t, all("unchanged"), changes)

	require.NoError(t, handle.Pause(t.Context(), client.SchedulePauseOptions{}))
	p.WritePolicy(strings.Replace(nightly, "4h", "5h", 1) + eventsRule)
	states, _ = schedules(t, p, "list")
	require.Equal(t, schedule.Outdated, states["nightly"].Standing)
	require.Equal(t, schedule.Unwanted, states["often"].Standing)
	states, changes = schedules(t, p, "apply")
	want := all("removed")
	want["nightly"] = "updated"
	require.Equal(t, want, changes)
	require.True(t, states["nightly"].Paused)
	_, err = handles.GetHandle(t.Context(), states["often"].ID).Describe(t.Context())
	require.Error(t, err)

	p.WritePolicy("schedules: [{name: theirs, cron: '@daily'}]" + eventsRule)
	require.Contains(t, p.Ebb(1, "schedule", "apply").Stderr, "ebb did not make it")
	found, err = stranger.Describe(t.Context())
	require.NoError(t, err)
	require.Empty(t, found.Schedule.Spec.Calendars)
}

func TestScheduledRunsWaitForAWorkerAndNeverOverlap(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, events(5000), "schedules: [{name: often, cron: '@every 2s', window: 1h}]"+slowly+eventsRule)
	states, _ := schedules(t, p, "apply")
	handle := pgtest.TemporalClient(t, "").ScheduleClient().GetHandle(t.Context(), states["often"].ID)
	t.Cleanup(func() { _ = handle.Delete(context.Background()) })
	eventually(t, "several runs were skipped", func() bool {
		found, err := handle.Describe(t.Context())
		require.NoError(t, err)
		return found.Info.NumActionsSkippedOverlap >= 4
	})
	found := diagnose(t, p, 1)
	require.Contains(t, found["missed-runs"][0].Evidence, "the ledger has no run of it")
	require.Equal(t, "ebb worker", found["worker"][0].Remedy)

	p.Worker("--listen", "off")
	p.WaitFor(`SELECT count(*) < 4990 FROM events WHERE id > 0`)
	require.Contains(t, p.Run(3).Rules[0].Reason, "run 1 is working on this rule")
	require.Equal(t, []string{"01:00:00"}, p.Texts(`
		SELECT closes_at - run.started_at FROM ebb.rule_run JOIN ebb.run ON id = run WHERE started_by = 'schedule often'`))
	live := statusOf(t, p, 0).Rules[0].Live
	require.EqualValues(t, 1, live.Run)
	require.Positive(t, live.RowsPerSecond)
	require.Positive(t, live.SecondsLeft)
	states, _ = schedules(t, p, "list")
	require.True(t, states["often"].Running)
	require.NotZero(t, states["often"].LastRun)
	require.NotContains(t, diagnose(t, p, 1), "missed-runs")
}

func TestTheIDMapHasAScheduleOfItsOwn(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, "", `
archive: {url: archive}
schedules: [{name: nightly, cron: "@daily", start: 2090-01-01}]
stores: {messages: {}}`)
	require.Contains(t, p.Ebb(2, "doctor").Stderr, "ebb migrate --store messages")
	p.Ebb(0, "migrate")
	p.Ebb(0, "migrate", "--store", "messages")
	_, url := p.Role()
	p.Setenv("EBB_DATABASE_URL", url)
	p.Exec(diagnose(t, p, 1)["grants"][0].Remedy)
	p.Worker("--listen", "off")
	states, _ := schedules(t, p, "apply")
	require.Empty(t, diagnose(t, p, 0))

	handles := pgtest.TemporalClient(t, "").ScheduleClient()
	rulesOf := func(name string) []string {
		require.NoError(t, handles.GetHandle(t.Context(), states[name].ID).Trigger(t.Context(), client.ScheduleTriggerOptions{}))
		p.WaitFor(`SELECT count(*) > 0 FROM ebb.run WHERE started_by = $1 AND ended_at IS NOT NULL`, "schedule "+name)
		return p.Texts(`SELECT DISTINCT rule FROM ebb.rule_run JOIN ebb.run ON id = run WHERE started_by = $1`, "schedule "+name)
	}
	require.Equal(t, []string{messagerules.IDMapRule}, rulesOf("messages:id-map"))
	rest := rulesOf("nightly")
	require.NotEmpty(t, rest)
	require.NotContains(t, rest, messagerules.IDMapRule)
	require.Empty(t, p.Texts(`SELECT reason FROM ebb.rule_run WHERE status <> 'completed'`))
}

func TestALateRunDoesNotBeginOnASkippedDay(t *testing.T) {
	t.Parallel()
	today := time.Now().UTC()
	p := ebbtest.New(t, events(5), fmt.Sprintf("schedules: [{name: nightly, cron: '@daily', skip: [%s, %s]}]%s",
		today.Format(time.DateOnly), today.AddDate(0, 0, 1).Format(time.DateOnly), eventsRule))
	c := pgtest.TemporalClient(t, "")
	run, err := c.ExecuteWorkflow(t.Context(), client.StartWorkflowOptions{TaskQueue: p.Queue}, job.Housekeeping, job.Request{Schedule: "nightly"})
	require.NoError(t, err)
	p.Run(0)
	waiting, err := c.DescribeWorkflow(t.Context(), run.GetID(), "")
	require.NoError(t, err)
	require.Len(t, waiting.RawResponse.GetPendingActivities(), 1)
	require.EqualValues(t, 1, p.Int(`SELECT count(*) FROM ebb.run`), "the worker of ebb run must leave a scheduled run alone")

	p.Exec(`INSERT INTO events SELECT n, '2020-01-01' FROM generate_series(1, 5) n`)
	p.Worker("--listen", "off")
	var result job.Report
	require.NoError(t, run.Get(t.Context(), &result))
	require.Equal(t, "schedule nightly skips this day", result.Rules[0].Reason)
	require.EqualValues(t, 5, p.Int(dueEvents))
}

func TestOneWorkerIsAWholeInstallationAndCatchesUpOnce(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, events(5), "schedules: [{name: often, cron: '@every 2s'}]"+eventsRule)
	p.Setenv("TEMPORAL_ADDRESS", "")
	p.Setenv("EBB_LISTEN", "off")
	p.Ebb(0, "schedule", "apply")
	require.Contains(t, strings.Join(statusOf(t, p, 0).Notes, "\n"), "no ebb worker is running")
	p.WaitFor(`SELECT now() > $1::timestamptz + '6s'`, time.Now())

	back := time.Now()
	worker := p.Worker()
	require.Contains(t, worker.Output().Stderr, "Web UI at http://127.0.0.1:")
	require.Contains(t, worker.Output().Stderr, "schedule often unchanged")
	// A scheduled workflow's ID ends with the time that it was meant for.
	const meantFor = `right(workflow_id, 20)::timestamptz`
	p.WaitFor(`SELECT count(*) > 0 FROM ebb.run WHERE status = 'completed' AND `+meantFor+` > $1`, back)
	require.EqualValues(t, 1, p.Int(`SELECT count(*) FROM ebb.run WHERE `+meantFor+` < $1`, back))
	require.Zero(t, p.Int(dueEvents))

	p.WritePolicy("schedules: [{name: nightly, cron: '@daily'}]" + eventsRule)
	worker.AwaitStderr("schedule often removed")
	require.Empty(t, statusOf(t, p, 0, "--check").Notes)
	worker.Signal(syscall.SIGTERM)
	worker.Wait(0)
}
