package command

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

func (a commands) completeCommand() *cobra.Command {
	return a.stepCommand("complete", "Mark messages as delivered", "completed", func(ctx context.Context, tx pgx.Tx, id string) error {
		return messages.Complete(ctx, tx, messages.ByHand(id))
	})
}

func (a commands) failCommand() *cobra.Command {
	var failure messages.Failure
	cmd := a.stepCommand("fail", "Put messages into error", "failed", func(ctx context.Context, tx pgx.Tx, id string) error {
		return messages.Fail(ctx, tx, messages.ByHand(id), failure)
	})
	cmd.Flags().StringVar(&failure.Reason, "reason", "by "+app.Caller(), "the error's text")
	cmd.Flags().BoolVar(&failure.NotRestartable, "not-restartable", false, "allow no restart, only a cancellation")
	return cmd
}

func (a commands) restartCommand() *cobra.Command {
	return a.stepCommand("restart", "Offer messages that are in error or blacklisted to consumers again", "restarted", messages.Restart)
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
