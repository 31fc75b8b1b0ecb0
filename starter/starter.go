// Package starter starts ebb's jobs and follows them.
package starter

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"

	"github.com/ebb/ebb/job"
)

const (
	// maxIDDetail keeps a workflow ID within what every Temporal store accepts.
	maxIDDetail = 150
	// pollInterval is the longest that a live worker goes without starting a poll, with some slack.
	pollInterval = 75 * time.Second
)

// Starter starts jobs on one task queue.
type Starter struct {
	client    client.Client
	taskQueue string
}

// New returns a Starter. An empty task queue means job.DefaultTaskQueue.
func New(c client.Client, taskQueue string) *Starter {
	return &Starter{client: c, taskQueue: cmp.Or(taskQueue, job.DefaultTaskQueue)}
}

// WorkflowID is the ID that Start gives to a job. Equal requests have equal IDs.
func (s *Starter) WorkflowID(jobName string, request job.Request) string {
	var detail string
	if len(request.Rules) > 0 {
		detail = "-" + strings.Join(slices.Compact(slices.Sorted(slices.Values(request.Rules))), "+")
	}
	if !request.AsOf.IsZero() {
		detail += "@" + request.AsOf.UTC().Format(time.RFC3339Nano)
	}
	if len(detail) > maxIDDetail {
		detail = fmt.Sprintf("-%x", sha256.Sum256([]byte(detail)))
	}
	return s.taskQueue + "-" + strings.ToLower(jobName) + detail
}

// Start starts one of package job's workflows. If an equal one is open already, it joins that instead.
func (s *Starter) Start(ctx context.Context, jobName string, request job.Request) (*Run, error) {
	id := s.WorkflowID(jobName, request)
	started, err := s.client.ExecuteWorkflow(ctx, client.StartWorkflowOptions{
		ID: id, TaskQueue: s.taskQueue, StaticSummary: cmp.Or(strings.Join(request.Rules, ", "), "all rules"),
		// Otherwise the SDK would hand back the open run as if it were new.
		WorkflowExecutionErrorWhenAlreadyStarted: true,
	}, jobName, request)
	if open, ok := errors.AsType[*serviceerror.WorkflowExecutionAlreadyStarted](err); ok {
		return &Run{WorkflowID: id, Execution: open.RunId, Joined: true, client: s.client}, nil
	}
	if err != nil {
		return nil, fmt.Errorf("start %s: %w", jobName, err)
	}
	return &Run{WorkflowID: id, Execution: started.GetRunID(), client: s.client}, nil
}

// HasWorkers reports whether a worker has polled the task queue lately.
func (s *Starter) HasWorkers(ctx context.Context) (bool, error) {
	queue, err := s.client.DescribeTaskQueue(ctx, s.taskQueue, enums.TASK_QUEUE_TYPE_WORKFLOW)
	if err != nil {
		return false, err
	}
	for _, poller := range queue.GetPollers() {
		if time.Since(poller.GetLastAccessTime().AsTime()) < pollInterval {
			return true, nil
		}
	}
	return false, nil
}
