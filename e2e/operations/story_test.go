package operations_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	sdkpb "go.temporal.io/api/sdk/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/testkit/ebbtest"
	"github.com/ebb/ebb/internal/testkit/pgtest"
	"github.com/ebb/ebb/job"
)

func startFromTemporal(t *testing.T, c client.Client, p *ebbtest.Project) client.WorkflowRun {
	run, err := c.ExecuteWorkflow(t.Context(), client.StartWorkflowOptions{ID: p.Queue + "-by-hand", TaskQueue: p.Queue}, job.Housekeeping)
	require.NoError(t, err)
	return run
}

func TestTemporalTellsTheStoryOfARun(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, events(5000)+`CREATE TABLE logs AS SELECT * FROM events WHERE id BETWEEN 1 AND 3`,
		eventsRule+"  - {name: logs, table: logs, age: at, keep: 30d, action: delete, branch: control}"+slowly)
	c := pgtest.TemporalClient(t, "")
	namespace, err := c.WorkflowService().DescribeNamespace(t.Context(), &workflowservice.DescribeNamespaceRequest{Namespace: "default"})
	require.NoError(t, err)
	require.EqualValues(t, 90*24, namespace.GetConfig().GetWorkflowExecutionRetentionTtl().AsDuration().Hours())
	found := func(workflowType, query string) {
		eventually(t, "Temporal finds "+query, func() bool {
			counted, err := c.CountWorkflow(t.Context(), &workflowservice.CountWorkflowExecutionsRequest{
				Query: fmt.Sprintf("TaskQueue = %q AND WorkflowType = %q AND %s", p.Queue, workflowType, query),
			})
			require.NoError(t, err)
			return counted.GetCount() == 1
		})
	}
	details := func(id string) string {
		answer, err := c.QueryWorkflow(t.Context(), id, "", "__temporal_workflow_metadata")
		require.NoError(t, err)
		var metadata sdkpb.WorkflowMetadata
		require.NoError(t, answer.Get(&metadata))
		return strings.ReplaceAll(metadata.GetCurrentDetails(), "\u2003", " ")
	}

	p.Worker("--listen", "off")
	run := startFromTemporal(t, c, p)
	p.WaitFor(`SELECT count(*) = 2 FROM ebb.rule_run WHERE deleted[1] > 0 AND (rule = 'events' OR status = 'completed')`)
	p.Ebb(0, "pause")
	removed := 5000 - p.Int(dueEvents)
	for _, id := range []string{run.GetID(), p.Queue + "-run-1-delete-data"} {
		require.Regexp(t, fmt.Sprintf(`\| events \| delete \| running \| %d \| 0 \|.*\n\| logs \| delete \| completed \| 3 \|.*\n\n- \*\*events:\*\* paused`, removed), details(id))
	}
	found("DeleteBranch", `EbbRule = "events"`)
	p.Ebb(0, "cancel")
	_ = run.Get(t.Context(), nil) // it ends as cancelled
	found(job.Housekeeping, `EbbRule = "logs" AND EbbStartedBy STARTS_WITH "a Temporal client ("`)

	p.Ebb(3, "run", "--rule", "events", "--window", "1s")
	found(job.Housekeeping, `EbbRule = "events" AND EbbOutcome = "unfinished" AND ExecutionStatus = "Completed"`)
	require.Contains(t, details(p.Queue+"-housekeeping-events"), "the window closed")

	ofLogs := ebbtest.Decode[struct{ Runs []ledger.Summary }](t, p.Ebb(0, "runs", "--rule", "logs", "--json")).Runs
	require.Len(t, ofLogs, 1)
	require.Equal(t, job.StatusCompleted, ofLogs[0].Status)
	require.EqualValues(t, 3, ofLogs[0].Deleted)
	require.Contains(t, p.Ebb(2, "runs", "--rule", "lgos").Stderr, `"logs"`)
}
