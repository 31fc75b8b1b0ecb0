package archives

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/archive/upkeep"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/ops"
	"github.com/ebb/ebb/job"
)

// Expired is what an expiry did, or would do.
type Expired struct {
	Status job.Status `json:"status"`
	upkeep.Expiry
	// Stopped says why it ended early, such as a cancellation or its window.
	Stopped string `json:"-"`
}

// CheckExpiry refuses an archive that is out of step with the ledger, and a rule that neither the policy nor the ledger knows.
func CheckExpiry(ctx context.Context, book *ledger.Ledger, keeper *upkeep.Keeper, rule string, inPolicy bool) error {
	if err := keeper.Reader.CheckInStep(ctx, ""); err != nil || inPolicy {
		return err
	}
	segments, err := book.Inventory.Segments(ctx, []string{rule})
	if err == nil && !slices.ContainsFunc(segments, keeper.Reader.Expects) {
		return ops.Refusef("the ledger has no segment of rule %q in this archive: ebb archive list shows the rules, and ebb archive reindex adopts their segments", rule)
	}
	return err
}

// Expire removes the segments that are past the terms' period, by the database's clock.
func Expire(ctx context.Context, pool *pgxpool.Pool, keeper *upkeep.Keeper, terms upkeep.Terms) (result Expired, err error) {
	if terms.AsOf, err = plan.AsOf(ctx, pool, time.Time{}); err != nil {
		return result, err
	}
	result.Expiry, err = keeper.Expire(ctx, terms)
	result.Status = StatusOf(result.Faults)
	if stopped, ok := errors.AsType[ledger.Stopped](err); ok {
		result.Status, result.Stopped = stopped.Status, stopped.Reason
		return result, nil
	}
	return result, err
}
