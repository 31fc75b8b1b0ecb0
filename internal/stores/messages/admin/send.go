package admin

import (
	"cmp"
	"context"
	"io"
	"os"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/stores/messages"
)

// One round trip takes this many messages, or about this many bytes.
const (
	chunkMessages = 500
	chunkBytes    = 4 << 20
)

// Sent counts the messages of one input.
type Sent struct {
	Accepted   int64 `json:"accepted"`
	Duplicates int64 `json:"duplicates"`
	// WithoutPayload counts those that had none, which is often a slip.
	WithoutPayload      int64 `json:"-"`
	FirstWithoutPayload Place `json:"-"`
}

// Send accepts JSON Lines or a JSON array in one transaction. It checks all of them first, in a temporary file, so
// that neither a slow sender nor a bad line holds up the queues.
func Send(ctx context.Context, pool *pgxpool.Pool, input io.Reader) (sent Sent, err error) {
	spool, err := os.CreateTemp("", "ebb-send-")
	if err != nil {
		return sent, err
	}
	defer spool.Close()
	if err := os.Remove(spool.Name()); err != nil {
		return sent, err
	}
	if err := readRecords(io.TeeReader(input, spool), func(messages.Message, Place) error { return ctx.Err() }); err != nil {
		return sent, err
	}
	// Two inputs with the same IDs or queues in another order can deadlock. The loser goes again, alone.
	lock := "pg_advisory_xact_lock_shared"
	err = postgres.RetryOnLockTimeout(ctx, func() error {
		defer func() { lock = "pg_advisory_xact_lock" }()
		return writeDurably(ctx, pool, func(tx pgx.Tx) error {
			if _, err := tx.Exec(ctx, `SELECT `+lock+`(hashtextextended('ebb_messages send', 0))`); err != nil {
				return err
			}
			if _, err := spool.Seek(0, io.SeekStart); err != nil {
				return err
			}
			sent, err = acceptRecords(ctx, tx, spool)
			return err
		})
	})
	return sent, err
}

func acceptRecords(ctx context.Context, tx pgx.Tx, input io.Reader) (sent Sent, err error) {
	var chunk []messages.Message
	var size int
	flush := func() error {
		receipts, err := messages.AcceptAll(ctx, tx, chunk)
		for _, receipt := range receipts {
			if receipt.Duplicate {
				sent.Duplicates++
			} else {
				sent.Accepted++
			}
		}
		chunk, size = chunk[:0], 0
		return err
	}
	err = readRecords(input, func(message messages.Message, at Place) error {
		if message.Payload == nil {
			sent.WithoutPayload++
			sent.FirstWithoutPayload = cmp.Or(sent.FirstWithoutPayload, at)
		}
		chunk, size = append(chunk, message), size+len(message.Payload)
		if len(chunk) < chunkMessages && size < chunkBytes {
			return nil
		}
		return flush()
	})
	if err == nil {
		err = flush()
	}
	return sent, err
}

// writeDurably runs a transaction whose commit is on disk when it returns, even with synchronous_commit off.
// Unlike postgres.Write it sets no lock timeout, because intake waits its turn in a queue.
func writeDurably(ctx context.Context, pool *pgxpool.Pool, work func(pgx.Tx) error) error {
	return pgx.BeginTxFunc(ctx, pool, pgx.TxOptions{BeginQuery: `BEGIN ISOLATION LEVEL READ COMMITTED;
		SELECT set_config('synchronous_commit', 'local', true) WHERE current_setting('synchronous_commit') = 'off'`}, work)
}
