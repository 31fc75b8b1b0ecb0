package workflows

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/mock"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/ebb/ebb/activities"
	"github.com/ebb/ebb/job"
)

func TestOnlyARuleOfAnotherChildMakesALaterWave(t *testing.T) {
	steps := []activities.Step{
		deletes("a", "data"), deletes("b", "data", "a"), deletes("c", "control"), deletes("d", "control", "b"), deletes("e", "data", "d", "a"),
	}
	var placed []string
	for number, wave := range waves(steps, func(step activities.Step) child { return child{name: step.Branch} }) {
		for _, assigned := range wave {
			for _, step := range assigned.steps {
				placed = append(placed, fmt.Sprintf("%d %s %s", number, assigned.name, step.Rule))
			}
		}
	}
	require.Equal(t, []string{"0 data a", "0 data b", "0 control c", "1 control d", "2 data e"}, placed)
}

func TestARuleOpensOnlyAfterThoseThatItWaitsFor(t *testing.T) {
	f := newFake(archives("a"), deletes("b", "data", "a"), deletes("c", "control", "b"), archives("d", "c"))
	require.NoError(t, f.housekeep())
	require.Equal(t, []string{
		"Open a", "Write a", "Close a completed", "Open b", "Purge b 1", "Close b completed",
		"Open c", "Purge c 1", "Close c completed", "Open d", "Write d", "Close d completed",
	}, f.called(""))
}

func TestAFailingRuleStopsNoOther(t *testing.T) {
	f := newFake(deletes("bad", "data"), deletes("next", "data"), deletes("beside", "control"), archives("orders"))
	f.on("Purge", func(lane activities.Lane) (bool, error) {
		if lane.Name == "bad" {
			return false, final(job.ErrorFailed, "permission denied")
		}
		return false, nil
	})
	failed := requireFailure(t, f.housekeep(), job.ErrorFailed, "rule bad: permission denied")
	require.ElementsMatch(t, []string{"Close bad failed", "Close next completed", "Close beside completed", "Close orders completed"}, f.called("Close"))
	var report job.Report
	require.NoError(t, failed.Details(&report))
	require.Len(t, report.Rules, 4)
}

func TestARefusedRunOpensNoRule(t *testing.T) {
	f := newFake(deletes("a", "data"))
	f.on("Begin", func() (activities.Begun, error) { return activities.Begun{}, final(job.ErrorRefused, "no such rule") })
	_ = requireFailure(t, f.housekeep(), job.ErrorRefused, "no such rule")
	require.Empty(t, f.called(""))
}

func TestAClosedWindowOpensNoFurtherRuleOrWave(t *testing.T) {
	f := newFake(deletes("a", "data"), deletes("b", "data"), archives("c", "b"))
	f.on("Purge", func() (bool, error) { return false, final(activities.ErrorUnfinished, "the window closed") })
	f.on("Over", func() (bool, error) { return true, nil })
	require.NoError(t, f.housekeep(), "an unfinished run is no failure")
	require.Equal(t, []string{"Open a", "Close a unfinished"}, f.called(""))
	require.Equal(t, "the window closed", f.reports[0].Reason)
}

func TestACancelledRunIsEndedInTheLedgerAndStillReports(t *testing.T) {
	f := newFake(deletes("a", "data"), deletes("b", "data"))
	f.OnActivity("Purge", mock.Anything).After(time.Hour).Return(false, nil)
	// The workflow does not wait for Stop, so a slow Finish keeps it open until Stop has run.
	f.OnActivity("Finish", mock.Anything, mock.Anything).After(time.Minute).Return(f.finish)
	f.RegisterDelayedCallback(f.CancelWorkflow, time.Minute)
	var cancelled *temporal.CanceledError
	require.ErrorAs(t, f.housekeep(), &cancelled)
	var report job.Report
	require.NoError(t, cancelled.Details(&report))
	require.EqualValues(t, 7, report.Run)
	require.Equal(t, job.StatusCancelled, f.ending.Status)
	require.Contains(t, f.called(""), "Stop cancelled")
	require.Equal(t, []string{"Open a"}, f.called("Open"))
}

func TestNoMoreRulesWorkAtOnceThanThePolicyAllows(t *testing.T) {
	t.Parallel()
	f := newFake()
	steps := []activities.Step{archives("a"), archives("b"), archives("c"), archives("d"), archives("e")}
	f.on("Begin", func() (activities.Begun, error) {
		return activities.Begun{Run: activities.Run{ID: 7}, Steps: steps, AtOnce: 2}, nil
	})
	var working, most int
	f.SetOnChildWorkflowStartedListener(func(*workflow.Info, workflow.Context, converter.EncodedValues) {
		working++
		most = max(most, working)
	})
	f.SetOnChildWorkflowCompletedListener(func(*workflow.Info, converter.EncodedValue, error) { working-- })
	require.NoError(t, f.housekeep())
	require.Len(t, f.called("Close"), len(steps))
	require.Equal(t, 2, most)
}
