// Package messagescommand is ebb messages, with its views and its demo.
package messagescommand

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/spf13/cobra"

	"github.com/ebb/ebb/dbschema"
	"github.com/ebb/ebb/internal/cli/app"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/stores/messages/admin"
	"github.com/ebb/ebb/job"
	"github.com/ebb/ebb/stores/messages"
)

type commands struct{ *app.App }

// New returns ebb messages and its subcommands.
func New(shared *app.App) *cobra.Command {
	a := commands{shared}
	return app.Group("messages", "Look after the message store",
		a.interfaceCommand(), a.sendCommand(), a.claimCommand(),
		a.completeCommand(), a.failCommand(), a.restartCommand(), a.editCommand(), a.acknowledgeCommand(),
		a.cancelMessagesCommand(), a.finalizeCommand(), a.refreshAdaptersCommand(),
		a.messagesStatusCommand(), a.listMessagesCommand(), a.messageStatsCommand(), a.showMessageCommand())
}

// onMessages makes a command that works on a migrated message store.
func (a commands) onMessages(use, short string, args cobra.PositionalArgs, run func(context.Context, *pgxpool.Pool, []string) error) *cobra.Command {
	return &cobra.Command{Use: use, Short: short, Args: args, RunE: func(cmd *cobra.Command, args []string) error {
		pool, err := a.StoreDatabase(cmd.Context(), dbschema.Messages)
		if err != nil {
			return err
		}
		err = run(cmd.Context(), pool, args)
		if _, ok := errors.AsType[admin.BadRecord](err); ok || errors.Is(err, messages.ErrInvalid) {
			return app.BadCall(err)
		}
		return err
	}}
}

// policyIfAny returns nil where there is no policy file, since the store works without one.
func (a commands) policyIfAny() (*policy.Policy, error) {
	if _, err := os.Stat(a.Settings.Policy); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return a.LoadPolicy()
}

// openInput opens the named file, or standard input for none or "-".
func (a commands) openInput(names []string) (io.ReadCloser, error) {
	if len(names) == 0 || names[0] == "-" {
		return io.NopCloser(a.Stdin), nil
	}
	file, err := os.Open(names[0])
	if err != nil {
		return nil, app.BadCall(err)
	}
	return file, nil
}

// filterFlags narrow a choice of messages.
type filterFlags struct {
	cmd           *cobra.Command
	interfaceName string
	from, to      app.MomentFlag
}

func (f *filterFlags) addFlags(cmd *cobra.Command, what string) {
	f.cmd = cmd
	cmd.Flags().StringVar(&f.interfaceName, "interface", "", "only this interface")
	cmd.Flags().Var(&f.from, "from", "only "+what+" at this time or later")
	cmd.Flags().Var(&f.to, "to", "only "+what+" before this time")
}

// checkInterfaceFlag keeps an unset shell variable from choosing all interfaces.
func checkInterfaceFlag(cmd *cobra.Command, name string) error {
	if cmd.Flags().Changed("interface") && name == "" {
		return app.BadCallf("--interface is empty: name one, or leave it out for all")
	}
	return nil
}

func (f *filterFlags) filter() (job.MessageFilter, error) {
	if err := checkInterfaceFlag(f.cmd, f.interfaceName); err != nil {
		return job.MessageFilter{}, err
	}
	if !f.to.IsZero() && !f.from.Before(f.to.Time) {
		return job.MessageFilter{}, app.BadCallf("--to is not after --from: swap them")
	}
	return job.MessageFilter{Interface: f.interfaceName, From: f.from.Time, To: f.to.Time}, nil
}

func (a commands) sendCommand() *cobra.Command {
	cmd := a.onMessages("send [FILE]", "Accept messages from JSON Lines or a JSON array", cobra.MaximumNArgs(1), func(ctx context.Context, pool *pgxpool.Pool, args []string) error {
		input, err := a.openInput(args)
		if err != nil {
			return err
		}
		defer input.Close()
		sent, err := admin.Send(ctx, pool, input)
		if err != nil {
			return err
		}
		if sent.WithoutPayload > 0 {
			a.Say(fmt.Sprintf(`warning: %s has no payload (%d in all), so it counts as empty: write "payload": "" if you mean that`,
				sent.FirstWithoutPayload, sent.WithoutPayload))
		}
		return app.Show(a.App, sent, func(w io.Writer) { fmt.Fprintf(w, "accepted %d, duplicates %d\n", sent.Accepted, sent.Duplicates) })
	})
	cmd.Long = fmt.Sprintf(`Accept messages from a file or standard input, one on each line or all in a JSON array.
If one is bad, none is accepted.

  {"id": "4711", "interface": "orders", "qos": "EOIO", "queue": "customer-7", "payload": "<order/>"}

qos is BE, EO or EOIO, and only EOIO has a queue. A payload is a string or any other JSON value, of
up to %d MiB. Optional: transport_id (a string), attributes (an object of strings), await_ack (true).`, messages.MaxPayloadBytes>>20)
	return cmd
}
