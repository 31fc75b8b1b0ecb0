package tableswitch

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/pace"
	"github.com/ebb/ebb/internal/postgres"
)

// snapshotPatience is how long a switch waits for one old transaction before batches take over.
const snapshotPatience = 10 * time.Minute

// awaitSnapshots outwaits the snapshots that cannot see what has been copied so far, here and on the standbys.
func (s *switcher) awaitSnapshots(ctx context.Context) error {
	waiting := func(who string, waited time.Duration) error {
		if waited > snapshotPatience {
			return abandoned(fmt.Sprintf("%s kept an old snapshot open for more than %s", who, snapshotPatience))
		}
		if waited <= pace.Target {
			return nil
		}
		// Passing the fence lets a pause, a window or a changed table end the wait.
		err := s.Lane.Commit(ctx, ledger.Counts{}, func(tx pgx.Tx) error {
			return s.save(ctx, tx, s.state, fmt.Sprintf(" for %s, which has an older snapshot", who))
		})
		if err != nil {
			return err
		}
		return s.Read(ctx, func(tx pgx.Tx) error { return s.checkUnchanged(ctx, tx) })
	}
	if err := postgres.AwaitSnapshots(ctx, s.Pool, waiting); err != nil {
		return err
	}
	return postgres.AwaitStandbys(ctx, s.Pool, s.members[0].SQL("marker"), waiting)
}

// outwait brings over what there is to bring, and waits for the snapshots that cannot see it.
func (s *switcher) outwait(ctx context.Context) error {
	if err := s.catchUp(ctx); err != nil || !s.unseen {
		return err
	}
	err := s.awaitSnapshots(ctx)
	s.unseen = err != nil
	return err
}

func (s *switcher) wait(ctx context.Context) error {
	err := s.Lane.Commit(ctx, ledger.Counts{}, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, fmt.Sprintf("CREATE TABLE IF NOT EXISTS %s (unused bool); ALTER TABLE %[1]s REPLICA IDENTITY FULL", s.members[0].SQL("marker")))
		return err
	})
	if err != nil {
		return err
	}
	s.unseen = true
	if err := s.outwait(ctx); err != nil {
		return err
	}
	return s.goTo(ctx, PhaseCompare)
}
