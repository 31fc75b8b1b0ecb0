package workflows

import (
	"go.temporal.io/sdk/workflow"

	"github.com/ebb/ebb/job"
)

// restoreUnits loops inside one activity, whose progress is in the ledger, and always ends the restore there.
func restoreUnits(ctx workflow.Context, request job.RestoreRequest) (report job.RestoreReport, err error) {
	stopped := execute(ctx, "put the units back", do.Restore, request.Token).Get(ctx, nil)
	status, reason := outcomeOf(stopped)
	if stopped != nil && ctx.Err() != nil {
		status, reason = job.StatusCancelled, "the restore was cancelled"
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
