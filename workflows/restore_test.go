package workflows

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/activities"
	"github.com/ebb/ebb/job"
)

func TestARestoreIsEndedInTheLedgerHoweverItStops(t *testing.T) {
	for want, c := range map[string]struct {
		stopped       error
		cancel, fails bool
	}{
		"completed: ":                          {},
		"unfinished: locked":                   {stopped: final(activities.ErrorUnfinished, "locked")},
		"failed: no such table":                {stopped: final(job.ErrorFailed, "no such table"), fails: true},
		"cancelled: the restore was cancelled": {cancel: true, fails: true},
	} {
		t.Run(want, func(t *testing.T) {
			f := newFake()
			f.on("Restore", func(string) error { return nil })
			f.on("EndRestore", func(token string, status job.Status, reason string) (job.RestoreReport, error) {
				f.record("%s %s: %s", token, status, reason)
				return job.RestoreReport{Status: status}, nil
			})
			f.OnActivity("Restore", "token").After(time.Hour).Return(c.stopped)
			if c.cancel {
				f.RegisterDelayedCallback(f.CancelWorkflow, time.Minute)
			}
			f.ExecuteWorkflow(job.RestoreJob, job.RestoreRequest{Token: "token"})
			require.Equal(t, []string{"token " + want}, f.called(""))
			require.Equal(t, c.fails, f.GetWorkflowError() != nil, f.GetWorkflowError())
		})
	}
}
