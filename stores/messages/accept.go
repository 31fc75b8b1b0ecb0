package messages

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/jackc/pgx/v5"
)

// Receipt says what became of a message at intake.
type Receipt struct {
	// Duplicate means that an ID was known, and the message was not stored.
	Duplicate bool
	// Lease is how the caller completes or fails a BE message. It does not run out.
	Lease Lease
}

const acceptSQL = `SELECT coalesce(ebb_messages.accept($1, nullif($2, ''), $3, $4::text::ebb_messages.qos, nullif($5, ''), $6, nullif($7, '')::jsonb, $8), 0)`

// Accept stores a message unless it is a duplicate. It waits for a transaction that is accepting
// the same ID. An EOIO message locks its queue until the transaction ends.
func Accept(ctx context.Context, tx pgx.Tx, message Message) (Receipt, error) {
	if err := message.Check(); err != nil {
		return Receipt{}, err
	}
	return message.receipt(tx.QueryRow(ctx, acceptSQL, message.arguments()...))
}

// AcceptAll is Accept for several messages, in order and in one round trip. If one is invalid, none is stored.
func AcceptAll(ctx context.Context, tx pgx.Tx, messages []Message) ([]Receipt, error) {
	var batch pgx.Batch
	receipts := make([]Receipt, len(messages))
	for i, message := range messages {
		if err := message.Check(); err != nil {
			return nil, fmt.Errorf("message %d: %w", i, err)
		}
		batch.Queue(acceptSQL, message.arguments()...).QueryRow(func(row pgx.Row) (err error) {
			receipts[i], err = message.receipt(row)
			return err
		})
	}
	if err := tx.SendBatch(ctx, &batch).Close(); err != nil {
		return nil, explain(err)
	}
	return receipts, nil
}

func (m Message) arguments() []any {
	var attributes []byte
	if len(m.Attributes) > 0 {
		attributes, _ = json.Marshal(m.Attributes) // a map of strings always encodes
	}
	return []any{m.ID, m.TransportID, m.Interface, string(m.QoS), m.Queue, m.Payload, string(attributes), m.AwaitAck}
}

func (m Message) receipt(row pgx.Row) (Receipt, error) {
	var key int64
	if err := row.Scan(&key); err != nil {
		return Receipt{}, explain(err)
	}
	if key == 0 || m.QoS != BE {
		return Receipt{Duplicate: key == 0}, nil
	}
	return Receipt{Lease: Lease{id: m.ID, key: key}}, nil
}
