package ledger

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"
)

// NextTenants lists some of a template's rules that a run has yet to begin. Those that completed longest ago
// come first, so a window that is too short for all does not leave out the same ones each night.
func (l *Ledger) NextTenants(ctx context.Context, run int64, template string, most int) ([]string, error) {
	rows, _ := l.pool.Query(ctx, `
		SELECT rule FROM ebb.rule_run now WHERE run = $1 AND template = $2 AND status = 'pending'
		ORDER BY (SELECT run FROM ebb.rule_run WHERE rule = now.rule AND status = 'completed' ORDER BY run DESC LIMIT 1) NULLS FIRST, position
		LIMIT $3`, run, template, most)
	return pgx.CollectRows(rows, pgx.RowTo[string])
}

// FirstIncomplete names one of these rules, or one made from these templates, that is in the run and has not completed, or returns "".
func (l *Ledger) FirstIncomplete(ctx context.Context, run int64, names []string) (rule string, err error) {
	err = l.pool.QueryRow(ctx, `
		SELECT rule FROM ebb.rule_run WHERE run = $1 AND (rule = ANY($2) OR template = ANY($2)) AND status <> 'completed' ORDER BY position LIMIT 1`,
		run, names).Scan(&rule)
	if errors.Is(err, pgx.ErrNoRows) {
		return "", nil
	}
	return rule, err
}
