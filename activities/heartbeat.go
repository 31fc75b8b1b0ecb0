package activities

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"go.temporal.io/sdk/activity"

	"github.com/ebb/ebb/internal/engine/attempt"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/job"
)

const (
	// HeartbeatTimeout is how soon Temporal gives a dead worker's activity to another.
	HeartbeatTimeout = 10 * time.Second
	// HeartbeatInterval leaves room for a slow renewal and a slow server. Temporal Cloud bills each heartbeat.
	HeartbeatInterval = 4 * time.Second
)

var errWorkerStopping = errors.New("the worker is stopping")

// perform is the frame of an activity: it heartbeats while work runs, and classifies its error.
func perform[Result any](ctx context.Context, work func(context.Context) (Result, error)) (result Result, err error) {
	err = withHeartbeat(ctx, nil, func(ctx context.Context) (err error) {
		result, err = work(ctx)
		return err
	})
	return result, classify(ctx, err)
}

// withHeartbeat heartbeats while work runs. With a rule, it also keeps the lease, and puts the progress into the heartbeat.
func withHeartbeat(ctx context.Context, rule *ledger.RuleRun, work func(context.Context) error) (err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	var progress atomic.Pointer[job.Progress]
	progress.Store(&job.Progress{})
	go func() {
		for beats := time.Tick(HeartbeatInterval); ; {
			select {
			case <-ctx.Done():
				return
			case <-activity.GetWorkerStopChannel(ctx):
				cancel(errWorkerStopping) // any instant is a safe one to stop at
				return
			case <-beats:
				if ctx.Err() == nil {
					activity.RecordHeartbeat(ctx, *progress.Load())
				}
			}
		}
	}()
	if rule == nil {
		err = work(ctx)
	} else {
		err = attempt.KeepLease(ctx, *rule, func(now job.Progress) { progress.Store(&now) }, work)
	}
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// caller is this activity's workflow, as the caller of a job.
func (a *Activities) caller(ctx context.Context) attempt.Caller {
	info := activity.GetInfo(ctx)
	return attempt.Caller{
		Origin: ledger.Origin{WorkflowID: info.WorkflowExecution.ID, Execution: info.WorkflowExecution.RunID, TaskQueue: info.TaskQueue},
		Leases: a.leases,
		// The workflow ends the run if no attempt is left.
		WillRetry: func(err error) bool { return ctx.Err() != nil || isTransient(err) },
	}
}
