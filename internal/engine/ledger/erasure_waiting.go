package ledger

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// WaitingErasures lists the open requests whose last attempt did all that it could, and that nothing has begun or reopened since.
func (l ErasureBook) WaitingErasures(ctx context.Context) ([]Erasure, error) {
	rows, _ := l.pool.Query(ctx, `
		SELECT `+erasureColumns+` FROM ebb.erasure
		WHERE finished_at IS NULL AND rests_until IS NOT NULL AND NOT EXISTS (
			SELECT FROM ebb.run WHERE run.kind = 'erasure' AND run.token = erasure.token::text AND started_at > rests_until - interval '1 hour')
		ORDER BY requested_at, id`)
	return pgx.CollectRows(rows, scanErasure)
}
