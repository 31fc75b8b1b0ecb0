package runs

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/history/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/job"
)

// VersionMemo is the key under which a workflow's memo names the version of ebb that began it.
const VersionMemo = "ebb_version"

// Successor ends the workflows that another version of ebb left open, and starts each again with the same input.
// The ledger has their progress, so no version needs to replay another's history.
type Successor struct {
	Client client.Client
	// Ledger returns nil if the database has none.
	Ledger             func(context.Context) (*ledger.Ledger, error)
	TaskQueue, Version string
}

// CarryOn looks at the open workflows once. With onlyStuck, it leaves alone those that still make
// progress, so that two versions which serve one queue do not keep ending each other's work.
func (s Successor) CarryOn(ctx context.Context, onlyStuck bool) error {
	request := &workflowservice.ListWorkflowExecutionsRequest{Query: fmt.Sprintf("TaskQueue = %q AND ExecutionStatus = 'Running'", s.TaskQueue)}
	var failures error
	for {
		open, err := s.Client.ListWorkflow(ctx, request)
		for _, listed := range open.GetExecutions() {
			// A child ends with its parent.
			if listed.GetParentExecution() == nil && !s.isOwn(listed.GetMemo()) {
				failures = errors.Join(failures, s.carryOn(ctx, listed.GetExecution(), onlyStuck))
			}
		}
		if request.NextPageToken = open.GetNextPageToken(); len(request.NextPageToken) == 0 {
			return errors.Join(failures, err)
		}
	}
}

func (s Successor) isOwn(memo *common.Memo) bool {
	var version string
	payload := memo.GetFields()[VersionMemo]
	return payload != nil && converter.GetDefaultDataConverter().FromPayload(payload, &version) == nil && version == s.Version
}

func (s Successor) carryOn(ctx context.Context, old *common.WorkflowExecution, onlyStuck bool) error {
	past, err := s.readHistory(ctx, old)
	if err != nil || !past.begun {
		return err
	}
	// The listing lags, and a workflow gets its memo only as it begins.
	described, err := s.Client.DescribeWorkflow(ctx, old.GetWorkflowId(), old.GetRunId())
	if err != nil {
		return err
	}
	now := described.RawResponse
	if info := now.GetWorkflowExecutionInfo(); info.GetStatus() != enums.WORKFLOW_EXECUTION_STATUS_RUNNING || s.isOwn(info.GetMemo()) {
		return err
	}
	book, run, err := s.findRun(ctx, old.GetRunId())
	stuck := run.Status == ledger.StatusStalled || now.GetPendingWorkflowTask().GetAttempt() > 1
	// A new run would not be paused, so a paused one waits until it is resumed.
	if err != nil || run.Status == ledger.StatusPaused || onlyStuck && !stuck {
		return err
	}
	input, wanted := past.started.GetInput(), !past.cancelled && run.EndedAt == nil
	if wanted && run.Run != 0 {
		left, limited, err := book.WindowLeft(ctx, run.Run)
		if err != nil {
			return err
		}
		wanted, input = !limited || left >= time.Second, inputForRest(input, left)
	}
	status, reason := job.StatusUnfinished, "another version of ebb began it"
	if past.cancelled {
		status, reason = job.StatusCancelled, "the run was cancelled"
	}
	if wanted {
		reason += ", so a new run carries on"
	}
	// Of two workers that come here together, Temporal lets only one end the workflow.
	err = s.Client.TerminateWorkflow(ctx, old.GetWorkflowId(), old.GetRunId(), reason)
	if _, ended := errors.AsType[*serviceerror.NotFound](err); ended {
		return nil
	}
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	if run.Run != 0 {
		err = book.End(ctx, run.Run, status, reason)
	}
	if wanted {
		err = errors.Join(err, s.startAgain(ctx, old.GetWorkflowId(), past.started, input))
	}
	return err
}

// findRun returns the zero Summary for a workflow that has no run in the ledger.
func (s Successor) findRun(ctx context.Context, execution string) (*ledger.Ledger, ledger.Summary, error) {
	book, err := s.Ledger(ctx)
	if book == nil {
		return nil, ledger.Summary{}, err
	}
	run, err := book.Find(ctx, execution)
	if errors.Is(err, ledger.ErrNoRun) {
		return book, ledger.Summary{}, nil
	}
	if err != nil {
		return nil, ledger.Summary{}, err
	}
	summary, err := book.Summary(ctx, run.ID)
	return book, summary, err
}

type workflowPast struct {
	started          *history.WorkflowExecutionStartedEventAttributes
	begun, cancelled bool
}

func (s Successor) readHistory(ctx context.Context, of *common.WorkflowExecution) (past workflowPast, err error) {
	events := s.Client.GetWorkflowHistory(ctx, of.GetWorkflowId(), of.GetRunId(), false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT)
	for events.HasNext() {
		event, err := events.Next()
		if err != nil {
			return past, err
		}
		if started := event.GetWorkflowExecutionStartedEventAttributes(); started != nil {
			past.started = started
		}
		past.begun = past.begun || event.GetEventType() == enums.EVENT_TYPE_WORKFLOW_TASK_COMPLETED
		past.cancelled = past.cancelled || event.GetEventType() == enums.EVENT_TYPE_WORKFLOW_EXECUTION_CANCEL_REQUESTED
	}
	return past, nil
}

// inputForRest gives a request what is left of its window. It drops the database's identity, which changes with a restart:
// that this ledger has the run proves as much.
func inputForRest(input *common.Payloads, window time.Duration) *common.Payloads {
	var request map[string]json.RawMessage
	codec := converter.GetDefaultDataConverter()
	if codec.FromPayloads(input, &request) != nil || request == nil {
		return input
	}
	delete(request, "database")
	if window > 0 {
		request["window"] = fmt.Appendf(nil, `"%ds"`, int64(window.Seconds()))
	}
	changed, _ := codec.ToPayloads(request) // it has just come out of JSON
	return changed
}

func (s Successor) startAgain(ctx context.Context, id string, started *history.WorkflowExecutionStartedEventAttributes, input *common.Payloads) error {
	options := client.StartWorkflowOptions{ID: id, TaskQueue: s.TaskQueue, Memo: map[string]any{}}
	for key, value := range started.GetMemo().GetFields() {
		options.Memo[key] = converter.NewRawValue(value)
	}
	var args []any
	for _, arg := range input.GetPayloads() {
		args = append(args, converter.NewRawValue(arg))
	}
	_, err := s.Client.ExecuteWorkflow(ctx, options, started.GetWorkflowType().GetName(), args...)
	return err
}
