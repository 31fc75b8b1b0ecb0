package activities

import (
	"context"
	"slices"

	"go.temporal.io/sdk/activity"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/engine/survey"
	"github.com/ebb/ebb/internal/postgres"
)

// A report's bytes are not worth failing a rule for, so these only log their errors.

// weigh notes what the rule's rows take, while they are still there. The routes are those of its first pass.
func (a *Activities) weigh(ctx context.Context, t task, routes []plan.Route) {
	mayHaveWork := func(route plan.Route) bool { return route.Technique != plan.Range || route.Candidates > 0 }
	if t.plan.Redacts() || t.plan.Asks() || !slices.ContainsFunc(routes, mayHaveWork) {
		return
	}
	weights, err := survey.Weigh(ctx, a.pool, t.plan)
	if err == nil {
		rowBytes := make([]float64, len(weights))
		for slot, weight := range weights {
			rowBytes[slot] = weight.Bytes()
		}
		err = t.run.NoteWeights(ctx, rowBytes)
	}
	warnOfNoBytes(ctx, t.run, err)
}

func noteSavings(ctx context.Context, rule ledger.RuleRun, state ledger.RuleState) {
	if state.Tables[0].Deleted > 0 {
		warnOfNoBytes(ctx, rule, rule.NoteSavings(ctx))
	}
}

func warnOfNoBytes(ctx context.Context, rule ledger.RuleRun, err error) {
	if err != nil && ctx.Err() == nil {
		activity.GetLogger(ctx).Warn("the report lacks the rule's bytes", "run", rule.Run, "rule", rule.Rule, "error", postgres.Discreet(err))
	}
}
