package ledger

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"
)

// RecordOrigin notes that the rule removes rows under a replication origin in this run.
func (r RuleRun) RecordOrigin(ctx context.Context, origin string) error {
	return r.write(ctx, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, `UPDATE ebb.rule_run SET origin = $3 WHERE run = $1 AND rule = $2 AND origin IS DISTINCT FROM $3`, r.Run, r.Rule, origin)
		return err
	})
}

// Origin returns the replication origin under which the rows of this run went, or "" if there was none or it has been dropped.
// A later run may have removed what an unfinished one archived. For a run that the ledger does not know, it returns unknown.
func (r RuleRun) Origin(ctx context.Context, unknown string) (origin string, _ error) {
	err := r.pool.QueryRow(ctx, `
		SELECT coalesce((SELECT roname FROM pg_replication_origin WHERE roname = (SELECT origin FROM ebb.rule_run
			WHERE rule = $2 AND run >= $1 AND (origin IS NOT NULL OR status = 'completed') ORDER BY run LIMIT 1)), '')
		FROM ebb.rule_run WHERE run = $1 AND rule = $2`, r.Run, r.Rule).Scan(&origin)
	if errors.Is(err, pgx.ErrNoRows) {
		return unknown, nil
	}
	return origin, err
}

// KeptBySubscribers ends the note of a drop that subscribers did not hear of.
const KeptBySubscribers = ", which logical subscribers keep"

// LeftRowsWithSubscribers reports whether the rule has such a note from this run, and a subscriber may still be there.
func (r RuleRun) LeftRowsWithSubscribers(ctx context.Context) (left bool, _ error) {
	err := r.pool.QueryRow(ctx, `
		SELECT EXISTS (SELECT FROM ebb.rule_run, unnest(notes) AS note WHERE run = $1 AND rule = $2 AND right(note, length($3)) = $3)
			AND EXISTS (SELECT FROM pg_replication_slots WHERE database = current_database() AND plugin = 'pgoutput')`,
		r.Run, r.Rule, KeptBySubscribers).Scan(&left)
	return left, err
}
