package ledger

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// AddMarks gives a request that still waits more marks, which are encrypted under its key.
func (l ErasureBook) AddMarks(ctx context.Context, r Request, marks []byte) error {
	return l.writeUnderKey(ctx, r.Key, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, `UPDATE ebb.request SET marks = array_append(marks, $2::bytea), revision = revision + 1 WHERE token = $1 AND `+notBegun, r.Token, marks)
		return err
	})
}

// AddErasureMarks is AddMarks for an open erasure, from outside its attempts. The next run tries it again.
func (l ErasureBook) AddErasureMarks(ctx context.Context, r ErasureRecord, marks []byte) error {
	return l.writeUnderKey(ctx, r.Key, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, `UPDATE ebb.erasure SET parent_keys = array_append(parent_keys, $2::bytea), rests_until = NULL WHERE token = $1`, r.Token, marks)
		return err
	})
}
