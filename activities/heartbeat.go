package activities

import (
	"context"
	"errors"
	"time"

	"go.temporal.io/sdk/activity"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/pace"
	"github.com/ebb/ebb/internal/metrics"
	"github.com/ebb/ebb/job"
)

const (
	// HeartbeatTimeout is how soon Temporal gives a dead worker's activity to another.
	HeartbeatTimeout = 10 * time.Second
	// HeartbeatInterval leaves room for a slow renewal and a slow server. Temporal Cloud bills each heartbeat.
	HeartbeatInterval = 4 * time.Second
	// renewInterval is also how soon an activity learns from the ledger that its rule has ended.
	renewInterval = time.Second
	// renewTimeout keeps a slow database from costing a heartbeat.
	renewTimeout = HeartbeatTimeout / 3
	pausePoll    = 250 * time.Millisecond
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

// withHeartbeat heartbeats while work runs. With a rule, it also renews the lease, puts the progress
// into the heartbeat, waits while the rule is paused, and stops the work once the rule has ended.
func withHeartbeat(ctx context.Context, rule *ledger.RuleRun, work func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		beats, renewals := time.Tick(HeartbeatInterval), time.Tick(renewInterval)
		var progress job.Progress
		for {
			select {
			case <-ctx.Done():
				return
			case <-activity.GetWorkerStopChannel(ctx):
				cancel(errWorkerStopping) // any instant is a safe one to stop at
				return
			case <-renewals:
			}
			if rule != nil && renew(ctx, *rule, &progress) {
				cancel(ledger.ErrStopped)
			}
			select {
			case <-beats:
				if ctx.Err() == nil {
					activity.RecordHeartbeat(ctx, progress)
				}
			default:
			}
		}
	}()
	err := work(ctx)
	for rule != nil && errors.Is(err, ledger.ErrPaused) {
		if err = waitWhilePaused(ctx, *rule); err == nil {
			err = work(ctx) // every activity is safe to repeat
		}
	}
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func waitWhilePaused(ctx context.Context, rule ledger.RuleRun) error {
	activity.GetLogger(ctx).Info("rule paused", "run", rule.Run, "rule", rule.Rule)
	for counted := time.Now(); ; counted = time.Now() {
		if err := pace.Sleep(ctx, pausePoll); err != nil {
			return err
		}
		paused, err := rule.Paused(ctx)
		metrics.Waited(ctx, rule.Rule, metrics.Paused, time.Since(counted))
		if err != nil || !paused {
			return err
		}
	}
}

// renew reports whether the rule has ended. It ignores errors, which the work itself will meet too.
func renew(ctx context.Context, rule ledger.RuleRun, progress *job.Progress) (ended bool) {
	// Cancelling a statement costs its connection, so a renewal in flight is left to finish.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), renewTimeout)
	defer cancel()
	state, err := rule.Renew(ctx)
	if err != nil {
		return false
	}
	*progress = state.Progress()
	return state.Status != job.StatusRunning && state.Status != job.StatusPending
}
