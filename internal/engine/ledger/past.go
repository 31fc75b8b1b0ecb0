package ledger

import (
	"context"

	"github.com/jackc/pgx/v5"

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

// NewTables lists the tables that the rule has in this run, and lacked when it last crossed its table.
func (r RuleRun) NewTables(ctx context.Context) ([]string, error) {
	rows, _ := r.pool.Query(ctx, `
		SELECT name FROM ebb.rule_run now, unnest(now.tables) AS name,
			LATERAL (SELECT tables FROM ebb.rule_run WHERE rule = $2 AND run < $1 AND pass > 0 ORDER BY run DESC LIMIT 1) AS last
		WHERE now.run = $1 AND now.rule = $2 AND name <> ALL(last.tables)`, r.Run, r.Rule)
	return pgx.CollectRows(rows, pgx.RowTo[string])
}

// Meanings has, for each piece of a policy, what its names stand for.
type Meanings map[string]map[string]string

// Past is what a plan compares the database with.
type Past struct {
	// Readable is false if there is no ledger, or this role may not read it.
	Readable bool
	// SearchPath is this role's, since names mean what they do under one path.
	SearchPath string
	Meanings   Meanings
}

// ReadPast reads what earlier runs have recorded.
func ReadPast(ctx context.Context, db postgres.Querier) (past Past, err error) {
	err = db.QueryRow(ctx, `
		SELECT current_setting('search_path'), count(*) = 2 FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
		WHERE nspname = 'ebb' AND relname IN ('ledger', 'hold') AND has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'SELECT')`).
		Scan(&past.SearchPath, &past.Readable)
	if err == nil && past.Readable {
		// A released ledger lacks the column.
		err = db.QueryRow(ctx, `SELECT to_jsonb(ledger)->'meanings' FROM ebb.ledger`).Scan(&past.Meanings)
	}
	return past, err
}

// Remember records what a policy's names stand for, and which tables each hold covers now.
func (l *Ledger) Remember(ctx context.Context, meanings Meanings) error {
	return l.write(ctx, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, `UPDATE ebb.ledger SET meanings = meanings || $1::jsonb WHERE jsonb_typeof($1) = 'object'`, meanings); err != nil {
			return err
		}
		return followHolds(ctx, tx)
	})
}
