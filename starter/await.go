package starter

import (
	"context"
	"fmt"

	"go.temporal.io/sdk/client"
)

// await starts a workflow, or joins the open one with that ID, and waits for its report.
func await[Report, Request any](ctx context.Context, s *Starter, id, workflow string, request Request) (report Report, err error) {
	run, err := s.client.ExecuteWorkflow(ctx, client.StartWorkflowOptions{ID: id, TaskQueue: s.taskQueue}, workflow, request)
	if err != nil {
		return report, fmt.Errorf("start %s: %w", workflow, err)
	}
	err = run.Get(ctx, &report)
	return report, Cause(err)
}
