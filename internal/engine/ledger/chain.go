package ledger

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/postgres"
)

// Chain is how far an archive's receipts have come.
type Chain struct {
	Archive string
	// Number and SHA256 are the newest receipt's, and Signed says whether any is signed.
	Number int64
	SHA256 string
	Signed bool
	// Head is the file that names the newest receipt. It is nil if another ledger wrote that.
	Head []byte
	// NextReceipt and NextHead are files that are decided on, and may not be stored yet.
	NextReceipt, NextHead []byte
}

// Chain reads an archive's chain, which may be empty.
func (l ReceiptBook) Chain(ctx context.Context, archive string) (Chain, error) {
	c := Chain{Archive: archive}
	err := l.pool.QueryRow(ctx, `SELECT number, sha256, signed, head, next_receipt, next_head FROM ebb.chain WHERE archive = $1`, archive).
		Scan(&c.Number, &c.SHA256, &c.Signed, &c.Head, &c.NextReceipt, &c.NextHead)
	if errors.Is(err, pgx.ErrNoRows) {
		err = nil
	}
	return c, err
}

// Chains lists the newest receipt of each archive. There may be no ledger, or one from before receipts.
func Chains(ctx context.Context, db postgres.Querier) ([]Chain, error) {
	var exists bool
	if err := db.QueryRow(ctx, `SELECT to_regclass('ebb.chain') IS NOT NULL`).Scan(&exists); err != nil || !exists {
		return nil, err
	}
	rows, _ := db.Query(ctx, `SELECT archive, number, sha256 FROM ebb.chain WHERE number > 0 ORDER BY archive`)
	return pgx.CollectRows(rows, pgx.RowToStructByNameLax[Chain])
}

var errOvertaken = errors.New("another writer came first")

// ProposeReceipt fixes the chain's next files, which tell of these events. It does nothing if another
// writer has moved the chain on since it was read, or has taken the events for another archive.
func (l ReceiptBook) ProposeReceipt(ctx context.Context, c Chain, events []Event) error {
	err := l.write(ctx, func(tx pgx.Tx) error {
		tag, err := tx.Exec(ctx, `
			INSERT INTO ebb.chain (archive, next_receipt, next_head) VALUES ($1, $3, $4)
			ON CONFLICT (archive) DO UPDATE SET next_receipt = $3, next_head = $4 WHERE chain.number = $2 AND chain.next_receipt IS NULL`,
			c.Archive, c.Number, c.NextReceipt, c.NextHead)
		if err == nil && tag.RowsAffected() > 0 {
			tag, err = tx.Exec(ctx, `UPDATE ebb.event SET archive = $1 WHERE id = $2 AND archive = $3`, c.Archive, events[0].ID, events[0].Archive)
		}
		if err == nil && tag.RowsAffected() == 0 {
			return errOvertaken
		}
		return err
	})
	if errors.Is(err, errOvertaken) {
		return nil
	}
	return err
}

// AdvanceChain records a stored receipt as the newest, unless a later one is, and forgets the events that have theirs.
func (l ReceiptBook) AdvanceChain(ctx context.Context, c Chain, events []string) error {
	return l.write(ctx, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, `
			INSERT INTO ebb.chain (archive, number, sha256, signed, head) VALUES ($1, $2, $3, $4, $5)
			ON CONFLICT (archive) DO UPDATE SET number = $2, sha256 = $3, signed = $4, head = $5, next_receipt = NULL, next_head = NULL WHERE chain.number < $2`,
			c.Archive, c.Number, c.SHA256, c.Signed, c.Head)
		if err == nil {
			_, err = tx.Exec(ctx, `DELETE FROM ebb.event WHERE id = ANY($1)`, events)
		}
		return err
	})
}

// ForgetChain has an archive's next receipt follow those that it has, whatever it once had.
func (l ReceiptBook) ForgetChain(ctx context.Context, archive string) error {
	_, err := l.exec(ctx, `DELETE FROM ebb.chain WHERE archive = $1`, archive)
	return err
}
