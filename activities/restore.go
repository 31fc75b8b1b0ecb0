package activities

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/ebb/ebb/internal/archive/restore"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/stores"
	"github.com/ebb/ebb/job"
)

// Restore carries on with a restore from wherever the ledger says that it stopped.
func (a *Activities) Restore(ctx context.Context, token string) error {
	return classify(ctx, withHeartbeat(ctx, nil, func(ctx context.Context) error {
		if _, err := a.hasLedger(ctx); err != nil {
			return err
		}
		entry, err := a.ledger.Restore(ctx, token)
		if err != nil {
			return unknownRestore(err)
		}
		if entry.Outcome.Status != job.StatusRunning {
			return ledger.ErrStopped
		}
		var request restore.Request
		if err := json.Unmarshal(entry.Request, &request); err != nil {
			return err
		}
		p, err := stores.Load(a.policyFile)
		if err != nil {
			return wrongWorker{err}
		}
		if p.Archive.URL != request.Archive {
			return wrongWorker{policy.Position{}.Errorf("the worker's policy names another archive than the caller's: give both the same file")}
		}
		caller := a.caller(ctx)
		caller.StartedBy = entry.StartedBy
		return restore.Run(ctx, a.pool, p, request, token, caller)
	}))
}

// EndRestore ends a restore in the ledger, and reports. After it, no row of the restore commits.
func (a *Activities) EndRestore(ctx context.Context, token string, status job.Status, reason string) (report job.RestoreReport, err error) {
	return perform(ctx, func(ctx context.Context) (job.RestoreReport, error) {
		entry, err := a.ledger.EndRestore(ctx, token, status, reason)
		if err == nil {
			a.writeReceipts(ctx, false)
		}
		return entry.Outcome.RestoreReport, unknownRestore(err)
	})
}

func unknownRestore(err error) error {
	if errors.Is(err, ledger.ErrNoRun) {
		return wrongWorker{policy.Position{}.Errorf("this worker's ledger does not have the restore: give each database an EBB_TASK_QUEUE of its own")}
	}
	return err
}
