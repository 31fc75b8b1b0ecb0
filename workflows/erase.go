package workflows

import (
	"go.temporal.io/sdk/workflow"

	"github.com/ebb/ebb/job"
)

// erasePeople is one activity, whose progress and IDs are in the ledger. What it cannot finish, later runs do.
func erasePeople(ctx workflow.Context, request job.EraseRequest) (report job.ErasureReport, err error) {
	err = execute(ctx, "erase from the tables and the archive", do.Erase, request).Get(ctx, &report)
	if err != nil {
		status, reason := outcomeOf(err)
		if ctx.Err() != nil {
			status, reason = job.StatusCancelled, "the erasure was cancelled"
		}
		lasting, _ := workflow.NewDisconnectedContext(ctx)
		_ = execute(lasting, "end the run in the ledger", do.EndJob, status, reason).Get(lasting, nil) // else the next run ends it
	}
	return report, cause(err)
}
