package postgres

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// GoOnWriting ends a Read's snapshot, and goes on as a Write. No pooler and no restart can put another
// server process in between, so once this commits a change, all that the snapshot saw is on disk too.
func GoOnWriting(ctx context.Context, tx pgx.Tx, timeout time.Duration) error {
	_, err := tx.Exec(ctx, "COMMIT AND CHAIN; SET LOCAL TRANSACTION ISOLATION LEVEL READ COMMITTED, READ WRITE;"+settingsFor(timeout, writerIdleTimeout))
	return err
}
