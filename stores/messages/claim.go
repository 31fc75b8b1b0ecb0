package messages

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
)

// Lease is the right to work on one message. It lasts until the message ends, or until its time
// has run out and a Claim takes it back.
type Lease struct {
	id      string
	key     int64
	attempt int
}

// ByHand stands in for a lease on a message that no consumer has.
func ByHand(id string) Lease { return Lease{id: id} }

// OfAttempt is the lease of a claim that another process made, by its Delivery's ID and Attempt.
func OfAttempt(id string, attempt int) Lease { return Lease{id: id, attempt: attempt} }

// Wanted says which messages to claim.
type Wanted struct {
	// Interface is empty for all.
	Interface string
	// Limit is the most messages to claim, at least 1.
	Limit int
	// For is how long the lease lasts.
	For time.Duration
}

// Delivery is a claimed message.
type Delivery struct {
	Lease     Lease
	ID        string
	Interface string
	Queue     string
	// Attempt counts from 1.
	Attempt int
	// Payload is the latest version, and Step the step that saved it: "accept", "edit" or a recorded one.
	Payload    []byte
	Step       string
	Attributes map[string]string
}

// Claim leases the oldest deliverable messages: at most one of a queue, and none that another
// consumer has. Commit before you work on them, or a crash goes uncounted. A lease that runs out
// counts as a crash, and the second crash blacklists the message. A message in error is deliverable
// again once its interface's retry is due.
func Claim(ctx context.Context, tx pgx.Tx, wanted Wanted) ([]Delivery, error) {
	if wanted.Limit < 1 || wanted.For <= 0 {
		return nil, fmt.Errorf("%w claim: give a Limit and a For above 0", ErrInvalid)
	}
	var keys []int64
	err := tx.QueryRow(ctx, `SELECT ebb_messages.claim($1, $2, $3)`, wanted.Interface, wanted.Limit, max(wanted.For, time.Microsecond)).Scan(&keys)
	if err != nil || len(keys) == 0 {
		return nil, explain(err)
	}
	// Before version 4 of the schema, SQL callers could store any JSON as attributes.
	rows, _ := tx.Query(ctx, `
		SELECT m.key, m.id, m.interface, coalesce(m.queue, ''), m.attempt, v.payload, v.step, CASE WHEN jsonb_typeof(m.attributes) = 'object'
			THEN (SELECT jsonb_object_agg(a.key, coalesce(a.value, '')) FROM jsonb_each_text(m.attributes) a) END
		FROM ebb_messages.message m JOIN ebb_messages.version v ON v.message_key = m.key AND v.number = m.version
		WHERE m.key = ANY($1) ORDER BY m.key`, keys)
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (d Delivery, err error) {
		err = row.Scan(&d.Lease.key, &d.ID, &d.Interface, &d.Queue, &d.Attempt, &d.Payload, &d.Step, &d.Attributes)
		d.Lease.id, d.Lease.attempt = d.ID, d.Attempt
		return d, err
	})
}

// Renew makes a claim's lease last for this long from now.
func Renew(ctx context.Context, tx pgx.Tx, lease Lease, length time.Duration) error {
	if length <= 0 {
		return fmt.Errorf("%w length of lease: give one above 0", ErrInvalid)
	}
	tag, err := tx.Exec(ctx, `
		UPDATE ebb_messages.message SET lease_until = ebb_messages.clock() + $3::interval
		WHERE key = (SELECT coalesce(nullif($1::bigint, 0), ebb_messages.key_of($4))) AND attempt = $2 AND state = 'delivering'
			AND ($1 <> 0 OR $2 <> 0)`, lease.key, lease.attempt, length, lease.id)
	if err == nil && tag.RowsAffected() == 0 {
		return fmt.Errorf("message %q: %w", lease.id, ErrLeaseLost)
	}
	return explain(err)
}
