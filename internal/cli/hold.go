package cli

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/ebb/ebb/internal/cli/app"
	"github.com/ebb/ebb/internal/cli/report"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/human"
	"github.com/ebb/ebb/internal/ops/holds"
)

func (a commands) holdCommand() *cobra.Command {
	return app.Group("hold", "Protect rows from every rule", a.holdAddCommand(), a.holdListCommand(), &cobra.Command{
		Use:   "release NAME",
		Short: "Release a hold, so that the rules apply to its rows again",
		Args:  cobra.ExactArgs(1),
		RunE:  func(cmd *cobra.Command, args []string) error { return a.releaseHold(cmd.Context(), args[0]) },
	})
}

func (a commands) holdAddCommand() *cobra.Command {
	var hold ledger.Hold
	var until app.MomentFlag
	cmd := &cobra.Command{
		Use:   "add NAME --table TABLE --where SQL",
		Short: "Place a hold: once this returns, no matching row goes",
		Long: "Place a hold. Once this returns, no matching row goes, even in a run under way, and a held child keeps its unit.\n" +
			"No segment that has a matching row expires from the archive either.",
		Example: `  ebb hold add case-17 --table shop.orders --where "customer_id = 42" --reason "dispute"`,
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			hold.Name = args[0]
			if !until.IsZero() {
				hold.Until = &until.Time
			}
			return a.addHold(cmd.Context(), hold)
		},
	}
	cmd.Flags().StringVar(&hold.Table, "table", "", "the table, as in SQL")
	cmd.Flags().StringVar(&hold.Where, "where", "", "a condition on its rows; true holds all")
	cmd.Flags().StringVar(&hold.Reason, "reason", "", "why, for the ledger")
	cmd.Flags().Var(&until, "until", "the moment at which the hold lapses by itself")
	_, _ = cmd.MarkFlagRequired("table"), cmd.MarkFlagRequired("where") // the flags exist
	return cmd
}

func (a commands) holdListCommand() *cobra.Command {
	var all bool
	cmd := app.Command("list", "List the holds that have not been released", func(ctx context.Context) error { return a.listHolds(ctx, all) })
	cmd.Flags().BoolVar(&all, "all", false, "the released ones too")
	return cmd
}

func (a commands) addHold(ctx context.Context, hold ledger.Hold) error {
	pool, err := a.Database(ctx)
	if err != nil {
		return err
	}
	hold.PlacedBy = app.Caller()
	checked, err := holds.Check(ctx, pool, hold)
	if err != nil {
		return err
	}
	book, err := a.OpenLedger(ctx)
	if err != nil {
		return err
	}
	p, _ := a.LoadPolicy() // a hold needs no policy
	placed, err := checked.Add(ctx, pool, p, a.sayPrintable)
	if err != nil {
		return err
	}
	a.writeReceipts(ctx, book, p)
	news := fmt.Sprintf("hold %s is in force on %s", hold.Name, checked.Target)
	if checked.Matches != nil {
		news += "; rows that match now: " + human.Count(*checked.Matches)
	}
	moved, err := checked.CountMoved(ctx, pool)
	if err != nil {
		a.sayPrintable("the hold is placed, but the rows that rules have moved were not counted: " + err.Error())
	}
	for _, target := range moved {
		news += fmt.Sprintf("; it also covers the rows moved to %s", target.Table)
		if target.Matches != nil {
			news += ", where it matches " + human.Count(*target.Matches)
		}
	}
	return app.Show(a.App, placed, func(w io.Writer) { fmt.Fprintln(w, report.Printable(news)) })
}

func (a commands) sayPrintable(line string) { a.Say(report.Printable(line)) }

func (a commands) releaseHold(ctx context.Context, name string) error {
	book, err := a.OpenLedger(ctx)
	if err != nil {
		return err
	}
	p, _ := a.LoadPolicy() // a hold needs no policy
	released, err := holds.Release(ctx, book, p, name, app.Caller(), a.sayPrintable)
	if err != nil {
		return err
	}
	a.writeReceipts(ctx, book, p)
	news := " is released"
	if released.OnlyInArchive {
		news = ", which only the archive still had, is released"
	} else if released.Already {
		news = " was released already"
	}
	return app.Show(a.App, released, func(w io.Writer) { fmt.Fprintln(w, report.Printable("hold "+name+news)) })
}

func (a commands) listHolds(ctx context.Context, all bool) error {
	pool, err := a.Database(ctx)
	if err != nil {
		return err
	}
	p, _ := a.LoadPolicy() // a hold needs no policy
	listed, err := holds.List(ctx, pool, p, all, a.sayPrintable)
	if err != nil {
		return err
	}
	return app.Show(a.App, listed, func(w io.Writer) { report.Holds(w, listed.Holds) })
}
