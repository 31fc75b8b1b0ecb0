package activities

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"go.temporal.io/sdk/activity"

	"github.com/ebb/ebb/internal/archive/erase"
	"github.com/ebb/ebb/internal/engine/attempt"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/resolve"
	"github.com/ebb/ebb/internal/ops/holds"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/stores"
	"github.com/ebb/ebb/job"
)

// Erase carries on with an erasure from wherever the ledger says that it stopped.
func (a *Activities) Erase(ctx context.Context, request job.EraseRequest) (job.ErasureReport, error) {
	return perform(ctx, func(ctx context.Context) (none job.ErasureReport, err error) {
		p, err := a.policyForErasure(ctx, request)
		if err != nil {
			return none, err
		}
		if err := holds.FollowRules(ctx, a.pool, p); err != nil {
			return none, err
		}
		caller := a.caller(ctx)
		caller.MayGoOn = a.whilePolicyIs(p.Hash)
		if request.Window != "" {
			if caller.Window, err = policy.ParseWindow(request.Window); err != nil {
				return none, err
			}
		}
		err = erase.Run(ctx, a.pool, p, request.Token, caller)
		stopped, wasStopped := errors.AsType[ledger.Stopped](err)
		if err != nil && !wasStopped {
			return none, asWrongWorker(err)
		}
		a.writeReceipts(ctx, false)
		entry, err := a.ledger.Erasure(ctx, request.Token)
		if wasStopped && entry.FinishedAt == nil {
			entry.Report.Status, entry.Report.Waits = stopped.Status, []string{stopped.Reason}
		}
		return entry.Report, err
	})
}

// EndJob ends the run of a workflow's job, which an activity that was cut short has left open.
func (a *Activities) EndJob(ctx context.Context, status job.Status, reason string) error {
	return classify(ctx, withHeartbeat(ctx, nil, func(ctx context.Context) error {
		if exists, err := a.hasLedger(ctx); err != nil || !exists {
			return err
		}
		return a.ledger.EndExecution(ctx, activity.GetInfo(ctx).WorkflowExecution.RunID, status, reason)
	}))
}

// policyForErasure makes sure that this worker has the request, and means the same tables as its caller.
func (a *Activities) policyForErasure(ctx context.Context, request job.EraseRequest) (*policy.Policy, error) {
	exists, err := a.hasLedger(ctx)
	if exists {
		_, err = a.ledger.Erasure(ctx, request.Token)
	}
	if err == nil && !exists || errors.Is(err, ledger.ErrNoRun) {
		err = wrongWorker{policy.Position{}.Errorf("this worker's ledger does not have the erasure: give each database an EBB_TASK_QUEUE of its own")}
	}
	if err != nil {
		return nil, err
	}
	p, err := stores.Load(a.policyFile)
	switch {
	case err != nil:
		return nil, wrongWorker{err}
	case request.PolicyHash != "" && request.PolicyHash != p.Hash:
		return nil, wrongWorker{policy.Position{}.Errorf("the worker reads another policy than the caller (%s, not %s): give both the same file", p.Hash, request.PolicyHash)}
	case request.SearchPath != nil:
		if err := resolve.CheckNames(ctx, a.pool, p, request.SearchPath); err != nil {
			return nil, asWrongWorker(err)
		}
	}
	return p, a.checkCurrent(ctx, p)
}

func (a *Activities) mayErase(ctx context.Context, r *endedRun) bool {
	if !r.mayRemove() || len(r.policy.Subjects) > 0 {
		return r.mayRemove()
	}
	open, err := a.ledger.OpenErasures(ctx)
	return len(open) > 0 || err != nil
}

// finishErasures works on the open erasures. One that waits is a note in the report, and one that fails or is stopped leaves the run unfinished.
func (a *Activities) finishErasures(ctx context.Context, r *endedRun) error {
	open, err := erase.Due(ctx, a.pool, r.policy)
	if err != nil {
		return err
	}
	for _, entry := range open {
		note, err := a.finishErasure(ctx, r, entry)
		if err := r.noteFailure(ctx, fmt.Sprintf("erasure %d is not finished: ", entry.ID), err); err != nil {
			return err
		}
		if note != "" {
			r.note(fmt.Sprintf("erasure %d %s", entry.ID, note))
		}
	}
	return nil
}

func (a *Activities) finishErasure(ctx context.Context, run *endedRun, entry ledger.Erasure) (note string, err error) {
	p := run.policy
	if _, unknown := p.Subject(entry.Subject); unknown != nil {
		return fmt.Sprintf("waits for a policy that has the subject %q", entry.Subject), nil //nolint:nilerr // another policy may have it
	}
	// A retry of this activity may find the lease of its own last attempt.
	if entry.Report.Status == job.StatusRunning && activity.GetInfo(ctx).Attempt == 1 {
		return "is being worked on", nil
	}
	if !entry.Resting || !strings.HasPrefix(run.StartedBy, "schedule ") {
		if _, err := a.policyForErasure(ctx, job.EraseRequest{Token: entry.Token, PolicyHash: p.Hash, SearchPath: run.SearchPath}); err != nil {
			return "", err
		}
		err := erase.Run(ctx, a.pool, p, entry.Token, a.callerAfter(ctx, run, entry.Token))
		if errors.Is(err, attempt.ErrBusy) {
			return "waits for another that is being worked on", nil
		}
		if err != nil {
			return "", err
		}
		a.writeReceipts(ctx, false)
		if entry, err = a.ledger.Erasure(ctx, entry.Token); err != nil {
			return "", err
		}
	}
	if entry.FinishedAt != nil {
		return "is finished", nil
	}
	return "waits: " + strings.Join(entry.Report.Waits, "; "), nil
}
