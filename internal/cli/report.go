package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/spf13/cobra"

	"github.com/ebb/ebb/internal/cli/app"
	"github.com/ebb/ebb/internal/cli/console"
	"github.com/ebb/ebb/internal/fleet"
	"github.com/ebb/ebb/internal/ops/status"
	"github.com/ebb/ebb/internal/policy"
)

// reportTimeout is for the one database of a report, which keeps no other waiting.
const reportTimeout = 10 * time.Minute

func (a commands) reportCommand() *cobra.Command {
	var file string
	var limit int
	var many fleetFlags
	cmd := app.Command("report --html FILE", "Write one page with charts of size, backlog and removed rows over the runs", func(ctx context.Context) error {
		switch {
		case file == "" && !a.JSON:
			return app.BadCallf("say where the report goes: --html FILE, or --json for its figures")
		case limit < 1:
			return app.BadCallf("--runs must be at least 1")
		case many.given():
			return a.reportFleet(ctx, many, file, limit)
		}
		return a.reportOne(ctx, many, file, limit)
	})
	cmd.Flags().StringVar(&file, "html", "", "the file to write")
	cmd.Flags().IntVar(&limit, "runs", 60, "how many of each rule's runs to chart")
	many.addTo(cmd, countingTimeoutUsage)
	return cmd
}

func (a commands) reportOne(ctx context.Context, flags fleetFlags, file string, limit int) error {
	q, err := a.statusQuestion(ctx)
	if err != nil {
		return err
	}
	history, err := status.ReadHistory(ctx, a.Pool, q, limit)
	if err != nil {
		return err
	}
	if file != "" {
		flags.timeout = reportTimeout
		one, err := a.openFleet(flags)
		if err != nil {
			return err
		}
		readings := one.Read(ctx, func(context.Context, *pgxpool.Pool, *fleet.Database, *policy.Policy) (status.Status, error) {
			return history.Now, nil
		})
		if err := savePage(ctx, file, readings, console.ReportOptions{Runs: limit, NextRunsInDoubt: history.NextRunsInDoubt}); err != nil {
			return err
		}
	}
	return app.Show(a.App, history, func(w io.Writer) { fmt.Fprintln(w, "wrote", file) })
}

func (a commands) reportFleet(ctx context.Context, flags fleetFlags, file string, limit int) error {
	databases, err := a.openFleet(flags)
	if err != nil {
		return err
	}
	readings := databases.Read(ctx, fleet.Count(nil))
	if file != "" {
		err = savePage(ctx, file, readings, console.ReportOptions{Fleet: true, Runs: limit})
	}
	var figures console.FleetHistory
	if a.JSON {
		figures = console.HistoryOf(ctx, readings, limit)
	}
	if err := cmp.Or(ctx.Err(), err); err != nil {
		return err
	}
	return app.Show(a.App, figures, func(w io.Writer) { fmt.Fprintln(w, "wrote", file) })
}

func savePage(ctx context.Context, file string, readings []fleet.Reading, options console.ReportOptions) error {
	page, err := console.Report(ctx, readings, options)
	if err := cmp.Or(ctx.Err(), err); err != nil {
		return err
	}
	return os.WriteFile(file, page, 0o644)
}
