package starter

import (
	"context"
	"fmt"

	"go.temporal.io/sdk/client"

	"github.com/ebb/ebb/job"
)

// WakeQueue has a staging pool's job.CompositionQueue or job.PublicationQueue look for actions, and
// starts that workflow if it is not open.
func (s *Starter) WakeQueue(ctx context.Context, workflow string, queue job.StageQueue) error {
	_, err := s.client.SignalWithStartWorkflow(ctx, queue.WorkflowID(s.taskQueue, workflow), job.WakeSignal, nil,
		client.StartWorkflowOptions{TaskQueue: s.taskQueue}, workflow, queue)
	if err != nil {
		return fmt.Errorf("wake %s of pool %s: %w", workflow, queue.Pool, err)
	}
	return nil
}

// StartQueue is WakeQueue, but leaves an open workflow and its history alone.
func (s *Starter) StartQueue(ctx context.Context, workflow string, queue job.StageQueue) error {
	_, err := s.client.ExecuteWorkflow(ctx,
		client.StartWorkflowOptions{ID: queue.WorkflowID(s.taskQueue, workflow), TaskQueue: s.taskQueue}, workflow, queue)
	if err != nil {
		return fmt.Errorf("start %s of pool %s: %w", workflow, queue.Pool, err)
	}
	return nil
}

// WaitForQueue returns when a queue's workflow has ended, which one with a sleep time never does by
// itself. The error may be a *Refusal.
func (s *Starter) WaitForQueue(ctx context.Context, workflow string, queue job.StageQueue) error {
	return Cause(s.client.GetWorkflow(ctx, queue.WorkflowID(s.taskQueue, workflow), "").Get(ctx, nil))
}
