package ledger

import (
	"context"

	"github.com/ebb/ebb/internal/postgres"
)

// This file answers a plan's questions about earlier runs. A plan needs no ledger, so there may be none.

func hasRuns(ctx context.Context, db postgres.Querier) (exists bool, err error) {
	err = db.QueryRow(ctx, `SELECT to_regclass('ebb.rule_run') IS NOT NULL`).Scan(&exists)
	return exists, err
}

// LastRemoved counts the units that the rule removed when it last crossed its table.
func LastRemoved(ctx context.Context, db postgres.Querier, rule string) (units int64, err error) {
	if exists, err := hasRuns(ctx, db); err != nil || !exists {
		return 0, err
	}
	err = db.QueryRow(ctx, `
		SELECT coalesce((SELECT deleted[1] FROM ebb.rule_run WHERE rule = $1 AND ended_at IS NOT NULL AND pass > 0 ORDER BY run DESC LIMIT 1), 0)`,
		rule).Scan(&units)
	return units, err
}

// HadTable reports whether a rule has ever run on a table of this name. The schema "" stands for any.
func HadTable(ctx context.Context, db postgres.Querier, rule, schema, name string) (had bool, err error) {
	if exists, err := hasRuns(ctx, db); err != nil || !exists {
		return false, err
	}
	err = db.QueryRow(ctx, `
		SELECT EXISTS (SELECT FROM ebb.rule_run, unnest(tables) AS shown WHERE rule = $1 AND pass > 0
			AND CASE $2::text WHEN '' THEN starts_with(reverse(shown), reverse(format('.%I', $3::text))) ELSE shown = format('%I.%I', $2, $3) END)`,
		rule, schema, name).Scan(&had)
	return had, err
}
