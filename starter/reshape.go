package starter

import (
	"context"

	"github.com/ebb/ebb/job"
)

// Reshape starts a job.PartitionJob or a job.CompactJob that the ledger has recorded, or joins it if it is
// open, and waits for its end. An error may be a *Refusal.
func (s *Starter) Reshape(ctx context.Context, workflow string, request job.Ticket) (job.ReshapeReport, error) {
	return await[job.ReshapeReport](ctx, s, s.ReshapeID(request), workflow, request)
}

// ReshapeID is the ID of such a job's workflow.
func (s *Starter) ReshapeID(request job.Ticket) string {
	return s.taskQueue + "-table-" + request.Token
}
