package workflows

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/activities"
	"github.com/ebb/ebb/job"
)

func TestAJobIsEndedInTheLedgerHoweverItStops(t *testing.T) {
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
			f.on("DoJob", func(job.Ticket) (activities.Outcome, error) { return activities.Outcome{}, nil })
			f.on("EndJob", func(token string, outcome activities.Outcome) (job.RestoreReport, error) {
				f.record("%s %s: %s", token, outcome.Status, outcome.Reason)
				return job.RestoreReport{Status: outcome.Status}, nil
			})
			f.OnActivity("DoJob", job.Ticket{Token: "token"}).After(time.Hour).Return(activities.Outcome{Status: job.StatusCompleted}, c.stopped)
			if c.cancel {
				f.RegisterDelayedCallback(f.CancelWorkflow, time.Minute)
			}
			f.ExecuteWorkflow(job.RestoreJob, job.Ticket{Token: "token"})
			require.Equal(t, []string{"token " + want}, f.called(""))
			require.Equal(t, c.fails, f.GetWorkflowError() != nil, f.GetWorkflowError())
		})
	}
}
