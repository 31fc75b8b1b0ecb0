package cli

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/ebb/ebb/internal/archive/erase"
	"github.com/ebb/ebb/internal/cli/app"
	"github.com/ebb/ebb/internal/cli/report"
	"github.com/ebb/ebb/internal/human"
	"github.com/ebb/ebb/internal/ops/erasures"
)

func (a commands) erasuresCommand() *cobra.Command {
	cmd := app.Command("erasures", "List the requests to erase people, and what each waits for", a.listErasures)
	cmd.AddCommand(a.erasuresReviewCommand(), a.erasuresDismissCommand())
	return cmd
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
	return app.Show(a.App, listing, func(w io.Writer) { report.Erasures(w, listing.Erasures) })
}

// undecidedIDs is the result of ebb erasures review and dismiss.
type undecidedIDs struct {
	IDs []erase.Undecided `json:"ids"`
}

func (a commands) erasuresReviewCommand() *cobra.Command {
	cmd := app.Command("review", "List the erased IDs that have rows again, which may be someone else's", func(ctx context.Context) error {
		book, err := a.OpenLedger(ctx)
		if err != nil {
			return err
		}
		undecided, err := erase.ListUndecided(ctx, book)
		if err != nil {
			return err
		}
		return app.Show(a.App, undecidedIDs{undecided}, func(w io.Writer) {
			if len(undecided) == 0 {
				fmt.Fprintln(w, "no ID waits for a decision")
				return
			}
			table := report.NewTable(">erasure", "subject", "ID")
			for _, u := range undecided {
				table.Add(fmt.Sprint(u.Erasure), u.Subject, u.ID)
			}
			table.Print(w)
			fmt.Fprintln(w, "for the person who was erased: ebb erase SUBJECT ID; for someone else: ebb erasures dismiss SUBJECT ID")
		})
	})
	cmd.Long = "List the erased IDs that have rows again, which may be someone else's.\n\n" +
		"After a backup has come back, a run erases again whoever it recognises, and leaves the others to you. This needs EBB_KEY."
	return cmd
}

func (a commands) erasuresDismissCommand() *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use:     "dismiss SUBJECT ID...",
		Short:   "Say that IDs which ebb erasures review lists are other people's now",
		Example: "  ebb erasures dismiss customer 42\n  ebb erasures dismiss customer --all",
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 || all != (len(args) == 1) {
				return app.BadCallf("give a subject, and then either IDs or --all")
			}
			book, err := a.OpenLedger(cmd.Context())
			if err != nil {
				return err
			}
			dismissed, err := erase.Dismiss(cmd.Context(), book, args[0], args[1:])
			if err != nil {
				return err
			}
			return app.Show(a.App, undecidedIDs{dismissed}, func(w io.Writer) {
				fmt.Fprintf(w, "dismissed %s; the next run finishes each erasure that waits for nothing else\n", human.Counted(int64(len(dismissed)), "ID"))
			})
		},
	}
	cmd.Flags().BoolVar(&all, "all", false, "every undecided ID of the subject")
	return cmd
}
