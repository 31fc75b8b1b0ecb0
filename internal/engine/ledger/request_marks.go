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
