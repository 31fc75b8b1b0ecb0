package survey

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/engine/age"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/postgres"
)

const (
	// backlogTimeout is how long an exact count may take before a sample has to do.
	backlogTimeout = 3 * time.Second
	sampleTimeout  = time.Minute
	fullTimeout    = 15 * time.Minute
	// maxOverdue stands in for the age -infinity.
	maxOverdue = 250 * 365 * 24 * time.Hour
)

// Backlog is what a rule has to do.
type Backlog struct {
	Units int64
	// Overdue is how far past its period the most overdue unit is.
	Overdue time.Duration
	// Estimated means that both come from a sample.
	Estimated bool
	// Old counts the old units that the rule owns, and Blockers are the references that keep some of
	// them although kept_by does not expect it. Old is 0 in a rule that can have no blocker.
	Old      int64
	Blockers []Blocker

	// blocked counts the units that any blocker keeps, and removed those that the last run took.
	blocked, removed int64
}

// BacklogOf counts the due units at a bounded cost, so that it can be asked for all day.
func BacklogOf(ctx context.Context, pool *pgxpool.Pool, r *plan.Rule) (backlog Backlog, err error) {
	if !r.IsCountable() {
		return backlog, r.Check()
	}
	err = postgres.Read(ctx, pool, backlogTimeout, func(tx pgx.Tx) error { return countBacklog(ctx, tx, r, 1, &backlog) })
	if !postgres.IsStatementTimeout(err) || ctx.Err() != nil {
		return backlog, err
	}
	err = postgres.Read(ctx, pool, sampleTimeout, func(tx pgx.Tx) error {
		blocks, err := plan.TableBlocks(ctx, tx, r.Table())
		if err != nil {
			return err
		}
		return countBacklog(ctx, tx, r, min(1, previewBlocks/float64(max(1, blocks))), &backlog)
	})
	return backlog, err
}

// BacklogIn counts in a share of the table's blocks, and may take long.
func BacklogIn(ctx context.Context, pool *pgxpool.Pool, r *plan.Rule, share float64) (backlog Backlog, err error) {
	err = postgres.Read(ctx, pool, fullTimeout, func(tx pgx.Tx) error { return countBacklog(ctx, tx, r, share, &backlog) })
	return backlog, err
}

func countBacklog(ctx context.Context, tx pgx.Tx, r *plan.Rule, share float64, backlog *Backlog) error {
	q, err := r.UnderPresentHolds(ctx, tx)
	if err != nil {
		return err
	}
	*backlog = Backlog{Estimated: share < 1}
	ahead := newForecast(q.Holds()).query(r)
	err = r.EachPart(ctx, tx, share, func(scope plan.Scope) error {
		tied, err := q.AllBlocked(ctx, tx, scope)
		if err != nil {
			return err
		}
		where, args := q.DueBut(scope, tied)
		var units int64
		var seconds float64
		err = tx.QueryRow(ctx, fmt.Sprintf("SELECT count(*), coalesce(%s, 0)::float8 FROM %s WHERE %s", overdueSQL(r), scope.From, where), args...).
			Scan(&units, &seconds)
		if err != nil {
			return err
		}
		backlog.Units += units
		backlog.Overdue = max(backlog.Overdue, time.Duration(max(0, min(seconds, maxOverdue.Seconds()))*float64(time.Second)))
		return countBlockers(ctx, tx, ahead, scope, int64(len(tied)), backlog)
	})
	counts := []*int64{&backlog.Units, &backlog.Old, &backlog.blocked}
	for i := range backlog.Blockers {
		counts = append(counts, &backlog.Blockers[i].Units)
	}
	scaleAll(counts, 1/share)
	slices.SortStableFunc(backlog.Blockers, func(a, b Blocker) int { return cmp.Compare(b.Units, a.Units) })
	if err == nil && len(backlog.Blockers) > 0 {
		backlog.removed, err = ledger.LastRemoved(ctx, tx, r.Name)
	}
	return err
}

func scaleAll(counts []*int64, factor float64) {
	for _, n := range counts {
		*n = int64(math.Round(float64(*n) * factor))
	}
}

// overdueSQL aggregates the most seconds by which a row has outlived its period.
func overdueSQL(r *plan.Rule) string {
	cutoff := fmt.Sprint(r.Cutoff.Unix())
	if r.Keep.PerRow == nil {
		return cutoff + " - " + r.Ages.EarliestEpoch()
	}
	asOf := age.Instant(r.AsOf)
	return fmt.Sprintf("max(least(%s, extract(epoch FROM %s - (%s))) - %s)", cutoff, asOf, r.Keep.PerRow.SQL, r.Ages.Epoch(r.Ages.SQL))
}

// ExamineAges looks for a wrong age_unit and for unset ages, in a sample of the rule's rows.
func ExamineAges(ctx context.Context, pool *pgxpool.Pool, r *plan.Rule) (findings []age.Finding, err error) {
	if !r.IsCountable() {
		return nil, nil
	}
	err = postgres.Read(ctx, pool, sampleTimeout, func(tx pgx.Tx) (err error) {
		findings, err = r.AgeChecks().ExamineAges(ctx, tx)
		return err
	})
	return findings, err
}
