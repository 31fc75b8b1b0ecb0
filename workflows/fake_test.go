package workflows

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/testsuite"

	"github.com/ebb/ebb/activities"
	"github.com/ebb/ebb/job"
)

// fake stands in for the activities. Unless a test replaces one, each rule has one pass in one lane, and completes.
type fake struct {
	*testsuite.TestWorkflowEnvironment

	mu      sync.Mutex
	calls   []string
	reports []job.RuleReport
	ending  activities.Ending
}

func newFake(steps ...activities.Step) *fake {
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(log.NewStructuredLogger(slog.New(slog.DiscardHandler)))
	f := &fake{TestWorkflowEnvironment: suite.NewTestWorkflowEnvironment()}
	f.SetTestTimeout(time.Minute)
	Register(f)
	f.on("Begin", func() (activities.Begun, error) {
		return activities.Begun{Run: activities.Run{ID: 7}, Steps: steps, AtOnce: 6}, nil
	})
	f.opensWith(activities.Pass{Number: 1, Lanes: 1})
	f.on("Purge", func(lane activities.Lane) (bool, error) {
		f.record("Purge %s %d", lane.Name, lane.Number)
		return false, nil
	})
	f.on("Write", func(lane activities.Lane) (string, error) {
		f.record("Write %s", lane.Name)
		return "", nil
	})
	f.on("Review", func() (activities.Pass, error) { return activities.Pass{}, nil })
	f.on("Over", func() (bool, error) { return false, nil })
	f.on("Stop", func(ending activities.Ending) error {
		f.record("Stop %s", ending.Status)
		return nil
	})
	f.on("FindAudience", func() (activities.Audience, error) { return activities.Audience{}, nil })
	f.on("Close", f.close)
	f.on("Finish", f.finish)
	return f
}

func (f *fake) on(name string, function any) {
	f.RegisterActivityWithOptions(function, activity.RegisterOptions{Name: name, DisableAlreadyRegisteredCheck: true})
}

// opensWith makes Open answer with each of the passes in turn, and then keep to the last.
func (f *fake) opensWith(passes ...activities.Pass) {
	f.on("Open", func(rule activities.Rule) (activities.Pass, error) {
		return passes[min(f.record("Open %s", rule.Name), len(passes))-1], nil
	})
}

// record notes a call, and returns how often it has now been made.
func (f *fake) record(format string, args ...any) int {
	call := fmt.Sprintf(format, args...)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.calls = append(f.calls, call)
	return len(slices.DeleteFunc(slices.Clone(f.calls), func(other string) bool { return other != call }))
}

// called lists the recorded calls with this prefix, in order.
func (f *fake) called(prefix string) []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(f.calls), func(call string) bool { return !strings.HasPrefix(call, prefix) })
}

func (f *fake) close(closing activities.Closing) (job.RuleReport, error) {
	report := job.RuleReport{Rule: closing.Name, Status: closing.Status, Reason: closing.Reason}
	if report.Status == "" {
		report.Status = job.StatusCompleted
	}
	f.record("Close %s %s", report.Rule, report.Status)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.reports = append(f.reports, report)
	return report, nil
}

func (f *fake) finish(_ context.Context, ending activities.Ending) (job.Report, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.ending = ending
	return job.Report{Run: ending.Run.ID, Status: worst(f.reports), Rules: f.reports}, nil
}

func (f *fake) housekeep() error {
	f.ExecuteWorkflow(job.Housekeeping, job.Request{})
	return f.GetWorkflowError()
}

func deletes(rule, branch string, after ...string) activities.Step {
	return activities.Step{Rule: rule, Action: "delete", Branch: branch, After: after}
}

func archives(rule string, after ...string) activities.Step {
	return activities.Step{Rule: rule, Action: "archive", After: after}
}

func final(kind, message string) error {
	return temporal.NewNonRetryableApplicationError(message, kind, nil)
}

func requireFailure(t *testing.T, err error, kind, message string) *temporal.ApplicationError {
	t.Helper()
	var failed *temporal.ApplicationError
	require.ErrorAs(t, err, &failed)
	require.Equal(t, kind, failed.Type())
	require.Equal(t, message, failed.Message())
	return failed
}
