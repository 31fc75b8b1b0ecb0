package messagescommand

import (
	"context"
	"io"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/spf13/cobra"

	"github.com/ebb/ebb/internal/cli/app"
	"github.com/ebb/ebb/internal/human"
	"github.com/ebb/ebb/internal/stores/messages/admin"
)

func (a commands) interfaceCommand() *cobra.Command {
	var archive bool
	add := a.onMessages("add NAME", "Register an interface; messages that are stored already keep their stamps", cobra.ExactArgs(1),
		func(ctx context.Context, pool *pgxpool.Pool, args []string) error {
			if err := admin.Register(ctx, pool, args[0], archive); err != nil {
				return err
			}
			return a.listInterfaces(ctx, pool, nil)
		})
	add.Flags().BoolVar(&archive, "archive", false, "stamp its messages ARCH from now on")
	remove := a.onMessages("remove NAME", "Take an interface off the register", cobra.ExactArgs(1),
		func(ctx context.Context, pool *pgxpool.Pool, args []string) error {
			if err := admin.Unregister(ctx, pool, args[0]); err != nil {
				return err
			}
			return a.listInterfaces(ctx, pool, nil)
		})
	return app.Group("interface", "Say which interfaces' messages are archived or retried",
		add, a.retryCommand(), remove, a.onMessages("list", "Show the register", cobra.NoArgs, a.listInterfaces))
}

func (a commands) listInterfaces(ctx context.Context, pool *pgxpool.Pool, _ []string) error {
	all, err := admin.Interfaces(ctx, pool)
	if err != nil {
		return err
	}
	return app.Show(a.App, admin.InterfaceList{Interfaces: all}, func(w io.Writer) { printInterfaces(w, all) })
}

func (a commands) retryCommand() *cobra.Command {
	var times uint16
	after, atMost := app.PeriodFlag{Length: new(time.Minute)}, app.PeriodFlag{Length: new(time.Hour)}
	cmd := a.onMessages("retry NAME", "Have an interface's failed messages offered again, after a wait that doubles each time", cobra.ExactArgs(1),
		func(ctx context.Context, pool *pgxpool.Pool, args []string) error {
			if *after.Length <= 0 || *atMost.Length < *after.Length {
				return app.BadCallf("--after must be above 0, and no longer than --at-most, which is %s: change one of them", human.Span(*atMost.Length))
			}
			if err := admin.SetRetries(ctx, pool, args[0], int(times), *after.Length, *atMost.Length); err != nil {
				return err
			}
			return a.listInterfaces(ctx, pool, nil)
		})
	cmd.Flags().Uint16Var(&times, "times", 3, "how often a message is retried; 0 turns retries off")
	cmd.Flags().Var(&after, "after", "the wait before the first retry")
	cmd.Flags().Var(&atMost, "at-most", "the longest wait")
	return cmd
}
