package starter

import (
	"context"
	"fmt"

	"go.temporal.io/sdk/client"

	"github.com/ebb/ebb/job"
)

// Restore starts the workflow of a restore that the ledger has recorded, or joins it if it is
// open, and waits for its end. An error may be a *Refusal.
func (s *Starter) Restore(ctx context.Context, request job.RestoreRequest) (report job.RestoreReport, err error) {
	run, err := s.client.ExecuteWorkflow(ctx, client.StartWorkflowOptions{ID: s.RestoreID(request), TaskQueue: s.taskQueue}, job.RestoreJob, request)
	if err != nil {
		return report, fmt.Errorf("start %s: %w", job.RestoreJob, err)
	}
	err = run.Get(ctx, &report)
	return report, Cause(err)
}

// RestoreID is the ID of a restore's workflow.
func (s *Starter) RestoreID(request job.RestoreRequest) string {
	return s.taskQueue + "-restore-" + request.Token
}
