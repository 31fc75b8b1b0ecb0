package tableswitch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/pace"
	"github.com/ebb/ebb/internal/engine/purge"
	"github.com/ebb/ebb/internal/metrics"
	"github.com/ebb/ebb/internal/postgres"
)

const (
	// swapPatience is how long the swap keeps asking for its locks before batches take over.
	swapPatience = 2 * time.Minute
	// fewKeys is as much of a log as can be brought over while the application waits.
	fewKeys = 200
)

var (
	errNewHold = errors.New("a hold is newer than the comparison")
	errBehind  = errors.New("the application touches units faster than they can be brought over")
)

// swap tries for the locks until it gets them. Between tries, those who queued behind it get through.
func (s *switcher) swap(ctx context.Context) error {
	// What was brought over since the wait is as invisible to an old snapshot as the copy was.
	if len(s.members) > 1 {
		if err := s.outwait(ctx); err != nil {
			return err
		}
	}
	deadline := time.Now().Add(swapPatience)
	for try, pause := 0, 20*time.Millisecond; ; try, pause = try+1, min(2*pause, time.Second) {
		if err := s.AwaitTurn(ctx); err != nil {
			return err
		}
		if err := s.catchUp(ctx); err != nil {
			return err
		}
		next := s.state
		var deleted []int64
		err := s.Rule.Replication.Label(s.Rule.Name, "switch", s.Lane.Run).Write(ctx, s.Pool, purge.BatchTimeout, func(tx pgx.Tx) (err error) {
			deleted, err = s.swapLocked(ctx, tx, &next, try)
			return err
		})
		switch {
		case err == nil:
			s.state = next
			metrics.Removed(ctx, s.Rule.Name, false, s.Rule.TableNames(), deleted)
			return nil
		case errors.Is(err, errNewHold):
			return s.repair(ctx)
		case !postgres.IsLockTimeout(err) && !errors.Is(err, errBehind):
			return err
		case time.Now().After(deadline) && errors.Is(err, errBehind):
			return abandoned(err.Error())
		case time.Now().After(deadline):
			return abandoned(fmt.Sprintf("its tables were never free for a moment in %s", swapPatience))
		}
		s.Lane.SetWaitReason(ctx, "waiting for a moment in which the tables are free")
		if err := pace.Sleep(ctx, pause); err != nil {
			return err
		}
	}
}

func (s *switcher) swapLocked(ctx context.Context, tx pgx.Tx, next *state, try int) (deleted []int64, err error) {
	holds, err := ledger.LockHolds(ctx, tx)
	if err != nil {
		return nil, err
	}
	for _, hold := range s.Rule.BoundBy(holds) {
		if !slices.Contains(s.state.Holds, hold) {
			return nil, errNewHold
		}
	}
	// The first lock keeps DDL out and lets the application in, so the catalog is read under that one.
	if err := s.lock(ctx, tx, "SHARE UPDATE EXCLUSIVE", try); err != nil {
		return nil, err
	}
	if err := s.checkUnchanged(ctx, tx); err != nil {
		return nil, err
	}
	if err := s.keepVacuumOut(ctx, tx); err != nil {
		return nil, err
	}
	for _, child := range s.members[1:] {
		var behind bool
		if err := tx.QueryRow(ctx, "SELECT EXISTS (SELECT FROM "+child.sql("log")+" OFFSET $1)", 3*fewKeys).Scan(&behind); err != nil || behind {
			return nil, cmp.Or(err, errBehind)
		}
	}
	if err := s.lock(ctx, tx, "ACCESS EXCLUSIVE", try); err != nil {
		return nil, err
	}
	// Foreign keys need locks on the tables they refer to, and the application is waiting already.
	if _, err := tx.Exec(ctx, "SET LOCAL lock_timeout = 50"); err != nil {
		return nil, err
	}
	if deleted, err = s.lastCatchUp(ctx, tx); err != nil {
		return nil, err
	}
	if err := s.exchange(ctx, tx); err != nil {
		return nil, err
	}
	if _, err := s.Lane.Record(ctx, tx, ledger.Counts{Done: deleted}); err != nil {
		return nil, err
	}
	next.Phase = PhaseDrop
	for _, l := range s.definition {
		if l.When == afterSwap {
			next.Validate = append(next.Validate, l)
		}
	}
	return deleted, errors.Join(s.Lane.EndSwitch(ctx, tx, true), s.save(ctx, tx, *next, ""))
}

// keepVacuumOut clears the twins, and the tables that foreign keys refer to, while the application is not yet waiting.
func (s *switcher) keepVacuumOut(ctx context.Context, tx pgx.Tx) error {
	var tables []string
	err := tx.QueryRow(ctx, `
		SELECT ARRAY(SELECT DISTINCT confrelid::regclass::text FROM pg_constraint
			WHERE contype = 'f' AND conrelid = ANY($1::text[]::regclass[]) AND has_table_privilege(confrelid, 'UPDATE, DELETE, TRUNCATE'))`,
		s.tableNames()).Scan(&tables)
	if err != nil {
		return err
	}
	for _, m := range s.members {
		tables = append(tables, m.sql("twin"))
	}
	return postgres.KeepVacuumOut(ctx, tx, tables...)
}

// lock takes the tables in turns from either end, since writers may take them in either order.
func (s *switcher) lock(ctx context.Context, tx pgx.Tx, mode string, try int) error {
	tables := s.tableNames()
	if try%2 == 1 {
		slices.Reverse(tables)
	}
	return postgres.LockTables(ctx, tx, mode, tables...)
}

func (s *switcher) tableNames() (names []string) {
	for _, m := range s.members {
		names = append(names, m.table.SQL())
	}
	return names
}

// lastCatchUp empties the logs, and counts the rows of each table that are not in its twin.
func (s *switcher) lastCatchUp(ctx context.Context, tx pgx.Tx) ([]int64, error) {
	for total, taken := int64(0), int64(1); taken > 0; total += taken {
		if total > int64(10*fewKeys*len(s.members)) {
			return nil, errBehind
		}
		var err error
		if taken, err = s.bringFamilies(ctx, tx, fewKeys); err != nil {
			return nil, err
		}
	}
	deleted := make([]int64, len(s.members))
	for slot, m := range s.members {
		arrived, err := m.tally(ctx, tx)
		if err != nil {
			return nil, err
		}
		deleted[slot] = s.state.Original[slot] - arrived
	}
	return deleted, nil
}

// exchange drops the tables and gives their names to the twins. Dropping them here, and not later,
// frees their names and foreign keys at once; PostgreSQL unlinks the files after it lets go of the locks.
func (s *switcher) exchange(ctx context.Context, tx pgx.Tx) error {
	lines := slices.Clone(s.definition)
	script := "DROP TABLE " + strings.Join(s.tableNames(), ", ")
	for _, m := range s.members {
		sequences, err := m.freezeSequences(ctx, tx)
		if err != nil {
			return err
		}
		for _, q := range sequences {
			lines = append(lines, q.resume())
		}
		script += fmt.Sprintf("; ALTER TABLE %s RENAME TO %s", m.sql("twin"), postgres.Ident(m.table.Name))
	}
	lines = append(lines, line{beforeDrop, script})
	err := runLines(ctx, tx, lines, beforeDrop)
	if err == nil {
		err = runLines(ctx, tx, lines, afterRename)
	}
	for i := 0; err == nil && i < len(s.members); i++ {
		err = ledger.MoveHolds(ctx, tx, s.members[i].table.OID, s.members[i].table.SQL())
	}
	return err
}
