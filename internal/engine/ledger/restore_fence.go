package ledger

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/job"
)

// A restore reads the erasures and the segments once, so a change to either starts it over. One that always starts over gets
// nowhere. So it has two lanes: the first is shut whenever an erasure learns something, and the second is for rows that no erasure reaches.
const apartLane = 2

// EnterRestore reads a restore for the attempt that has this lane, and works under this policy.
func (l RestoreBook) EnterRestore(ctx context.Context, token string, lane *Lane, policyHash string) (r Restore, err error) {
	err = l.write(ctx, func(tx pgx.Tx) (err error) {
		r, err = scanRestore(tx.QueryRow(ctx, `SELECT `+restoreColumns+` FROM ebb.restore WHERE token::text = $1 FOR NO KEY UPDATE`, token))
		if err != nil {
			return err
		}
		if r.Outcome.Status != job.StatusRunning {
			return ErrStopped
		}
		r.lane, r.apart = lane, &Lane{RuleRun: lane.RuleRun, Number: apartLane}
		if _, err := tx.Exec(ctx, `UPDATE ebb.run SET policy_hash = $2 WHERE id = $1`, lane.Run, policyHash); err != nil {
			return err
		}
		// Only the latest attempt may take the second lane too.
		if _, err := lane.Record(ctx, tx, Counts{}); err != nil {
			return err
		}
		return tx.QueryRow(ctx, `UPDATE ebb.rule_run SET fences[$2] = coalesce(fences[$2], 0) + 1 WHERE run = $1 RETURNING fences[$2]`, lane.Run, apartLane).Scan(&r.apart.fence)
	})
	return r, err
}

// IgnoreErasures lets the attempt go on beside the erasures of its own policy.
func (r *Restore) IgnoreErasures() { r.lane = r.apart }

// restartRestoresOfPeople shuts out the attempts whose rows an erasure may reach.
func restartRestoresOfPeople(ctx context.Context, tx pgx.Tx) error {
	if err := lockRestores(ctx, tx); err != nil {
		return err
	}
	return fenceJobs(ctx, tx, `kind = $1`, RestoreKind.Name)
}

// restartRestoresOfRule shuts out the attempts that may have read a rule's segments.
func restartRestoresOfRule(ctx context.Context, tx pgx.Tx, rule string) error {
	return restartRestores(ctx, tx, `token IN (SELECT token::text FROM ebb.restore WHERE request->>'rule' = $1)`, rule)
}

// restartRestores shuts both lanes of the restores for whose runs a condition holds.
func restartRestores(ctx context.Context, tx pgx.Tx, which string, args ...any) error {
	if err := lockRestores(ctx, tx); err != nil {
		return err
	}
	_, err := tx.Exec(ctx, `
		UPDATE ebb.rule_run SET fences = ARRAY(SELECT fence + 1 FROM unnest(fences) AS fence)
		WHERE run IN (SELECT id FROM ebb.run WHERE `+openJob+` AND kind = 'restore' AND `+which+`)`, args...)
	return err
}

// lockRestores makes an attempt that begins too late for a fence wait, and see this transaction's changes.
func lockRestores(ctx context.Context, tx pgx.Tx) error {
	_, err := tx.Exec(ctx, `SELECT FROM ebb.restore WHERE status = 'running' ORDER BY id FOR NO KEY UPDATE`)
	return err
}
