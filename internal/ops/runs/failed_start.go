package runs

import (
	"context"
	"crypto/rand"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/job"
)

// RecordFailedStart shows in the ledger a run that never reached Temporal.
func RecordFailedStart(ctx context.Context, book *ledger.Ledger, taskQueue string, request job.Request, cause error) error {
	return book.FailStart(ctx, ledger.Run{
		Job: job.Housekeeping, Execution: "unstarted-" + rand.Text(), StartedBy: request.StartedBy,
		PolicyHash: request.PolicyHash, TaskQueue: taskQueue,
	}, request.Rules, cause.Error())
}
