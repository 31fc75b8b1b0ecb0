// Package attempt is the frame in which work changes the database: it keeps the lease, waits while the run
// is paused, keeps the pace, and stops once the run has ended. The ledger's fence has the last word.
package attempt

import (
	"context"
	"errors"
	"time"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/pace"
	"github.com/ebb/ebb/internal/metrics"
	"github.com/ebb/ebb/job"
)

const (
	// renewInterval is also how soon work learns from the ledger that its run has ended.
	renewInterval = time.Second
	renewTimeout  = 3 * time.Second
	pausePoll     = 250 * time.Millisecond
)

// KeepLease renews the entry's lease while work runs, and stops the work with ledger.ErrStopped once the entry has ended.
// Work that meets a pause is repeated after it. Watch may be nil, and hears of the progress at each renewal.
func KeepLease(ctx context.Context, entry ledger.RuleRun, watch func(job.Progress), work func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		for pace.Sleep(ctx, renewInterval) == nil {
			state, err := renew(ctx, entry)
			if err != nil {
				continue // the work meets the same error
			}
			if watch != nil {
				watch(state.Progress())
			}
			if state.Status != job.StatusRunning && state.Status != job.StatusPending {
				cancel(ledger.ErrStopped)
			}
		}
	}()
	err := work(ctx)
	for errors.Is(err, ledger.ErrPaused) {
		if err = waitWhilePaused(ctx, entry); err == nil {
			err = work(ctx)
		}
	}
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func renew(ctx context.Context, entry ledger.RuleRun) (ledger.RuleState, error) {
	// Cancelling a statement costs its connection, so a renewal in flight is left to finish.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), renewTimeout)
	defer cancel()
	return entry.Renew(ctx)
}

func waitWhilePaused(ctx context.Context, entry ledger.RuleRun) error {
	for counted := time.Now(); ; counted = time.Now() {
		if err := pace.Sleep(ctx, pausePoll); err != nil {
			return err
		}
		paused, err := entry.Paused(ctx)
		metrics.Waited(ctx, entry.Label(), metrics.Paused, time.Since(counted))
		if err != nil || !paused {
			return err
		}
	}
}
