package ledger

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/postgres"
)

// Verification is what the ledger knows about an open segment's proof.
type Verification struct {
	// Originals is nil if the segment is not written, or an earlier release wrote it.
	Originals []byte
	// Age is how long ago its files were read back and found right, or nil if they never were.
	Age *time.Duration
}

// VerificationOf reads a segment's Verification.
func VerificationOf(ctx context.Context, db postgres.Querier, name string) (v Verification, err error) {
	err = db.QueryRow(ctx, `SELECT originals, clock_timestamp() - verified_at FROM ebb.segment WHERE name = $1 AND state = 'written'`, name).Scan(&v.Originals, &v.Age)
	if errors.Is(err, pgx.ErrNoRows) {
		err = nil
	}
	return v, err
}

// Verification is VerificationOf outside a transaction.
func (l Inventory) Verification(ctx context.Context, name string) (Verification, error) {
	return VerificationOf(ctx, l.pool, name)
}

// MarkVerified records that a written segment's files have just been read back and found right.
func (l Inventory) MarkVerified(ctx context.Context, name string) error {
	_, err := l.exec(ctx, `UPDATE ebb.segment SET verified_at = now() WHERE name = $1 AND state = 'written'`, name)
	return err
}

// FlushSeen ends a snapshot, and has its transaction's commit wait until all that the snapshot saw is on disk.
// A commit with synchronous_commit off is visible before that, and a crash would hand its ID out again.
func (l *Lane) FlushSeen(ctx context.Context, tx pgx.Tx) error {
	if err := postgres.GoOnWriting(ctx, tx, postgres.CatalogTimeout); err != nil {
		return err
	}
	// A commit waits only if it has something in the log. This lock is the least that is logged.
	_, err := tx.Exec(ctx, `SELECT FROM ebb.run WHERE id = $1 FOR KEY SHARE`, l.Run)
	return err
}
