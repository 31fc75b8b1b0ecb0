package tableswitch

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/human"
	"github.com/ebb/ebb/internal/postgres"
)

// maxRounds bounds the repairs. Each new hold costs one, and nothing else should.
const maxRounds = 10

// compare proves, in one snapshot, that each twin has only rows of its table, and all that must
// survive. The mirror keeps that true from then on: a row that is not in the twin has not changed.
func (s *switcher) compare(ctx context.Context) error {
	err := s.RetryOnLockTimeout(ctx, func() error {
		return postgres.Write(ctx, s.Pool, postgres.NoTimeout, func(tx pgx.Tx) (err error) {
			err = postgres.WaitForVacuum(ctx, tx)
			// The application's first queries after the swap need statistics too.
			for i := 0; err == nil && i < len(s.members); i++ {
				_, err = tx.Exec(ctx, "ANALYZE "+s.members[i].SQL("twin"))
			}
			return err
		})
	})
	if err != nil {
		return err
	}
	var whole bool
	err = s.Read(ctx, func(tx pgx.Tx) (err error) {
		q, err := s.Rule.UnderPresentHolds(ctx, tx)
		if err != nil {
			return err
		}
		s.state.Holds = q.Holds()
		// The order of rows does not matter here, and the snapshot should end soon.
		if _, err := tx.Exec(ctx, fmt.Sprintf("SET LOCAL max_parallel_workers_per_gather = %d", s.Rule.Pace.Workers-1)); err != nil {
			return err
		}
		if why := q.WhyNotLocal(); why != "" && !q.Keep.Forever {
			return abandoned(why)
		}
		whole, s.state.Original = true, make([]int64, len(s.members))
		for slot, m := range s.members {
			var misplaced int64
			if s.state.Original[slot], misplaced, err = m.compare(ctx, tx, q.Unreferenced()); err != nil {
				return err
			}
			whole = whole && misplaced == 0
		}
		for _, r := range s.referrers {
			missing, err := r.missing(ctx, tx)
			if err != nil {
				return err
			}
			whole = whole && missing == 0
		}
		return nil
	})
	switch {
	case err != nil:
		return err
	case whole:
		return s.goTo(ctx, PhaseSwap)
	}
	return s.repair(ctx)
}

func (s *switcher) repair(ctx context.Context) error {
	s.state.Rounds++
	if s.state.Rounds > maxRounds {
		return abandoned("the twin could not be made whole")
	}
	s.state.Sweep, s.state.Cursor = 0, 0
	return s.goTo(ctx, PhaseCopy)
}

// compare counts the rows that were in the table when the mirror started, and those that are on
// the wrong side of the switch and not about to be brought over.
func (m *member) compare(ctx context.Context, tx pgx.Tx, q *plan.Query) (original, misplaced int64, err error) {
	arrived, err := m.tally(ctx, tx)
	if err != nil {
		return 0, 0, err
	}
	copies, stale, err := m.checkCopies(ctx, tx, q.Keep.Forever)
	if err != nil {
		return 0, 0, err
	}
	if stale > 0 {
		return 0, 0, abandoned(fmt.Sprintf("the mirror missed a change to %s of %s", human.Counted(stale, "row"), m.Table))
	}
	alias, survives := m.survives(q)
	// A root's copies are exact, so counting its survivors on both sides saves looking each one up.
	wrong := fmt.Sprintf("count(*) FILTER (WHERE %[1]s) - (SELECT count(*) FROM %s AS %s WHERE %[1]s)", survives, m.SQL("twin"), alias)
	if m.parent != nil {
		wrong = fmt.Sprintf("count(*) FILTER (WHERE CASE WHEN (%s) <> %s THEN NOT EXISTS (SELECT FROM %s AS ebb_keys WHERE %s) END)",
			survives, m.inTwin(alias), m.SQL("log"), m.node.On(alias, "ebb_keys"))
	}
	var rows int64
	err = tx.QueryRow(ctx, fmt.Sprintf("SELECT count(*), %s FROM ONLY %s AS %s", wrong, m.Table.SQL(), alias)).Scan(&rows, &misplaced)
	return rows - copies + arrived, misplaced, err
}

// checkCopies counts the twin's rows, and those of them that the table does not have.
func (m *member) checkCopies(ctx context.Context, tx pgx.Tx, allSurvive bool) (copies, stale int64, err error) {
	// Looking each copy up costs what the survivors cost. The planner would read the whole table, which pays only if all survive.
	if _, err := tx.Exec(ctx, fmt.Sprintf("SAVEPOINT lookups; SET LOCAL enable_hashjoin = %[1]t; SET LOCAL enable_mergejoin = %[1]t", allSurvive)); err != nil {
		return 0, 0, err
	}
	err = tx.QueryRow(ctx, fmt.Sprintf(`
		SELECT (SELECT count(*) FROM %[1]s), count(*) FROM %[1]s AS ebb_twin WHERE NOT EXISTS (SELECT FROM ONLY %s AS ebb_live WHERE %s AND %s)`,
		m.SQL("twin"), m.Table.SQL(), m.sameKey("ebb_twin", "ebb_live"), sameImage("ebb_twin", "ebb_live", m.node.Table.ColumnNames()))).Scan(&copies, &stale)
	if err == nil {
		_, err = tx.Exec(ctx, "ROLLBACK TO lookups")
	}
	return copies, stale, err
}
