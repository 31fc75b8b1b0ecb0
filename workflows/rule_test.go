package workflows

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/mock"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/workflow"

	"github.com/ebb/ebb/activities"
	"github.com/ebb/ebb/job"
)

func (f *fake) runBranch(p part) error {
	p.Run.ID = 7
	f.ExecuteWorkflow(deleteBranch, requestFor(p))
	return f.GetWorkflowError()
}

func oneStep(step activities.Step) part { return part{Steps: []activities.Step{step}} }

func TestEachLaneWorksUntilItHasNoMoreInEachPass(t *testing.T) {
	f := newFake()
	f.opensWith(activities.Pass{Number: 1, Lanes: 3})
	f.on("Purge", func(lane activities.Lane) (bool, error) { return f.record("Purge %d", lane.Number) < lane.Number, nil })
	f.on("Review", func(_ activities.Rule, finished activities.Pass) (activities.Pass, error) {
		if finished.Number == 1 {
			return activities.Pass{Number: 2, Lanes: 1}, nil
		}
		return activities.Pass{DropsEmpty: true, Maintains: true}, nil
	})
	for _, name := range []string{"DropEmpty", "Maintain"} {
		f.on(name, func() error {
			f.record("%s", name)
			return nil
		})
	}
	require.NoError(t, f.runBranch(oneStep(deletes("a", "data"))))
	calls := f.called("")
	require.ElementsMatch(t, []string{"Purge 1", "Purge 2", "Purge 2", "Purge 3", "Purge 3", "Purge 3"}, calls[1:7])
	require.Equal(t, []string{"Purge 1", "DropEmpty", "Maintain", "Close a completed"}, calls[7:])
}

func TestAFailingLaneStopsTheOthersAndGivesTheReason(t *testing.T) {
	f := newFake()
	f.opensWith(activities.Pass{Number: 1, Lanes: 2})
	lane := activities.Lane{Rule: activities.Rule{Run: activities.Run{ID: 7}, Name: "a"}, Number: 1}
	f.OnActivity("Purge", lane).After(time.Hour).Return(false, nil)
	lane.Number = 2
	f.OnActivity("Purge", lane).After(time.Minute).Return(false, final(job.ErrorFailed, "disk full"))
	began := f.Now()
	_ = requireFailure(t, f.runBranch(oneStep(deletes("a", "data"))), job.ErrorFailed, "rule a: disk full")
	require.Less(t, f.Now().Sub(began), time.Hour, "in simulated time, the rule did not wait for lane 1")
}

func TestOnlyAVerifiedSegmentIsDeleted(t *testing.T) {
	f := newFake()
	f.on("Write", func() (string, error) { return []string{"good", "torn"}[f.record("Write")-1], nil })
	f.on("Verify", func(_ activities.Lane, segment string) (int64, error) {
		f.record("Verify %s", segment)
		if segment == "torn" {
			return 0, final(job.ErrorFailed, "bad checksum")
		}
		return 1, nil
	})
	f.on("Delete", func(_ activities.Lane, segment string) error {
		f.record("Delete %s", segment)
		return nil
	})
	_ = requireFailure(t, f.runBranch(oneStep(archives("a"))), job.ErrorFailed, "rule a: bad checksum")
	require.Equal(t, []string{"Open a", "Write", "Verify good", "Delete good", "Write", "Verify torn", "Close a failed"}, f.called(""))
}

func TestALongHistoryContinuesAsNewWithTheOpenRuleAndTheEarlierReports(t *testing.T) {
	f := newFake()
	f.on("Purge", func(lane activities.Lane) (bool, error) { return lane.Name == "b", nil })
	f.SetOnActivityCompletedListener(func(*activity.Info, converter.EncodedValue, error) {
		if len(f.called("Open b")) > 0 {
			f.SetCurrentHistoryLength(maxHistory + 1)
		}
	})
	var next *workflow.ContinueAsNewError
	require.ErrorAs(t, f.runBranch(part{Steps: []activities.Step{deletes("a", "data"), deletes("b", "data")}}), &next)
	require.Equal(t, []string{"Close a completed"}, f.called("Close"))
	require.Equal(t, deleteBranch, next.WorkflowType.Name)
	var request job.Request
	require.NoError(t, converter.GetDefaultDataConverter().FromPayloads(next.Input, &request))
	var rest part
	require.NoError(t, json.Unmarshal(request.Part, &rest))

	f = newFake()
	require.NoError(t, f.runBranch(rest))
	require.Equal(t, []string{"Open b", "Purge b 1", "Close b completed"}, f.called(""))
	var report job.Report
	require.NoError(t, f.GetWorkflowResult(&report))
	require.Equal(t, []job.RuleReport{{Rule: "a", Status: job.StatusCompleted}, {Rule: "b", Status: job.StatusCompleted}}, report.Rules)
}

func TestASwitchTakesItsStepsAndBatchesFollow(t *testing.T) {
	f := newFake()
	f.opensWith(activities.Pass{Switches: true}, activities.Pass{Number: 1, Lanes: 1})
	f.on("Switch", func(_ activities.Rule, step string) (string, error) {
		f.record("Switch %s", step)
		return map[string]string{"prepare": "copy", "copy": "swap"}[step], nil
	})
	require.NoError(t, f.runBranch(oneStep(deletes("a", "data"))))
	require.Equal(t, []string{"Open a", "Switch prepare", "Switch copy", "Switch swap", "Open a", "Purge a 1", "Close a completed"}, f.called(""))
}

func TestASwitchThatIsLockedOutLeavesTheRuleUnfinished(t *testing.T) {
	f := newFake()
	f.opensWith(activities.Pass{Switches: true})
	f.on("Switch", func() (string, error) { return "", final(activities.ErrorUnfinished, "locked") })
	require.NoError(t, f.runBranch(oneStep(deletes("a", "data"))))
	require.Equal(t, []string{"Open a", "Close a unfinished"}, f.called(""))
	require.Equal(t, "locked", f.reports[0].Reason)
}

func TestACancelledRuleIsStillClosed(t *testing.T) {
	f := newFake()
	f.OnActivity("Purge", mock.Anything).After(time.Hour).Return(false, nil)
	f.RegisterDelayedCallback(f.CancelWorkflow, time.Minute)
	require.Error(t, f.runBranch(part{Steps: []activities.Step{deletes("a", "data"), deletes("b", "data")}}))
	require.Equal(t, []string{"Open a", "Close a cancelled"}, f.called(""))
}
