package restore

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/archive/search"
	"github.com/ebb/ebb/internal/engine/ledger"
)

// putBack is transact for work that inserts rows which some run removed. They come back under the origin under which they went,
// so that a subscriber gets exactly those which it lacks.
func (r *restorer) putBack(ctx context.Context, removedBy int64, work func(pgx.Tx) error) (err error) {
	if r.entry == nil {
		return r.transact(ctx, work)
	}
	action := "restore"
	if r.Run != 0 {
		action = "undo"
	}
	label := r.policy.ReplicationOf(r.policy.Rule(r.Rule)).Label(r.Rule, action, r.lane.Run)
	if r.Into != "" {
		label.Origin = "" // no subscriber has rows there
	} else if label.Origin, err = r.book.RuleRun(removedBy, r.Rule).Origin(ctx, label.Origin); err != nil {
		return err
	}
	return r.transactUnder(ctx, label, work)
}

// checkSubscribers refuses rows that a subscriber still has, since it would stop at them.
func (r *restorer) checkSubscribers(ctx context.Context, picks []*search.Pick) error {
	if r.Into != "" || r.policy.Replication.ConsumersCope {
		return nil
	}
	if book, err := ledger.Existing(ctx, r.pool); book == nil {
		return err
	}
	seen := map[int64]bool{}
	for _, pick := range picks {
		if seen[pick.Run] {
			continue
		}
		seen[pick.Run] = true
		left, err := r.book.RuleRun(pick.Run, r.Rule).LeftRowsWithSubscribers(ctx)
		if left {
			return fmt.Errorf("run %d dropped partitions whose rows logical subscribers kept, and a subscriber would stop at getting them again: "+
				"empty those on each subscriber, and restore with replication: {new_tables: allow} in the policy", pick.Run)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
