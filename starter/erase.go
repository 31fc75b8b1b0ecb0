package starter

import (
	"context"
	"fmt"

	"go.temporal.io/sdk/client"

	"github.com/ebb/ebb/job"
)

// Erase starts the workflow of an erasure that the ledger has recorded, or joins it if it is
// open, and waits for its end. An error may be a *Refusal.
func (s *Starter) Erase(ctx context.Context, request job.EraseRequest) (report job.ErasureReport, err error) {
	run, err := s.client.ExecuteWorkflow(ctx, client.StartWorkflowOptions{ID: s.EraseID(request), TaskQueue: s.taskQueue}, job.EraseJob, request)
	if err != nil {
		return report, fmt.Errorf("start %s: %w", job.EraseJob, err)
	}
	err = run.Get(ctx, &report)
	return report, Cause(err)
}

// EraseID is the ID of an erasure's workflow.
func (s *Starter) EraseID(request job.EraseRequest) string {
	return s.taskQueue + "-erase-" + request.Token
}
