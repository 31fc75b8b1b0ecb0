package ledger

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/job"
)

// AskToErase records a rule's request behind the rule's fence, which counts its people.
func (l *Lane) AskToErase(ctx context.Context, r ErasureRecord, kept job.Kept) error {
	return l.write(ctx, func(tx pgx.Tx) error {
		if r.People > 0 {
			if err := lockKey(ctx, tx, r.Key); err != nil {
				return err
			}
			if err := addErasure(ctx, tx, r, nil); err != nil {
				return err
			}
			if _, err := tx.Exec(ctx, `UPDATE ebb.erasure SET asking_rule = $2 WHERE token::text = $1`, r.Token, l.Rule); err != nil {
				return err
			}
		}
		_, err := l.Record(ctx, tx, Counts{Done: []int64{int64(r.People)}, Kept: kept})
		return err
	})
}

// AskingRule names the rule that asked for an erasure which has yet to begin, or is "".
func (l ErasureBook) AskingRule(ctx context.Context, token string) (rule string, err error) {
	err = l.pool.QueryRow(ctx, `SELECT coalesce(min(asking_rule), '') FROM ebb.erasure WHERE token::text = $1`, token).Scan(&rule)
	return rule, err
}

// ConfirmAsked leaves in a rule's request only the people who are still due, as the record now has them.
func (l ErasureBook) ConfirmAsked(ctx context.Context, e Erasure) error {
	return l.write(ctx, func(tx pgx.Tx) error {
		if err := e.Record(ctx, tx, ErasureProgress{}); err != nil {
			return err
		}
		_, err := tx.Exec(ctx, `UPDATE ebb.erasure SET ids = $2, people = $3, asking_rule = NULL WHERE id = $1`, e.ID, e.IDs, e.People)
		return err
	})
}
