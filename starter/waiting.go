package starter

import (
	"context"
	"fmt"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/ebb/ebb/job"
)

// begunHistory is the length of a job's history once a worker has finished its first activity.
const begunHistory = 7

// CancelWaiting cancels the jobs that no worker has begun, and returns their workflow IDs. It goes
// by Temporal's listing, which may lag a moment behind.
func (s *Starter) CancelWaiting(ctx context.Context) (ids []string, err error) {
	open, err := s.client.ListWorkflow(ctx, &workflowservice.ListWorkflowExecutionsRequest{
		Query: fmt.Sprintf("TaskQueue = %q AND ExecutionStatus = 'Running' AND WorkflowType IN (%q, %q, %q, %q, %q)",
			s.taskQueue, job.Housekeeping, job.ArchiveJob, job.DeleteJob, job.PartitionJob, job.CompactJob),
	})
	if err != nil {
		return nil, err
	}
	for _, listed := range open.GetExecutions() {
		if listed.GetParentExecution() != nil {
			continue
		}
		id, execution := listed.GetExecution().GetWorkflowId(), listed.GetExecution().GetRunId()
		now, err := s.client.DescribeWorkflow(ctx, id, execution)
		if err != nil {
			return ids, err
		}
		if now.Status != enums.WORKFLOW_EXECUTION_STATUS_RUNNING || now.HistoryLength >= begunHistory {
			continue
		}
		if err := s.client.CancelWorkflow(ctx, id, execution); err != nil {
			return ids, err
		}
		ids = append(ids, id)
	}
	return ids, nil
}
