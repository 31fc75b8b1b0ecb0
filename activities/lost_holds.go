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
	"github.com/ebb/ebb/internal/ops/holds"
)

// lostHoldsTimeout keeps an archive that is away from holding up the rules that do not need it.
const lostHoldsTimeout = 10 * time.Second

// failUnderLostHolds fails the rules that would otherwise never look at the archive, if it records a hold that the ledger
// lacks, or might. That follows a restored backup, a failover or a lost ledger, which stop archive rules by themselves.
func (s *start) failUnderLostHolds(ctx context.Context) error {
	if s.policy.Archive.URL == "" || len(s.planned) == 0 {
		return nil
	}
	lost, unread := s.lostHolds(ctx)
	if unread != nil {
		copied, err := s.ledger.MayLackHolds(ctx)
		if err != nil {
			return err
		}
		if copied {
			s.failAllButArchiveRules(fmt.Errorf("this database is new to the archive, or has been restarted, copied or restored since a run read it, "+
				"so its ledger may lack holds, and no row goes until the archive's can be read: %w", unread))
			return nil
		}
		activity.GetLogger(ctx).Warn("the archive's holds cannot be read, so only the ledger's count", "error", unread)
	}
	if len(lost) == 0 {
		return nil
	}
	s.failAllButArchiveRules(fmt.Errorf("the archive records hold %q, which this database's ledger lacks: "+
		"run ebb archive reindex to place it again, or, if this database is a copy, give it an archive.url of its own", lost[0].Name))
	return nil
}

func (s *start) failAllButArchiveRules(why error) {
	s.planned = slices.DeleteFunc(s.planned, func(r *plan.Rule) bool {
		if !r.Archives() {
			s.broken[r.Name] = why
		}
		return !r.Archives()
	})
}

func (s *start) lostHolds(ctx context.Context) ([]ledger.HoldRecord, error) {
	ctx, cancel := context.WithTimeout(ctx, lostHoldsTimeout)
	defer cancel()
	files, err := archive.OpenReader(ctx, s.policy, s.ledger)
	if err != nil {
		return nil, err
	}
	orphans, err := files.OrphanHolds(ctx)
	if err != nil {
		return nil, err
	}
	now, err := plan.AsOf(ctx, s.pool, time.Time{})
	lost := slices.DeleteFunc(orphans, func(hold ledger.HoldRecord) bool { return hold.LapsedBy(now) })
	if err != nil || len(lost) > 0 {
		return lost, err
	}
	// A volume that is not mounted lists no hold either.
	if owns, err := files.IsOwner(ctx); err != nil || !owns {
		return nil, err
	}
	if err := s.ledger.ConfirmHolds(ctx); err != nil {
		return nil, err
	}
	// The archive may have been away when a hold was placed.
	holds.Record(ctx, s.ledger, s.policy, func(warning string) { activity.GetLogger(ctx).Warn(warning) })
	return nil, nil
}
