package tableswitch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/purge"
	"github.com/ebb/ebb/internal/engine/replace"
	"github.com/ebb/ebb/internal/metrics"
	"github.com/ebb/ebb/internal/postgres"
)

// fewKeys is as much of a log as can be brought over while the application waits.
const fewKeys = 200

var (
	errNewHold = errors.New("a hold is newer than the comparison")
	errBehind  = replace.Setback("the application touches expired units faster than they can be brought over")
)

// swap tries for a moment in which it has the locks, and each open snapshot can see all that the twins have.
func (s *switcher) swap(ctx context.Context) error {
	s.unseen = s.logs() != nil // an earlier attempt may have brought rows over
	next := s.state
	var deleted []int64
	err := replace.Persist(ctx, s.Lane.RuleRun, func(try int) error {
		if err := s.AwaitTurn(ctx); err != nil {
			return err
		}
		if err := s.outwait(ctx); err != nil {
			return err
		}
		next = s.state
		return s.Rule.Replication.Label(s.Rule.Name, "switch", s.Lane.Run).Write(ctx, s.Pool, purge.BatchTimeout, func(tx pgx.Tx) (err error) {
			deleted, err = s.swapLocked(ctx, tx, &next, try)
			return err
		})
	})
	switch {
	case err == nil:
		s.state = next
		metrics.Removed(ctx, s.Rule.Name, false, s.Rule.TableNames(), deleted)
	case errors.Is(err, errNewHold):
		return s.repair(ctx)
	case errors.Is(err, errBehind):
		return abandoned(err.Error())
	case replace.MayPass(err):
		return abandoned(fmt.Sprintf("its tables were never free for a moment in %s", replace.Patience))
	}
	return err
}

func (s *switcher) swapLocked(ctx context.Context, tx pgx.Tx, next *state, try int) (deleted []int64, err error) {
	holds, err := ledger.LockHolds(ctx, tx)
	if err != nil {
		return nil, err
	}
	for _, hold := range s.Rule.BoundBy(holds) {
		if !slices.Contains(s.state.Holds, hold) && !s.Rule.Keep.Forever {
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
	for _, log := range s.logs() {
		var behind bool
		if err := tx.QueryRow(ctx, "SELECT EXISTS (SELECT FROM "+log+" OFFSET $1)", 3*fewKeys).Scan(&behind); err != nil || behind {
			return nil, cmp.Or[error](err, errBehind)
		}
	}
	if err := s.definition.Lock(ctx, tx, try); err != nil {
		return nil, err
	}
	if deleted, err = s.lastCatchUp(ctx, tx); err != nil {
		return nil, err
	}
	var unwatch []string
	for _, r := range s.referrers {
		unwatch = append(unwatch, fmt.Sprintf("DROP FUNCTION %s CASCADE", r.to.SQL(r.mirror())))
	}
	if err := s.definition.Swap(ctx, tx, unwatch...); err != nil {
		return nil, err
	}
	if _, err := s.Lane.Record(ctx, tx, ledger.Counts{Done: deleted}); err != nil {
		return nil, err
	}
	next.Phase = PhaseDrop
	for _, sql := range s.definition.Validations() {
		next.Validate = append(next.Validate, validation{sql})
	}
	return deleted, errors.Join(s.Lane.EndSwitch(ctx, tx, true), s.Lane.MarkSwapped(ctx, tx), s.save(ctx, tx, *next, ""))
}

// lock takes the tables and their referrers in turns from either end, since writers may take them in either order.
func (s *switcher) lock(ctx context.Context, tx pgx.Tx, mode string, try int) error {
	var tables []string
	for _, m := range s.members {
		tables = append(tables, m.Table.SQL())
	}
	for _, r := range s.referrers {
		tables = append(tables, r.Table.SQL())
	}
	if try%2 == 1 {
		slices.Reverse(tables)
	}
	return postgres.LockTables(ctx, tx, mode, tables...)
}

// lastCatchUp makes sure that the logs name nothing which the twins lack, and counts the rows of each table that are not in its twin.
func (s *switcher) lastCatchUp(ctx context.Context, tx pgx.Tx) ([]int64, error) {
	for total, taken := int64(0), int64(1); taken > 0; total += taken {
		if total > int64(10*fewKeys*(1+len(s.logs()))) {
			return nil, errBehind
		}
		var err error
		if taken, err = s.bringFamilies(ctx, tx, fewKeys); err != nil {
			return nil, err
		}
		// A snapshot that waits for the lock would not see a row that is copied under it.
		if s.unseen {
			return nil, errBehind
		}
	}
	deleted := make([]int64, len(s.members))
	for slot, m := range s.members {
		arrived, err := m.tally(ctx, tx)
		if err != nil {
			return nil, err
		}
		if deleted[slot] = s.state.Original[slot] - arrived; deleted[slot] != 0 && s.Rule.Keep.Forever {
			return nil, abandoned(fmt.Sprintf("the twin of %s does not have all its rows", m.Table))
		}
	}
	return deleted, nil
}
