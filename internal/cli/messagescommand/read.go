package messagescommand

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/spf13/cobra"

	"github.com/ebb/ebb/internal/cli/app"
	"github.com/ebb/ebb/internal/stores/messages/admin"
	"github.com/ebb/ebb/stores/messages"
)

func (a commands) messagesStatusCommand() *cobra.Command {
	return a.onMessages("status", "Count the messages, and say why they have not gone", cobra.NoArgs,
		func(ctx context.Context, pool *pgxpool.Pool, _ []string) error {
			p, err := a.policyIfAny()
			if err != nil {
				return err
			}
			status, err := admin.ReadStatus(ctx, pool, p)
			if err != nil {
				return err
			}
			return app.Show(a.App, status, func(w io.Writer) { printMessageStatus(w, status) })
		})
}

func (a commands) listMessagesCommand() *cobra.Command {
	var flags filterFlags
	var state string
	var all bool
	var attributes []string
	var limit uint32
	allStates := slices.Concat(admin.OpenStates, admin.FinalStates)
	states := strings.Join(allStates, ", ")
	cmd := a.onMessages("list", "List the oldest messages, by default those that are not final", cobra.NoArgs,
		func(ctx context.Context, pool *pgxpool.Pool, _ []string) (err error) {
			query := admin.Query{States: admin.OpenStates}
			if query.MessageFilter, err = flags.filter(); err != nil {
				return err
			}
			for _, attribute := range attributes {
				name, value, found := strings.Cut(attribute, "=")
				if !found {
					return app.BadCallf("--attribute cannot be %q: write NAME=VALUE", attribute)
				}
				query.Attributes = append(query.Attributes, admin.Attribute{Name: name, Value: value})
			}
			switch {
			case slices.Contains(allStates, state):
				query.States = []string{state}
			case state != "":
				return app.BadCallf("--state cannot be %q: use one of %s", state, states)
			case all, len(attributes) > 0:
				query.States = allStates
			}
			listing, err := admin.List(ctx, pool, query, int(limit))
			if err != nil {
				return err
			}
			return app.Show(a.App, listing, func(w io.Writer) { printMessageListing(w, listing) })
		})
	cmd.Flags().StringVar(&state, "state", "", "only one of "+states)
	cmd.Flags().BoolVar(&all, "all", false, "also the final messages")
	cmd.Flags().StringArrayVar(&attributes, "attribute", nil, "only messages with this `NAME=VALUE`, final ones too; may be repeated")
	cmd.Flags().Uint32Var(&limit, "limit", 50, "list this many")
	flags.addFlags(cmd, "messages accepted")
	return cmd
}

func (a commands) messageStatsCommand() *cobra.Command {
	var flags filterFlags
	var period string
	periods := strings.Join(admin.StatsPeriods, ", ")
	cmd := a.onMessages("stats", "Show volume and latency by interface and period, from history", cobra.NoArgs,
		func(ctx context.Context, pool *pgxpool.Pool, _ []string) error {
			filter, err := flags.filter()
			if err != nil {
				return err
			}
			if !slices.Contains(admin.StatsPeriods, period) {
				return app.BadCallf("--by cannot be %q: use one of %s", period, periods)
			}
			volumes, err := admin.Stats(ctx, pool, period, filter)
			if err != nil {
				return err
			}
			return app.Show(a.App, admin.Volumes{Periods: volumes}, func(w io.Writer) { printMessageStats(w, volumes) })
		})
	cmd.Flags().StringVar(&period, "by", "day", "one of "+periods+", in UTC")
	flags.addFlags(cmd, "steps that ended")
	return cmd
}

func (a commands) showMessageCommand() *cobra.Command {
	var raw bool
	cmd := a.onMessages("show ID", "Print one message, from the database or the archive", cobra.ExactArgs(1),
		func(ctx context.Context, pool *pgxpool.Pool, args []string) error {
			if raw && a.JSON {
				return app.BadCallf("--raw and --json are two formats: choose one")
			}
			shown, err := a.findMessage(ctx, pool, args[0])
			if err != nil {
				return err
			}
			if raw {
				_, err := a.Stdout.Write(shown.Bytes())
				return err
			}
			return app.Show(a.App, shown, func(w io.Writer) { printMessage(w, shown) })
		})
	cmd.Flags().BoolVar(&raw, "raw", false, "print only the latest payload, byte for byte")
	return cmd
}

// findMessage looks in the database first, so that a message which is archived meanwhile is still found.
func (a commands) findMessage(ctx context.Context, pool *pgxpool.Pool, id string) (admin.Shown, error) {
	shown, err := admin.ShowStored(ctx, pool, id)
	if !errors.Is(err, messages.ErrNotFound) {
		return shown, err
	}
	p, err := a.policyIfAny()
	if err != nil {
		return shown, err
	}
	return admin.ShowArchived(ctx, pool, p, id)
}
