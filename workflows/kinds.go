package workflows

import (
	"cmp"
	"encoding/json"

	"go.temporal.io/sdk/workflow"

	"github.com/ebb/ebb/activities"
	"github.com/ebb/ebb/job"
)

// jobOf makes the workflow of one kind of job. The work's progress is in the ledger, and the job is ended there however it stops.
func jobOf(kind activities.Kind) func(workflow.Context, job.Ticket) (json.RawMessage, error) {
	return func(ctx workflow.Context, ticket job.Ticket) (report json.RawMessage, err error) {
		if err := offerProgress(ctx, &activities.Run{}); err != nil {
			return nil, err
		}
		var outcome activities.Outcome
		stopped := execute(ctx, kind.Doing, do.DoJob, ticket).Get(ctx, &outcome)
		switch {
		case stopped != nil && ctx.Err() != nil:
			outcome = activities.Outcome{Status: job.StatusCancelled, Reason: "the " + kind.Name + " was cancelled"}
		case stopped != nil:
			if outcome.Status, outcome.Reason = outcomeOf(stopped); outcome.Status == job.StatusUnfinished {
				stopped = nil // the report says so
			}
		}
		lasting, _ := workflow.NewDisconnectedContext(ctx)
		err = execute(lasting, "end the run and report", do.EndJob, ticket.Token, outcome).Get(lasting, &report)
		return report, cause(cmp.Or(stopped, err))
	}
}
