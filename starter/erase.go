package starter

import (
	"context"

	"github.com/ebb/ebb/job"
)

// Erase starts the workflow of an erasure that the ledger has recorded, or joins it if it is
// open, and waits for its end. An error may be a *Refusal.
func (s *Starter) Erase(ctx context.Context, request job.Ticket) (report job.ErasureReport, err error) {
	return await[job.ErasureReport](ctx, s, s.EraseID(request), job.EraseJob, request)
}

// EraseID is the ID of an erasure's workflow.
func (s *Starter) EraseID(request job.Ticket) string {
	return s.taskQueue + "-erase-" + request.Token
}
