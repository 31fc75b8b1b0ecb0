package plan

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/reads"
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
	tables := catalog.New(tx)
	if err := r.studies.study(ctx, reads.New(tx, tables), holds); err != nil {
		return err
	}
	checker := resolve.NewHoldChecker(tx, tables)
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

// UnderPresentHolds reads the holds without a lock, for work that removes nothing, and returns the rule's SQL under them.
func (r *Rule) UnderPresentHolds(ctx context.Context, tx pgx.Tx) (*Query, error) {
	holds, err := ledger.HoldsIfAny(ctx, tx)
	if err == nil {
		err = r.studies.study(ctx, reads.New(tx, catalog.New(tx)), holds)
	}
	if err != nil {
		return nil, err
	}
	return r.Under(holds), nil
}

// UnderLockedHolds is UnderPresentHolds for a transaction that no new hold may overtake.
func (r *Rule) UnderLockedHolds(ctx context.Context, tx pgx.Tx) (*Query, error) {
	holds, err := ledger.LockHolds(ctx, tx)
	if err == nil {
		err = r.CheckHolds(ctx, tx, holds)
	}
	if err != nil {
		return nil, err
	}
	return r.Under(holds), nil
}

// Holds lists all the holds of the query's moment, those that do not bear on the rule included.
func (q *Query) Holds() []ledger.HoldCondition { return q.allHolds }
