package workflows

import (
	"go.temporal.io/sdk/workflow"

	"github.com/ebb/ebb/job"
)

// erasePeople is one activity, whose progress and IDs are in the ledger. What it cannot finish, later runs do.
func erasePeople(ctx workflow.Context, request job.EraseRequest) (report job.ErasureReport, err error) {
	err = execute(ctx, "erase from the tables and the archive", do.Erase, request).Get(ctx, &report)
	return report, cause(err)
}
