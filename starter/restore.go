package starter

import (
	"context"

	"github.com/ebb/ebb/job"
)

// Restore starts the workflow of a restore that the ledger has recorded, or joins it if it is
// open, and waits for its end. An error may be a *Refusal.
func (s *Starter) Restore(ctx context.Context, request job.Ticket) (report job.RestoreReport, err error) {
	return await[job.RestoreReport](ctx, s, s.RestoreID(request), job.RestoreJob, request)
}

// RestoreID is the ID of a restore's workflow.
func (s *Starter) RestoreID(request job.Ticket) string {
	return s.taskQueue + "-restore-" + request.Token
}
