package cli

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/ebb/ebb/internal/archive/erase"
	"github.com/ebb/ebb/internal/cli/app"
	"github.com/ebb/ebb/internal/cli/report"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/ops/erasures"
	"github.com/ebb/ebb/internal/policy"
)

func (a commands) erasuresCommand() *cobra.Command {
	var subject string
	cmd := app.Command("erasures", "List the requests to erase people, and what each waits for", a.listErasures)
	cmd.Example = "  ebb erasures\n  ebb erasures --find customer 42"
	cmd.Flags().StringVar(&subject, "find", "", "say whether and when one person was erased: give a subject, and then the ID")
	noArgs, list := cmd.Args, cmd.RunE
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		switch {
		case !cmd.Flags().Changed("find"):
			return noArgs(cmd, args)
		case len(args) != 1:
			return app.BadCallf("--find takes a subject and one ID, as in ebb erasures --find customer 42")
		}
		return nil
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return list(cmd, args)
		}
		return a.findErasures(cmd.Context(), subject, args[0])
	}
	cmd.AddCommand(a.erasuresCancelCommand(), a.erasuresReviewCommand(), a.erasuresConfirmCommand(), a.erasuresDismissCommand())
	return cmd
}

func (a commands) findErasures(ctx context.Context, subject, id string) error {
	p, err := a.LoadPolicy()
	if err != nil {
		return err
	}
	book, err := a.LedgerIfAny(ctx)
	if err != nil {
		return err
	}
	findings, err := erasures.Find(ctx, a.Pool, book, p, subject, id)
	if err != nil {
		return err
	}
	return app.Show(a.App, findings, func(w io.Writer) { report.PersonsErasures(w, findings.Found) })
}

func (a commands) erasuresCancelCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "cancel REQUEST",
		Short:   "Withdraw a request that has not begun, by its token or its reference",
		Example: "  ebb erasures cancel T-17",
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 {
				return app.BadCallf("give one request's token or reference: ebb erasures lists them")
			}
			return a.cancelRequests(cmd.Context(), args[0])
		},
	}
}

func (a commands) cancelRequests(ctx context.Context, name string) error {
	p, err := a.LoadPolicy()
	if err != nil {
		return err
	}
	book, err := a.OpenLedger(ctx)
	if err != nil {
		return err
	}
	named, err := erasures.Cancel(ctx, book, name)
	if err != nil {
		return err
	}
	if err := a.showRequests(ctx, p, named); err != nil {
		return err
	}
	for _, r := range named.Requests {
		if r.State != ledger.RequestCancelled {
			return fmt.Errorf("request %s has begun as erasure %d, and cannot be withdrawn: to keep the rows that are left, place a hold on them", r.Request, r.Erasure)
		}
	}
	return nil
}

// showRequests follows a change of some requests. That has committed, so an archive that is away is only a warning.
func (a commands) showRequests(ctx context.Context, p *policy.Policy, changed erasures.Requests) error {
	if err := (erase.Intake{Pool: a.Pool, Policy: p}).List(ctx); err != nil {
		a.sayPrintable("warning: only the ledger has this until a worker or a run can write the archive's list: " + err.Error())
	}
	return app.Show(a.App, changed, func(w io.Writer) { report.Requests(w, changed.Requests) })
}

func (a commands) listErasures(ctx context.Context) error {
	book, err := a.LedgerIfAny(ctx)
	if err != nil {
		return err
	}
	listing, err := erasures.List(ctx, book)
	if err != nil {
		return err
	}
	return app.Show(a.App, listing, func(w io.Writer) {
		if len(listing.Erasures) > 0 || len(listing.Requests) == 0 {
			report.Erasures(w, listing.Erasures)
		}
		report.Requests(w, listing.Requests)
	})
}
