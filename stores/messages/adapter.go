package messages

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
)

// Acknowledge records an adapter's answer for a message that was accepted with AwaitAck. A positive
// one releases the message. If the message is locked or not there yet, the answer is kept for
// ebb messages refresh-adapters.
func Acknowledge(ctx context.Context, tx pgx.Tx, id string, positive bool) error {
	if err := checkName("id", id); err != nil {
		return err
	}
	var batch pgx.Batch
	batch.Queue(`
		INSERT INTO ebb_messages.acknowledgement (message_id, positive) VALUES ($1, $2)
		ON CONFLICT (message_id) DO UPDATE SET positive = excluded.positive, recorded_at = excluded.recorded_at`, id, positive)
	batch.Queue(`SELECT ebb_messages.settle(ebb_messages.key_of($1))`, id)
	return explain(tx.SendBatch(ctx, &batch).Close())
}

// ExternalID is what an adapter's other side calls a message.
type ExternalID struct {
	Adapter string
	ID      string
}

func (e ExternalID) check() error {
	return cmp.Or(checkName("adapter", e.Adapter), checkName("external ID", e.ID))
}

// MapID makes an external ID stand for a message for this long, even once the message has gone.
// Mapping it to the same message again never shortens that time.
func MapID(ctx context.Context, tx pgx.Tx, external ExternalID, id string, keep time.Duration) error {
	if err := cmp.Or(external.check(), checkName("id", id)); err != nil {
		return err
	}
	if keep <= 0 {
		return fmt.Errorf("%w period: give one above 0", ErrInvalid)
	}
	tag, err := tx.Exec(ctx, `
		INSERT INTO ebb_messages.id_map AS m VALUES ($1, $2, $3, ebb_messages.clock() + $4::interval)
		ON CONFLICT (adapter, external_id) DO UPDATE SET message_id = excluded.message_id, expires_at = greatest(m.expires_at, excluded.expires_at)
		WHERE m.message_id = excluded.message_id OR m.expires_at <= ebb_messages.clock()`, external.Adapter, external.ID, id, keep)
	if err == nil && tag.RowsAffected() == 0 {
		return fmt.Errorf("external ID %q: %w", external.ID, ErrMapped)
	}
	return explain(err)
}

// LookUpID returns the ID of the message that an external ID stands for, unless the mapping has expired.
func LookUpID(ctx context.Context, tx pgx.Tx, external ExternalID) (id string, err error) {
	if err := external.check(); err != nil {
		return "", err
	}
	err = tx.QueryRow(ctx, `
		SELECT message_id FROM ebb_messages.id_map WHERE adapter = $1 AND external_id = $2 AND expires_at > ebb_messages.clock()`,
		external.Adapter, external.ID).Scan(&id)
	if errors.Is(err, pgx.ErrNoRows) {
		return "", fmt.Errorf("external ID %q: %w", external.ID, ErrNotFound)
	}
	return id, explain(err)
}
