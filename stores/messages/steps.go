package messages

import (
	"cmp"
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
)

// Record notes that a named step is done, and saves its payload as a new version unless that is
// nil. A later attempt starts from the latest version.
func Record(ctx context.Context, tx pgx.Tx, lease Lease, step string, payload []byte) error {
	if err := cmp.Or(checkName("step", step), checkPayload(payload)); err != nil {
		return err
	}
	return advance(ctx, tx, lease, "record", step, payload)
}

// Complete marks a message as delivered. Call it in the transaction that holds the message's
// effects, and roll that back if it fails.
func Complete(ctx context.Context, tx pgx.Tx, lease Lease) error {
	return advance(ctx, tx, lease, "complete", "", nil)
}

// Failure says why a message could not be delivered.
type Failure struct {
	// Reason is cut to 8 KiB.
	Reason string
	// NotRestartable means that another try would not help, so the message can only be cancelled.
	NotRestartable bool
}

// Fail ends a BE message. Any other stays in error, and blocks its queue, until it is retried, restarted or cancelled.
func Fail(ctx context.Context, tx pgx.Tx, lease Lease, failure Failure) error {
	if failure.NotRestartable {
		return advance(ctx, tx, lease, "abort", failure.Reason, nil)
	}
	return advance(ctx, tx, lease, "fail", failure.Reason, nil)
}

// Restart offers a message that is in error or blacklisted to consumers again.
func Restart(ctx context.Context, tx pgx.Tx, id string) error {
	return advance(ctx, tx, ByHand(id), "restart", "", nil)
}

// Edit saves a new payload for an asynchronous message that is neither final nor being delivered.
// The message will be archived, with every version.
func Edit(ctx context.Context, tx pgx.Tx, id string, payload []byte) error {
	if err := checkPayload(payload); err != nil {
		return err
	}
	if payload == nil {
		payload = []byte{}
	}
	return advance(ctx, tx, ByHand(id), "edit", "", payload)
}

// Cancel ends a message without delivering it. The message will be archived.
func Cancel(ctx context.Context, tx pgx.Tx, id, reason string) error {
	return advance(ctx, tx, ByHand(id), "cancel", reason, nil)
}

// Audit adds an entry to a message's audit trail. If there is no such message, the entry is kept as an orphan.
func Audit(ctx context.Context, tx pgx.Tx, id, entry string) error {
	if err := checkName("id", id); err != nil {
		return err
	}
	_, err := tx.Exec(ctx, `
		INSERT INTO ebb_messages.audit (message_key, written_at, message_id, entry) VALUES (
			coalesce((SELECT key FROM ebb_messages.message WHERE key = (SELECT ebb_messages.key_of($1)) FOR KEY SHARE), 0),
			ebb_messages.clock(), $1, $2)`, id, asText(entry))
	return explain(err)
}

// advance takes a step of the state machine, which is the SQL function next_state.
func advance(ctx context.Context, tx pgx.Tx, lease Lease, step, detail string, payload []byte) error {
	var key *int64
	var attempt *int
	if lease.key != 0 {
		key = &lease.key
	} else if err := checkName("id", lease.id); err != nil {
		return err
	}
	if lease.key != 0 || lease.attempt != 0 {
		attempt = &lease.attempt
	}
	var refusal, state string
	err := tx.QueryRow(ctx, `
		SELECT coalesce(refusal, ''), coalesce(found_state::text, '') FROM ebb_messages.advance(coalesce($1, ebb_messages.key_of($2)), $3, $4, $5, $6)`,
		key, lease.id, step, attempt, asText(detail), payload).Scan(&refusal, &state)
	switch {
	case err != nil || refusal == "":
		return explain(err)
	case refusal == "lease lost":
		err = ErrLeaseLost
	case refusal == "not found":
		err = fmt.Errorf("%w: check the ID with ebb messages show", ErrNotFound)
	case refusal == "leased":
		err = fmt.Errorf("%w: try again when its lease has run out", ErrLeased)
	default:
		err = fmt.Errorf("%w %s: %s", ErrWrongState, state, cmp.Or(remedies[state], "it is final"))
	}
	return fmt.Errorf("cannot %s message %q: %w", step, lease.id, err)
}

var remedies = map[string]string{
	"holding":         "an earlier message of its queue must end first",
	"waiting":         "it waits for a consumer",
	"delivering":      "complete, fail or cancel it",
	"error":           "restart or cancel it",
	"not_restartable": "cancel it",
	"blacklisted":     "restart or cancel it",
}
