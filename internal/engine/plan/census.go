package plan

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/engine/cond"
	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/job"
)

// CountKept sorts the scope's candidates into those that a guard keeps and those that are due.
func (q *Query) CountKept(ctx context.Context, db postgres.Querier, scope Scope) (kept job.Kept, due int64, err error) {
	// Each count adds guards to the one before. Unlike a CASE, that lets the planner use joins.
	all := q.Guards()
	stages := [][]string{nil, q.held, slices.Concat(q.held, q.protected), q.OwnGuards(), all[:len(all)-len(q.rejected)], all}
	var counts []string
	countOfStage := make([]int, len(stages))
	for i, guards := range stages {
		if i == 0 || len(guards) > len(stages[i-1]) {
			counts = append(counts, fmt.Sprintf("(SELECT count(*) FROM %s WHERE %s)", scope.From, q.Candidates(scope, guards...)))
		}
		countOfStage[i] = len(counts) - 1
	}
	var results []int64
	if err := db.QueryRow(ctx, "SELECT ARRAY["+strings.Join(counts, ", ")+"]", scope.args...).Scan(&results); err != nil {
		return kept, 0, err
	}
	left := func(stage int) int64 { return results[countOfStage[stage]] }
	return job.Kept{
		Held: left(0) - left(1), Unless: left(1) - left(2), Newest: left(2) - left(3), Referenced: left(3) - left(4), Rejected: left(4) - left(5),
	}, left(5), nil
}

// MoreDueThan reports whether more than limit units are due. It stops counting as soon as it knows.
func (q *Query) MoreDueThan(ctx context.Context, tx pgx.Tx, limit int64) (bool, error) {
	var due int64
	err := q.EachPart(ctx, tx, 1, func(scope Scope) error {
		if due > limit {
			return nil
		}
		tied, err := q.AllBlocked(ctx, tx, scope)
		if err != nil {
			return err
		}
		var found int64
		err = tx.QueryRow(ctx, fmt.Sprintf("SELECT count(*) FROM (SELECT FROM %s WHERE %s LIMIT $1) AS ebb_due", scope.From, q.DueSQL(scope)),
			limit-due+int64(len(tied))+1).Scan(&found)
		due += found - int64(len(tied))
		return err
	})
	return due > limit, err
}

// Count counts the rows of a scope's table that meet a condition.
func Count(ctx context.Context, db postgres.Querier, scope Scope, where string) (n int64, err error) {
	err = db.QueryRow(ctx, "SELECT count(*) FROM "+scope.From+" WHERE "+where, scope.args...).Scan(&n)
	return n, err
}

// CountUnowned counts the old rows that no rule matches. Peers with one age and period share the answer.
func (q *Query) CountUnowned(ctx context.Context, tx pgx.Tx, scope Scope) (units int64, err error) {
	first := q.peers[0]
	key := fmt.Sprint(scope.From, q.old(), len(q.peers))
	if known, ok := first.unowned.Load(key); ok {
		return known.(int64), nil
	}
	if units, err = Count(ctx, tx, scope, cond.And(q.old(), unmatched(q.peers, q.Alias(), q.Table()))); err == nil {
		first.unowned.Store(key, units)
	}
	return units, err
}

// MaxRowsError is the reason of a rule that has more due than its max_rows.
func (r *Rule) MaxRowsError() error {
	return fmt.Errorf("more than max_rows (%d) rows of %s are due, so none goes: check the rule with ebb plan, then raise max_rows",
		*r.MaxRows, r.Table())
}

// CountRows counts, table by table, the rows of the scope's due units that meet their node's filter, and
// the rows that those would unlink. A sample is small enough to look its children up, as a batch does.
func (q *Query) CountRows(ctx context.Context, tx pgx.Tx, scope Scope, tied []RowID, sample bool, filter func(*Node) string) (rows []int64, unlinked int64, err error) {
	where, args := q.DueBut(scope, tied)
	scope.byPlace = sample
	counts := []string{"0"}
	if q.unlinked != nil {
		counts[0] = q.countUnlinked(scope)
	}
	for slot := range q.Tables {
		counts = append(counts, q.countOf(slot, scope, filter))
	}
	if err := tx.QueryRow(ctx, q.unitSets(scope, where)+" SELECT ARRAY["+strings.Join(counts, ", ")+"]", args...).Scan(&rows); err != nil {
		return nil, 0, err
	}
	return rows[1:], rows[0], nil
}
