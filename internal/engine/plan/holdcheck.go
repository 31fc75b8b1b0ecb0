package plan

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/resolve"
)

// HoldRemedy mends a broken hold.
const HoldRemedy = "remove the cause, or place a corrected hold with ebb hold add, and then release this one"

// BrokenHold is the reason of a rule that such a hold stops.
func BrokenHold(hold ledger.HoldCondition) error {
	return fmt.Errorf("hold %q is broken, because %s: %s", hold.Name, hold.Broken, HoldRemedy)
}

// acceptHolds takes the plan's verdict on the holds. A broken one that bears on the rule is an obstacle.
func (r *Rule) acceptHolds(holds []ledger.HoldCondition) {
	for _, hold := range r.BoundBy(holds) {
		if hold.Broken == "" {
			r.soundHolds.Store(hold, true)
			continue
		}
		r.unreadable = true
		r.obstacle("%v", BrokenHold(hold))
	}
}

// CheckHolds returns an error if a hold that bears on the rule is broken. It asks the server only
// about holds that were placed after the plan was made.
func (r *Rule) CheckHolds(ctx context.Context, tx pgx.Tx, holds []ledger.HoldCondition) error {
	checker := resolve.NewHoldChecker(tx, catalog.New(tx))
	for _, hold := range r.BoundBy(holds) {
		if _, sound := r.soundHolds.Load(hold); sound {
			continue
		}
		_, err := tx.Exec(ctx, resolve.Savepoint)
		if err != nil {
			return err
		}
		if hold.Broken, err = checker.WhyBroken(ctx, hold); err != nil {
			return err
		}
		if hold.Broken != "" {
			return BrokenHold(hold)
		}
		if _, err := tx.Exec(ctx, resolve.Release); err != nil {
			return err
		}
		r.soundHolds.Store(hold, true)
	}
	return nil
}
