package messagescommand

import (
	"context"
	"io"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/spf13/cobra"

	"github.com/ebb/ebb/internal/cli/app"
	"github.com/ebb/ebb/internal/stores/messages/admin"
	"github.com/ebb/ebb/stores/messages"
)

func (a commands) claimCommand() *cobra.Command {
	var limit uint16
	var wanted messages.Wanted
	lease := app.PeriodFlag{Length: new(time.Minute)}
	var cmd *cobra.Command
	cmd = a.onMessages("claim", "Lease the oldest deliverable messages, as a consumer does", cobra.NoArgs,
		func(ctx context.Context, pool *pgxpool.Pool, _ []string) error {
			if err := checkInterfaceFlag(cmd, wanted.Interface); err != nil {
				return err
			}
			if limit == 0 || *lease.Length <= 0 {
				return app.BadCallf("--limit and --for must be above 0")
			}
			wanted.Limit, wanted.For = int(limit), *lease.Length
			claimed, err := admin.Claim(ctx, pool, wanted)
			if err != nil {
				return err
			}
			return app.Show(a.App, admin.Claims{Messages: claimed}, func(w io.Writer) { printClaimed(w, claimed) })
		})
	cmd.Long = cmd.Short + ". --json has their payloads and attributes.\n\n" +
		"End each with ebb messages complete ID --attempt N, or with fail. A lease that runs out counts as a crash."
	cmd.Flags().StringVar(&wanted.Interface, "interface", "", "only this interface")
	cmd.Flags().Uint16Var(&limit, "limit", 1, "claim at most this many")
	cmd.Flags().Var(&lease, "for", "how long the lease lasts")
	return cmd
}
