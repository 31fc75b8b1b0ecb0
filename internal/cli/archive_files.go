package cli

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ebb/ebb/internal/archive/views"
	"github.com/ebb/ebb/internal/cli/app"
	"github.com/ebb/ebb/internal/cli/report"
	"github.com/ebb/ebb/internal/human"
	"github.com/ebb/ebb/internal/ops/archives"
)

func (a commands) archiveRewriteCommand() *cobra.Command {
	var dryRun bool
	cmd := app.Command("rewrite", "Bring the files of earlier releases up to date", func(ctx context.Context) error { return a.rewriteArchive(ctx, dryRun) })
	cmd.Long = "Bring the files of earlier releases up to date, so that Spark can filter them.\n\n" +
		"Each outdated segment is copied, and goes only after its copy has been read back and compared. It is safe to stop and run again."
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "count the outdated segments, and change nothing")
	return cmd
}

func (a commands) rewriteArchive(ctx context.Context, dryRun bool) error {
	keeper, p, err := a.keepArchive(ctx)
	if err != nil {
		return err
	}
	if _, err := a.OpenLedger(ctx); err != nil {
		return err
	}
	done, err := archives.Rewrite(ctx, a.jobUnder(p), keeper, dryRun)
	if err != nil {
		return err
	}
	return app.ShowOutcome(a.App, done, done.Status, func(w io.Writer) {
		printStop(w, done.Reason)
		report.Faults(w, done.Faults)
		verb := "rewritten"
		if dryRun {
			verb = "to rewrite"
		}
		fmt.Fprintf(w, "segments %s: %d (%s), up to date already: %d\n", verb, done.Segments, human.Counted(done.Rows, "row"), done.Current)
		if done.Unsettled > 0 {
			fmt.Fprintf(w, "segments left alone, because they may hold rows that stayed in the database: %d\n", done.Unsettled)
		}
	})
}

func (a commands) archiveSQLCommand() *cobra.Command {
	var rules []string
	var pyspark bool
	cmd := app.Command("sql", "Print DuckDB views of exactly the archived rows", func(ctx context.Context) error {
		if pyspark {
			return a.printViews(ctx, rules, views.PySpark)
		}
		return a.printViews(ctx, rules, views.DuckDB)
	})
	cmd.Long = "Print DuckDB views of exactly the archived rows, one for each table.\n\n" +
		"The views name the files as they are now, so print them again after a run."
	cmd.Flags().StringArrayVar(&rules, "rule", nil, "only this rule's segments; may be repeated")
	cmd.Flags().BoolVar(&pyspark, "pyspark", false, "print a PySpark program that creates the views")
	return cmd
}

func (a commands) printViews(ctx context.Context, rules []string, write func([]*views.View) (string, error)) error {
	reader, _, err := a.readArchive(ctx)
	if err != nil {
		return err
	}
	found, unsure, err := views.Of(ctx, reader, rules)
	if err != nil {
		return err
	}
	text, err := write(found)
	if err != nil {
		return err
	}
	if len(found) == 0 {
		a.Say("there are no archived rows, and so no views")
	}
	if len(unsure) > 0 {
		a.Say("these segments may hold rows that are still in the database, until ebb archive reindex settles them: " + strings.Join(unsure, ", "))
	}
	return app.Show(a.App, archives.Views{Script: text}, func(w io.Writer) { fmt.Fprint(w, text) })
}
