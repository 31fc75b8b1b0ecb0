package cli

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/spf13/cobra"

	"github.com/ebb/ebb/internal/cli/report"
	"github.com/ebb/ebb/internal/stores/messages/messageadmin"
	"github.com/ebb/ebb/stores/messages"
)

func (a *app) messagesStatusCommand() *cobra.Command {
	return a.onMessages("status", "Count the messages, and say why they have not gone", cobra.NoArgs,
		func(ctx context.Context, pool *pgxpool.Pool, _ []string) error {
			p, err := a.policyIfAny()
			if err != nil {
				return err
			}
			status, err := messageadmin.ReadStatus(ctx, pool, p)
			if err != nil {
				return err
			}
			return show(a, status, func(w io.Writer) { report.MessageStatus(w, status) })
		})
}

func (a *app) listMessagesCommand() *cobra.Command {
	var flags filterFlags
	var state string
	var limit uint32
	states := strings.Join(messageadmin.OpenStates, ", ")
	cmd := a.onMessages("list", "List the oldest messages that are not final", cobra.NoArgs, func(ctx context.Context, pool *pgxpool.Pool, _ []string) error {
		filter, err := flags.filter()
		if err != nil {
			return err
		}
		chosen := messageadmin.OpenStates
		if slices.Contains(chosen, state) {
			chosen = []string{state}
		} else if state != "" {
			return badCallf("--state cannot be %q: use one of %s", state, states)
		}
		listing, err := messageadmin.List(ctx, pool, chosen, filter, int(limit))
		if err != nil {
			return err
		}
		return show(a, listing, func(w io.Writer) { report.MessageListing(w, listing) })
	})
	cmd.Flags().StringVar(&state, "state", "", "only one of "+states)
	cmd.Flags().Uint32Var(&limit, "limit", 50, "list this many")
	flags.addFlags(cmd, "messages accepted")
	return cmd
}

func (a *app) messageStatsCommand() *cobra.Command {
	var flags filterFlags
	var period string
	periods := strings.Join(messageadmin.StatsPeriods, ", ")
	cmd := a.onMessages("stats", "Show volume and latency by interface and period, from history", cobra.NoArgs,
		func(ctx context.Context, pool *pgxpool.Pool, _ []string) error {
			filter, err := flags.filter()
			if err != nil {
				return err
			}
			if !slices.Contains(messageadmin.StatsPeriods, period) {
				return badCallf("--by cannot be %q: use one of %s", period, periods)
			}
			volumes, err := messageadmin.Stats(ctx, pool, period, filter)
			if err != nil {
				return err
			}
			return show(a, struct {
				Periods []messageadmin.Volume `json:"periods"`
			}{volumes}, func(w io.Writer) { report.MessageStats(w, volumes) })
		})
	cmd.Flags().StringVar(&period, "by", "day", "one of "+periods+", in UTC")
	flags.addFlags(cmd, "steps that ended")
	return cmd
}

func (a *app) showMessageCommand() *cobra.Command {
	var raw bool
	cmd := a.onMessages("show ID", "Print one message, from the database or the archive", cobra.ExactArgs(1),
		func(ctx context.Context, pool *pgxpool.Pool, args []string) error {
			if raw && a.json {
				return badCallf("--raw and --json are two formats: choose one")
			}
			shown, err := a.findMessage(ctx, pool, args[0])
			if err != nil {
				return err
			}
			if raw {
				_, err := a.stdout.Write(shown.Bytes())
				return err
			}
			return show(a, shown, func(w io.Writer) { report.Message(w, shown) })
		})
	cmd.Flags().BoolVar(&raw, "raw", false, "print only the latest payload, byte for byte")
	return cmd
}

// findMessage looks in the database first, so that a message which is archived meanwhile is still found.
func (a *app) findMessage(ctx context.Context, pool *pgxpool.Pool, id string) (messageadmin.Shown, error) {
	shown, err := messageadmin.ShowStored(ctx, pool, id)
	if !errors.Is(err, messages.ErrNotFound) {
		return shown, err
	}
	p, err := a.policyIfAny()
	if err != nil {
		return shown, err
	}
	return messageadmin.ShowArchived(ctx, pool, p, id)
}
