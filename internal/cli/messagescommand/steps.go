package messagescommand

import (
	"context"
	"fmt"
	"io"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/spf13/cobra"

	"github.com/ebb/ebb/internal/cli/app"
	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/stores/messages"
)

type messageStep func(ctx context.Context, tx pgx.Tx, id string) error

// stepByHand takes a step for each message in turn, and for all of them or none. done names the result.
func (a commands) stepByHand(ctx context.Context, pool *pgxpool.Pool, ids []string, done string, step messageStep) error {
	err := postgres.RetryOnLockTimeout(ctx, func() error {
		return postgres.Write(ctx, pool, postgres.NoTimeout, func(tx pgx.Tx) error {
			for _, id := range ids {
				if err := step(ctx, tx, id); err != nil {
					return err
				}
			}
			return nil
		})
	})
	if err != nil && len(ids) > 1 {
		return fmt.Errorf("%w (no message was %s)", err, done)
	}
	if err != nil {
		return err
	}
	return app.Show(a.App, map[string]int{done: len(ids)}, func(w io.Writer) { fmt.Fprintf(w, "%s %d\n", done, len(ids)) })
}

func (a commands) stepCommand(use, short, done string, step messageStep) *cobra.Command {
	return a.onMessages(use+" ID...", short, cobra.MinimumNArgs(1), func(ctx context.Context, pool *pgxpool.Pool, ids []string) error {
		return a.stepByHand(ctx, pool, ids, done, step)
	})
}

// leasedStepCommand is stepCommand for a step that a consumer may take under its lease.
func (a commands) leasedStepCommand(use, short, done string, step func(context.Context, pgx.Tx, messages.Lease) error) *cobra.Command {
	var attempt uint32
	cmd := a.stepCommand(use, short, done, func(ctx context.Context, tx pgx.Tx, id string) error {
		if attempt == 0 {
			return step(ctx, tx, messages.ByHand(id))
		}
		return step(ctx, tx, messages.OfAttempt(id, int(attempt)))
	})
	cmd.Flags().Uint32Var(&attempt, "attempt", 0, "act under the lease that ebb messages claim gave with this attempt")
	return cmd
}

func (a commands) completeCommand() *cobra.Command {
	return a.leasedStepCommand("complete", "Mark messages as delivered", "completed", messages.Complete)
}

func (a commands) failCommand() *cobra.Command {
	var failure messages.Failure
	cmd := a.leasedStepCommand("fail", "Put messages into error", "failed", func(ctx context.Context, tx pgx.Tx, lease messages.Lease) error {
		return messages.Fail(ctx, tx, lease, failure)
	})
	cmd.Flags().StringVar(&failure.Reason, "reason", "by "+app.Caller(), "the error's text")
	cmd.Flags().BoolVar(&failure.NotRestartable, "not-restartable", false, "allow no restart, only a cancellation")
	return cmd
}

func (a commands) acknowledgeCommand() *cobra.Command {
	var negative bool
	cmd := a.stepCommand("acknowledge", "Record an adapter's answer", "recorded", func(ctx context.Context, tx pgx.Tx, id string) error {
		return messages.Acknowledge(ctx, tx, id, !negative)
	})
	cmd.Flags().BoolVar(&negative, "negative", false, "the adapter rejected the messages")
	return cmd
}

func (a commands) editCommand() *cobra.Command {
	return a.onMessages("edit ID [FILE]", "Save a new payload from a file or standard input, and have the message archived", cobra.RangeArgs(1, 2),
		func(ctx context.Context, pool *pgxpool.Pool, args []string) error {
			input, err := a.openInput(args[1:])
			if err != nil {
				return err
			}
			defer input.Close()
			payload, err := io.ReadAll(io.LimitReader(input, messages.MaxPayloadBytes+1))
			if err != nil {
				return err
			}
			if len(payload) == 0 {
				return app.BadCallf("the new payload is empty: name a file, or pipe it in")
			}
			return a.stepByHand(ctx, pool, args[:1], "edited", func(ctx context.Context, tx pgx.Tx, id string) error {
				return messages.Edit(ctx, tx, id, payload)
			})
		})
}
