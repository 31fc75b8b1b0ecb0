package cli

import (
	"context"
	"errors"
	"io"

	"github.com/spf13/cobra"
	"go.opentelemetry.io/otel"

	"github.com/ebb/ebb/internal/cli/app"
	"github.com/ebb/ebb/internal/cli/report"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/ops/notify"
	"github.com/ebb/ebb/internal/ops/runs"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/job"
)

func (a commands) runCommand() *cobra.Command {
	var chosen selection
	var withWorker, keepGoing, approve bool
	var window string
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Delete or archive the due rows, and follow the run",
		Long: "Delete or archive the due rows, and follow the run.\n\n" +
			"Ctrl-C cancels a run that this command's own worker serves, and leaves one on a cluster's workers running.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, span := otel.Tracer("ebb").Start(cmd.Context(), "ebb run")
			defer span.End()
			if _, err := policy.ParseWindow(window); err != nil && cmd.Flags().Changed("window") {
				return app.BadCallf("--window: %v", err)
			}
			request, err := a.RequestRun(ctx, chosen.rules, chosen.asOf.Time, keepGoing)
			if err == nil && approve {
				err = a.approveRun(ctx, chosen)
			}
			var c app.Cluster
			if err == nil {
				c, err = a.Temporal(ctx)
			}
			if err != nil {
				a.recordFailedStart(ctx, request, err)
				return err
			}
			request.Window = window
			result, err := a.Housekeep(ctx, c, request, withWorker || c.Local != nil)
			if err != nil {
				return err
			}
			return app.ShowOutcome(a.App, result, result.Status, func(w io.Writer) { report.Run(w, result) })
		},
	}
	chosen.addFlags(cmd)
	cmd.Flags().BoolVar(&withWorker, "with-worker", false, "serve the run in this process, also on a configured cluster")
	cmd.Flags().BoolVar(&keepGoing, "keep-going", false, "fail a rule that no longer fits the database, and run the others")
	cmd.Flags().BoolVar(&approve, "approve", false, "first approve each of the run's rules that the brake would hold")
	cmd.Flags().StringVar(&window, "window", "", "stop cleanly after this long, such as 4h; the next run carries on")
	return cmd
}

// recordFailedStart tells the webhooks of a run that never reached Temporal, and shows it in the ledger if one takes writes.
// The user hears the cause in any case, so a failure here adds no second message.
func (a commands) recordFailedStart(ctx context.Context, request job.Request, cause error) {
	_, refused := errors.AsType[*policy.Error](cause)
	if ctx.Err() != nil {
		return
	}
	var book *ledger.Ledger
	if a.Pool != nil || refused {
		// A run that was refused must not upgrade the ledger, and so lock the running workers out.
		if pool, err := a.Database(ctx); err == nil {
			book, _ = ledger.Existing(ctx, pool)
		}
	}
	if p, _ := a.LoadPolicy(); p != nil {
		notify.TellOfFailedStart(ctx, book, p, a.facts(notify.Notice{Failure: cause.Error(), StartedBy: app.Caller()}), a.Say)
	}
	if book != nil {
		_ = runs.RecordFailedStart(ctx, book, a.Settings.TaskQueue, request, cause)
	}
}
