package ledger

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/job"
)

// SetPhase says what the rule is doing, until it is set again. Unlike the wait reason, it outlasts a batch.
func (r RuleRun) SetPhase(ctx context.Context, tx pgx.Tx, step string) error {
	_, err := tx.Exec(ctx, `UPDATE ebb.rule_run SET step = $3 WHERE run = $1 AND rule = $2`, r.Run, r.Rule, step)
	return err
}

// AddMaintenance adds one table's upkeep to the rule's report.
func (r RuleRun) AddMaintenance(ctx context.Context, done job.Maintenance) error {
	_, err := r.exec(ctx, `UPDATE ebb.rule_run SET maintenance = maintenance || $3::jsonb WHERE run = $1 AND rule = $2`, r.Run, r.Rule, done)
	return err
}

// EndSwitch records that the rule has tried a switch, so that batches follow, and whether it swapped.
func (r RuleRun) EndSwitch(ctx context.Context, tx pgx.Tx, swapped bool) error {
	_, err := tx.Exec(ctx, `UPDATE ebb.rule_run SET switched = $3 WHERE run = $1 AND rule = $2 AND switched IS NULL`, r.Run, r.Rule, swapped)
	return err
}
