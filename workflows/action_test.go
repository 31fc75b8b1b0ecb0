package workflows

import (
	"context"
	"log/slog"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/workflow"

	"github.com/ebb/ebb/activities"
	"github.com/ebb/ebb/job"
)

// runSteps runs a branch whose rules each end with this status, and lists the activities that it called.
func runSteps(status job.Status, steps ...activities.Step) (called []string, err error) {
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(log.NewStructuredLogger(slog.New(slog.DiscardHandler)))
	env := suite.NewTestWorkflowEnvironment()
	env.RegisterWorkflowWithOptions(asJob(runInOrder), workflow.RegisterOptions{Name: deleteBranch})
	answer(env, &called, "Open", activities.Pass{Number: 1, Lanes: 1})
	answer(env, &called, "Purge", false)
	answer(env, &called, "Write", "")
	answer(env, &called, "Review", activities.Pass{})
	answer(env, &called, "Close", job.RuleReport{Status: status})
	answer(env, &called, "Over", status == job.StatusCancelled)
	env.ExecuteWorkflow(deleteBranch, requestFor(part{Run: activities.Run{ID: 1}, Steps: steps}))
	return called, env.GetWorkflowError()
}

func answer[Result any](env *testsuite.TestWorkflowEnvironment, called *[]string, name string, result Result) {
	env.RegisterActivityWithOptions(func(context.Context) (Result, error) {
		*called = append(*called, name)
		return result, nil
	}, activity.RegisterOptions{Name: name})
}

func TestTheActionDecidesHowRowsGo(t *testing.T) {
	for _, c := range []struct {
		step activities.Step
		want string
	}{
		{activities.Step{Action: "delete", Branch: "data"}, "Purge"},
		{activities.Step{Action: "archive"}, "Write"},
		{activities.Step{Action: "archive", Branch: "data"}, "Write"},
	} {
		called, err := runSteps(job.StatusCompleted, c.step)
		require.NoError(t, err)
		require.Equal(t, []string{"Open", c.want, "Review", "Close"}, called, "%+v", c.step)
	}
}

func TestAnUnknownActionOpensNoRule(t *testing.T) {
	called, err := runSteps(job.StatusCompleted, activities.Step{Rule: "people", Action: "anonymize", Branch: "data"})
	require.ErrorContains(t, err, `rule people has the action "anonymize"`)
	require.Empty(t, called)
}

func TestOnlyTheEndOfTheRunSkipsTheRemainingRules(t *testing.T) {
	steps := []activities.Step{{Rule: "a", Action: "delete"}, {Rule: "b", Action: "delete"}}
	called, err := runSteps(job.StatusCancelled, steps...)
	require.NoError(t, err)
	require.Equal(t, []string{"Open", "Purge", "Review", "Close", "Over"}, called)

	called, err = runSteps(job.StatusUnfinished, steps...)
	require.NoError(t, err)
	require.Equal(t, []string{"Open", "Purge", "Review", "Close", "Over", "Open", "Purge", "Review", "Close"}, called)
}
