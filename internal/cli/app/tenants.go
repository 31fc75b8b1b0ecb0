package app

import (
	"cmp"
	"context"
	"time"

	"github.com/ebb/ebb/internal/cli/report"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/tenant"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/job"
)

// LoadWithTenants is LoadPolicy with the rules of the tenants that the database has now. It connects only if the policy has templates.
func (a *App) LoadWithTenants(ctx context.Context) (*policy.Policy, error) {
	p, err := a.LoadPolicy()
	if err != nil || p.Templates() == nil {
		return p, err
	}
	pool, err := a.Database(ctx)
	if err != nil {
		return nil, err
	}
	return tenant.Expand(ctx, pool, p)
}

// runProgress follows a run in the ledger, and shows all the tenants of a template as one rule.
type runProgress struct {
	book   *ledger.Ledger
	states []ledger.RuleState
	// place has each rule's index in states, and ended names those that need not be read again.
	place map[string]int
	ended []string
}

func (r *runProgress) refresh(ctx context.Context, run int64, progress *report.Progress) (err error) {
	if r.place == nil {
		if r.states, err = r.book.States(ctx, run); err != nil {
			return err
		}
		r.place = map[string]int{}
		for i, state := range r.states {
			r.place[state.Rule] = i
		}
	}
	latest, err := r.book.StatesBut(ctx, run, r.ended)
	changed := map[string]bool{}
	for _, state := range latest {
		r.states[r.place[state.Rule]], changed[cmp.Or(state.Template, state.Rule)] = state, true
		if state.Status != job.StatusRunning && state.Status != job.StatusPending {
			r.ended = append(r.ended, state.Rule)
		}
	}
	for _, sum := range ledger.SumProgress(r.states) {
		if changed[sum.Rule] {
			progress.Show(sum, time.Now())
		}
	}
	return err
}

// withAllTenants fills in the rules that a workflow's result leaves out.
func withAllTenants(ctx context.Context, book *ledger.Ledger, result job.Report) (job.Report, error) {
	if result.RulesLeftOut == 0 {
		return result, nil
	}
	whole, err := book.Report(context.WithoutCancel(ctx), result.Run)
	result.Rules, result.RulesLeftOut = whole.Rules, 0
	return result, err
}
