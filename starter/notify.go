package starter

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	workflowpb "go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/ebb/ebb/job"
)

const (
	// soon is how far off a notification's next attempt may be for a command to wait for it.
	soon             = 2500 * time.Millisecond
	notificationPoll = 100 * time.Millisecond
)

// AwaitNotifications lets a worker that is about to stop deliver the notifications of a run, and those that
// earlier ones left. It returns how many still wait, once none has an attempt ahead soon or the limit has passed.
func (s *Starter) AwaitNotifications(ctx context.Context, run *Run, limit time.Duration) (waiting int, err error) {
	ctx, cancel := context.WithTimeout(ctx, limit+5*time.Second)
	defer cancel()
	open, err := s.client.ListWorkflow(ctx, &workflowservice.ListWorkflowExecutionsRequest{
		Query: fmt.Sprintf("TaskQueue = %q AND ExecutionStatus = 'Running' AND WorkflowType = %q", s.taskQueue, job.Notify), PageSize: 20,
	})
	ids := []string{job.NotifyID(s.taskQueue, run.Execution)} // the listing lags behind
	for _, listed := range open.GetExecutions() {
		if id := listed.GetExecution().GetWorkflowId(); id != ids[0] {
			ids = append(ids, id)
		}
	}
	deadline := time.Now().Add(limit)
	for _, id := range ids {
		ended, awaitErr := s.awaitNotification(ctx, id, deadline)
		if err = errors.Join(err, awaitErr); !ended {
			waiting++
		}
	}
	return waiting, err
}

func (s *Starter) awaitNotification(ctx context.Context, id string, deadline time.Time) (ended bool, err error) {
	for ; ; time.Sleep(notificationPoll) {
		described, err := s.client.DescribeWorkflow(ctx, id, "")
		if _, none := errors.AsType[*serviceerror.NotFound](err); none {
			return true, nil
		}
		if err != nil {
			return false, err
		}
		now := described.RawResponse
		if now.GetWorkflowExecutionInfo().GetStatus() != enums.WORKFLOW_EXECUTION_STATUS_RUNNING {
			return true, nil
		}
		pending := now.GetPendingActivities()
		if time.Now().After(deadline) || len(pending) > 0 && !slices.ContainsFunc(pending, isImminent) {
			return false, nil
		}
	}
}

func isImminent(post *workflowpb.PendingActivityInfo) bool {
	return time.Until(post.GetNextAttemptScheduleTime().AsTime()) < soon
}
