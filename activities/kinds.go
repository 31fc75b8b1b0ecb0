package activities

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"go.temporal.io/sdk/activity"

	"github.com/ebb/ebb/internal/archive/erase"
	"github.com/ebb/ebb/internal/archive/restore"
	"github.com/ebb/ebb/internal/engine/attempt"
	"github.com/ebb/ebb/internal/engine/convert"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/resolve"
	"github.com/ebb/ebb/internal/engine/tableswitch"
	"github.com/ebb/ebb/internal/ops/holds"
	"github.com/ebb/ebb/internal/ops/reshapes"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/internal/stores"
	"github.com/ebb/ebb/job"
)

// Kinds are the jobs that workers serve besides the rules. Each gets a workflow under its name.
var Kinds = []Kind{
	served(erase.Kind),
	served(restore.Kind),
	served(convert.Kind),
	served(tableswitch.CompactKind),
}

// Kind is an attempt.Kind whose report is JSON, so that kinds fit one list.
type Kind struct {
	ledger.Kind
	Doing   string
	removes bool
	do      func(context.Context, attempt.Job) error
	end     func(context.Context, *ledger.Ledger, string, Outcome) (json.RawMessage, error)
}

func served[Report any](k attempt.Kind[Report]) Kind {
	return Kind{Kind: k.Kind, Doing: k.Doing, removes: k.Removes, do: k.Do,
		end: func(ctx context.Context, book *ledger.Ledger, token string, outcome Outcome) (json.RawMessage, error) {
			report, err := k.End(ctx, book, token, outcome.Status, outcome.Reason)
			if err != nil {
				return nil, err
			}
			return json.Marshal(report)
		}}
}

// Outcome says how a job's work ended.
type Outcome struct {
	Status job.Status `json:"status"`
	Reason string     `json:"reason,omitempty"`
}

// DoJob carries a request on from wherever the ledger says that it stopped.
func (a *Activities) DoJob(ctx context.Context, ticket job.Ticket) (Outcome, error) {
	return onKind(ctx, a, func(ctx context.Context, kind Kind) (_ Outcome, err error) {
		caller := a.caller(ctx)
		if ticket.Window != "" {
			if caller.Window, err = policy.ParseWindow(ticket.Window); err != nil {
				return Outcome{}, err
			}
		}
		err = a.do(ctx, kind, ticket, caller)
		if stopped, ok := errors.AsType[ledger.Stopped](err); ok {
			return Outcome(stopped), nil
		}
		return Outcome{Status: job.StatusCompleted}, err
	})
}

// EndJob ends the job's run if DoJob was cut short, undoes what that left half done, writes the receipts, and returns the kind's report.
func (a *Activities) EndJob(ctx context.Context, token string, outcome Outcome) (json.RawMessage, error) {
	return onKind(ctx, a, func(ctx context.Context, kind Kind) (json.RawMessage, error) {
		if err := a.ledger.EndExecution(ctx, activity.GetInfo(ctx).WorkflowExecution.RunID, outcome.Status, outcome.Reason); err != nil {
			return nil, err
		}
		// What stays is in the job's report, and the next run tries again.
		_ = postgres.RetryOnLockTimeoutFor(ctx, tidyLockWait, func() error { return reshapes.Tidy(ctx, a.pool, a.ledger, "") })
		report, err := kind.end(ctx, a.ledger, token, outcome)
		if err == nil {
			a.writeReceipts(ctx, false)
		}
		return report, err
	})
}

// onKind performs an activity for the kind that its workflow is named after.
func onKind[Result any](ctx context.Context, a *Activities, work func(context.Context, Kind) (Result, error)) (Result, error) {
	return perform(ctx, func(ctx context.Context) (result Result, err error) {
		name := activity.GetInfo(ctx).WorkflowType.Name
		i := slices.IndexFunc(Kinds, func(k Kind) bool { return k.Job == name })
		if i < 0 {
			return result, wrongWorker{fmt.Errorf("this worker does not know the job %s: run the same version of ebb on all workers", name)}
		}
		exists, err := a.hasLedger(ctx)
		if exists {
			result, err = work(ctx, Kinds[i])
		}
		if err == nil && !exists || errors.Is(err, ledger.ErrNoRun) {
			err = wrongWorker{policy.Position{}.Errorf("this worker's ledger does not have the %s: give each database an EBB_TASK_QUEUE of its own", Kinds[i].Name)}
		}
		return result, err
	})
}

func (a *Activities) do(ctx context.Context, kind Kind, ticket job.Ticket, caller attempt.Caller) error {
	p, err := a.policyFor(ctx, ticket)
	if err != nil {
		return err
	}
	if kind.removes {
		if err := a.checkCurrent(ctx, p); err != nil {
			return err
		}
		if err := holds.FollowRules(ctx, a.pool, p); err != nil {
			return err
		}
		caller.MayGoOn = a.whilePolicyIs(p.Hash)
	}
	err = kind.do(ctx, attempt.Job{Caller: caller, Token: ticket.Token, Pool: a.pool, Policy: p})
	if _, declined := errors.AsType[attempt.Declined](err); declined {
		return wrongWorker{err}
	}
	return err
}

// policyFor makes sure that this worker means the same tables as the ticket's caller.
func (a *Activities) policyFor(ctx context.Context, ticket job.Ticket) (*policy.Policy, error) {
	p, err := stores.Load(a.policyFile)
	switch {
	case err != nil:
		return nil, wrongWorker{err}
	case ticket.PolicyHash != "" && ticket.PolicyHash != p.Hash:
		return nil, wrongWorker{policy.Position{}.Errorf("the worker reads another policy than the caller (%s, not %s): give both the same file", p.Hash, ticket.PolicyHash)}
	case ticket.SearchPath != nil:
		return p, asWrongWorker(resolve.CheckNames(ctx, a.pool, p, ticket.SearchPath))
	}
	return p, nil
}
