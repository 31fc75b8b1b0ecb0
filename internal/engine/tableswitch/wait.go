package tableswitch

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/pace"
)

// snapshotPatience is how long a switch waits for one old transaction before batches take over.
const snapshotPatience = 10 * time.Minute

// A session whose transaction or oldest snapshot has changed has let go of the one it had.
// Autovacuum has no user, and reads no rows for anyone.
const snapshotsSQL = `
	SELECT a.pid, concat_ws(' ', a.pid, l.virtualxid, a.backend_xmin) AS snapshot
	FROM pg_stat_activity a JOIN pg_locks l ON l.pid = a.pid AND l.locktype = 'virtualxid' AND l.virtualxid = l.virtualtransaction
	WHERE a.datname = current_database() AND a.backend_xmin IS NOT NULL AND a.usesysid IS NOT NULL AND a.pid <> pg_backend_pid()`

// awaitSnapshots returns once every snapshot that is open now has closed. One from before the
// copy would find the new table empty.
func (s *switcher) awaitSnapshots(ctx context.Context) error {
	var open []string
	if err := s.Pool.QueryRow(ctx, `SELECT ARRAY(SELECT snapshot FROM (`+snapshotsSQL+`) s)`).Scan(&open); err != nil {
		return err
	}
	start := time.Now()
	for pause := 5 * time.Millisecond; len(open) > 0; pause = min(2*pause, time.Second) {
		var pid int
		err := s.Pool.QueryRow(ctx, `SELECT coalesce(min(pid), 0) FROM (`+snapshotsSQL+`) s WHERE snapshot = ANY($1)`, open).Scan(&pid)
		if err != nil || pid == 0 {
			return err
		}
		if time.Since(start) > snapshotPatience {
			return abandoned(fmt.Sprintf("process %d kept an old snapshot open for more than %s", pid, snapshotPatience))
		}
		if time.Since(start) > pace.Target {
			// Passing the fence lets a pause, a window or a changed table end the wait.
			if err := s.Lane.Commit(ctx, ledger.Counts{}, func(tx pgx.Tx) error {
				return s.save(ctx, tx, s.state, fmt.Sprintf(" for process %d, which has an older snapshot", pid))
			}); err != nil {
				return err
			}
			if err := s.Read(ctx, func(tx pgx.Tx) error { return s.checkUnchanged(ctx, tx) }); err != nil {
				return err
			}
		}
		if err := pace.Sleep(ctx, pause); err != nil {
			return err
		}
	}
	return nil
}

// outwait brings over what there is to bring, and waits for the snapshots that cannot see it.
func (s *switcher) outwait(ctx context.Context) error {
	if err := s.catchUp(ctx); err != nil {
		return err
	}
	return s.awaitSnapshots(ctx)
}

func (s *switcher) wait(ctx context.Context) error {
	if err := s.outwait(ctx); err != nil {
		return err
	}
	return s.goTo(ctx, PhaseCompare)
}
