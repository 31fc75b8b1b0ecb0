package deployment_test

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/ebb/ebb/internal/testkit/ebbtest"
	"github.com/ebb/ebb/internal/testkit/pgtest"
	"github.com/ebb/ebb/job"
)

const (
	twoLogsSQL = `
		CREATE TABLE asked AS SELECT n AS id, timestamptz '2020-01-01Z' AS at FROM generate_series(1, 100) n;
		CREATE TABLE other AS TABLE asked`
	twoLogsPolicy = `
pace: {workers: 1, batch_rows: 10}
rules:
  - {name: asked, table: asked, age: at, keep: 1d, action: delete}
  - {name: other, table: other, age: at, keep: 1d, action: delete}`
)

// leaveOpenRun leaves a run of the rule "asked" with an hour of its window to go, and a history that this build cannot replay.
func leaveOpenRun(t *testing.T) *ebbtest.Project {
	p := ebbtest.New(t, twoLogsSQL, twoLogsPolicy)
	p.Ebb(0, "migrate")
	c := pgtest.TemporalClient(t, "")
	old := worker.New(c, p.Queue, worker.Options{})
	old.RegisterWorkflowWithOptions(func(ctx workflow.Context, _ job.Request) error { return workflow.Sleep(ctx, time.Hour) },
		workflow.RegisterOptions{Name: job.Housekeeping})
	require.NoError(t, old.Start())
	defer old.Stop()
	run, err := c.ExecuteWorkflow(t.Context(), client.StartWorkflowOptions{ID: p.Queue + "-old", TaskQueue: p.Queue},
		job.Housekeeping, job.Request{Rules: []string{"asked"}, Window: "4h", StartedBy: "someone"})
	require.NoError(t, err)
	require.Eventually(t, func() bool {
		now, err := c.DescribeWorkflow(t.Context(), run.GetID(), "")
		listed, _ := c.ListWorkflow(t.Context(), &workflowservice.ListWorkflowExecutionsRequest{Query: fmt.Sprintf("TaskQueue = %q", p.Queue)})
		return err == nil && now.HistoryLength > 4 && len(listed.GetExecutions()) > 0
	}, time.Minute, 50*time.Millisecond)
	p.Exec(fmt.Sprintf(`
		INSERT INTO ebb.run (job, workflow_id, execution, started_by, policy_hash, as_of) VALUES ('Housekeeping', '%s', '%s', 'someone', '', now());
		INSERT INTO ebb.rule_run (run, rule, position, action, cutoff, status, lease_until, fences, tables, deleted, closes_at)
		VALUES (1, 'asked', 0, 'delete', now(), 'running', now(), '{1}', '{public.asked}', '{0}', now() + '1h')`, run.GetID(), run.GetRunID()))
	return p
}

func requireCarriedOn(t *testing.T, p *ebbtest.Project) {
	t.Helper()
	p.WaitFor(`SELECT count(*) = 2 FROM ebb.run WHERE ended_at IS NOT NULL`)
	require.Equal(t, []string{"unfinished", "completed"}, p.Texts(`SELECT status FROM ebb.run ORDER BY id`))
	require.Equal(t, "0 100", p.Text(`SELECT (SELECT count(*) FROM asked) || ' ' || (SELECT count(*) FROM other)`))
	require.Equal(t, "t", p.Text(`SELECT max(closes_at) - min(closes_at) < '1 min' AND count(closes_at) = 2 FROM ebb.rule_run`), "the window must not grow")
}

func TestAWorkerCarriesOnWhatAnotherVersionLeftOpen(t *testing.T) {
	t.Parallel()
	p := leaveOpenRun(t)
	p.Worker()
	requireCarriedOn(t, p)
}

func TestAPausedRunOfAnotherVersionIsCarriedOnOnceResumed(t *testing.T) {
	t.Parallel()
	p := leaveOpenRun(t)
	p.Ebb(0, "pause")
	p.Worker().AwaitStderr("serving task queue")
	require.Equal(t, []string{"running"}, p.Texts(`SELECT status FROM ebb.run`))
	p.Ebb(0, "resume")
	requireCarriedOn(t, p)
}

func TestARunOfAnotherVersionThatIsOverIsNotStartedAgain(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*ebbtest.Project){
		"cancelled":     func(p *ebbtest.Project) { p.Ebb(0, "cancel", "1") },
		"window closed": func(p *ebbtest.Project) { p.Exec(`UPDATE ebb.rule_run SET closes_at = now()`) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := leaveOpenRun(t)
			end(p)
			p.Worker().AwaitStderr("serving task queue")
			now, err := pgtest.TemporalClient(t, "").DescribeWorkflow(t.Context(), p.Queue+"-old", "")
			require.NoError(t, err)
			require.Equal(t, "Terminated", now.Status.String())
			require.Equal(t, []string{"t"}, p.Texts(`SELECT ended_at IS NOT NULL FROM ebb.run`))
			require.EqualValues(t, 100, p.Int(`SELECT count(*) FROM asked`))
		})
	}
}

func TestAWorkerCarriesOnARunOfTheReleasedBinary(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, twoLogsSQL, twoLogsPolicy)
	if p.Program = os.Getenv("EBB_CAMPAIGN_RELEASE"); p.Program == "" {
		t.Skip("EBB_CAMPAIGN_RELEASE names no binary")
	}
	gate := p.Gate("DELETE", "asked", "OLD.id = 55")
	run := p.StartRun("--rule", "asked", "--window", "1h")
	gate.Await()
	run.Kill()
	gate.Open()
	p.Program = ""
	p.Worker()
	requireCarriedOn(t, p)
}
