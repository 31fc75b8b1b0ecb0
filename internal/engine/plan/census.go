package plan

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/job"
)

// CountKept sorts the scope's candidates into those that a guard keeps and those that are due.
func (q *Query) CountKept(ctx context.Context, db postgres.Querier, scope Scope) (kept job.Kept, due int64, err error) {
	// Each count adds guards to the one before. Unlike a CASE, that lets the planner use joins.
	all := q.guards()
	stages := [][]string{nil, q.held, slices.Concat(q.held, q.protected), q.ownGuards(), all[:len(all)-len(q.rejected)], all}
	var counts []string
	countOfStage := make([]int, len(stages))
	for i, guards := range stages {
		if i == 0 || len(guards) > len(stages[i-1]) {
			counts = append(counts, fmt.Sprintf("(SELECT count(*) FROM %s WHERE %s)", scope.from, q.candidates(scope, guards...)))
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
	err := q.eachPart(ctx, tx, 1, func(scope Scope) error {
		if due > limit {
			return nil
		}
		tied, err := q.allBlocked(ctx, tx, scope)
		if err != nil {
			return err
		}
		var found int64
		err = tx.QueryRow(ctx, fmt.Sprintf("SELECT count(*) FROM (SELECT FROM %s WHERE %s LIMIT $1) AS ebb_due", scope.from, q.due(scope)),
			limit-due+int64(len(tied))+1).Scan(&found)
		due += found - int64(len(tied))
		return err
	})
	return due > limit, err
}

func count(ctx context.Context, db postgres.Querier, scope Scope, where string) (n int64, err error) {
	err = db.QueryRow(ctx, "SELECT count(*) FROM "+scope.from+" WHERE "+where, scope.args...).Scan(&n)
	return n, err
}
