package activities

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/engine/purge"
	"github.com/ebb/ebb/internal/engine/tableswitch"
	"github.com/ebb/ebb/internal/postgres"
)

// FirstSwitchStep is the step with which a table switch starts.
const FirstSwitchStep = string(tableswitch.PhasePrepare)

// Switch takes one step of a rule's table switch, and returns the next, or "" after the last.
func (a *Activities) Switch(ctx context.Context, rule Rule, step string) (next string, err error) {
	err = a.onLane(ctx, Lane{Rule: rule, Number: 1}, func(ctx context.Context, _ task, w *purge.Worker) error {
		after, err := tableswitch.Take(ctx, w, tableswitch.Phase(step))
		next = string(after)
		return err
	})
	return next, err
}

// wantsSwitch reports whether the rule should start with a table switch. Where one is unsafe, the report says why.
func (a *Activities) wantsSwitch(ctx context.Context, t task) (bool, error) {
	if t.plan.SwitchAbove == 0 {
		return false, nil
	}
	if state, err := t.run.State(ctx); err != nil || state.SwitchTried || state.Pass > 0 {
		return false, err
	}
	var choice plan.SwitchChoice
	err := postgres.ReadWithRetries(ctx, a.pool, func(tx pgx.Tx) (err error) {
		choice, err = tableswitch.Assess(ctx, tx, t.plan)
		return err
	})
	if err == nil && choice.Unsafe {
		err = t.run.Note(ctx, "used batches, not a switch: "+choice.Why)
	}
	return choice.Chosen, err
}
