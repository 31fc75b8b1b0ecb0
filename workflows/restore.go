package workflows

import (
	"errors"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/ebb/ebb/activities"
	"github.com/ebb/ebb/job"
)

// restoreUnits loops inside one activity, whose progress is in the ledger, and always ends the restore there.
func restoreUnits(ctx workflow.Context, request job.RestoreRequest) (report job.RestoreReport, err error) {
	stopped := execute(ctx, "put the units back", do.Restore, request.Token).Get(ctx, nil)
	status, reason := job.StatusCompleted, ""
	failed, _ := errors.AsType[*temporal.ApplicationError](stopped)
	switch {
	case stopped == nil:
	case ctx.Err() != nil:
		status, reason = job.StatusCancelled, "the restore was cancelled"
	case failed != nil && failed.Type() == activities.ErrorUnfinished:
		status, reason = job.StatusUnfinished, reasonOf(stopped)
	default:
		status, reason = job.StatusFailed, reasonOf(stopped)
	}
	lasting, _ := workflow.NewDisconnectedContext(ctx)
	if err := execute(lasting, "report", do.EndRestore, request.Token, status, reason).Get(lasting, &report); err != nil {
		return report, cause(err)
	}
	if status == job.StatusFailed || status == job.StatusCancelled {
		return report, cause(stopped)
	}
	return report, nil
}
