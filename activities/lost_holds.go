package activities

import (
	"context"
	"fmt"
	"slices"
	"time"

	"go.temporal.io/sdk/activity"

	"github.com/ebb/ebb/internal/archive"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/plan"
)

// lostHoldsTimeout keeps an archive that is away from holding up the rules that do not need it.
const lostHoldsTimeout = 10 * time.Second

// failUnderLostHolds fails the rules that would otherwise never look at the archive, if it records a hold that
// the ledger lacks. That follows a restored backup, a failover or a lost ledger, which stop archive rules by themselves.
func (s *start) failUnderLostHolds(ctx context.Context) {
	if s.policy.Archive.URL == "" || !slices.ContainsFunc(s.planned, func(r *plan.Rule) bool { return !r.Archives() }) {
		return
	}
	lost, err := s.lostHolds(ctx)
	if err != nil {
		activity.GetLogger(ctx).Warn("the archive's holds cannot be read, so only the ledger's count", "error", err)
	}
	if len(lost) == 0 {
		return
	}
	s.planned = slices.DeleteFunc(s.planned, func(r *plan.Rule) bool {
		if !r.Archives() {
			s.broken[r.Name] = fmt.Errorf("the archive records hold %q, which this database's ledger lacks: "+
				"run ebb archive reindex to place it again, or, if this database is a copy, give it an archive.url of its own", lost[0].Name)
		}
		return !r.Archives()
	})
}

func (s *start) lostHolds(ctx context.Context) ([]ledger.HoldRecord, error) {
	ctx, cancel := context.WithTimeout(ctx, lostHoldsTimeout)
	defer cancel()
	files, err := archive.OfPolicy(ctx, s.policy, s.ledger)
	if err != nil {
		return nil, err
	}
	orphans, err := files.OrphanHolds(ctx)
	if err != nil {
		return nil, err
	}
	now, err := plan.AsOf(ctx, s.pool, time.Time{})
	return slices.DeleteFunc(orphans, func(hold ledger.HoldRecord) bool { return hold.LapsedBy(now) }), err
}
