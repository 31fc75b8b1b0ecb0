package cli

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/ebb/ebb/internal/archive/erase"
	"github.com/ebb/ebb/internal/cli/app"
	"github.com/ebb/ebb/internal/cli/report"
	"github.com/ebb/ebb/internal/human"
)

// undecidedIDs is the result of ebb erasures review, confirm and dismiss.
type undecidedIDs struct {
	IDs []erase.Undecided `json:"ids"`
}

func (a commands) erasuresReviewCommand() *cobra.Command {
	cmd := app.Command("review", "List the rows that may be an erased person's, or someone else's", func(ctx context.Context) error {
		book, err := a.OpenLedger(ctx)
		if err != nil {
			return err
		}
		undecided, err := erase.ListUndecided(ctx, book)
		if err != nil {
			return err
		}
		return app.Show(a.App, undecidedIDs{undecided}, func(w io.Writer) { printUndecided(w, undecided) })
	})
	cmd.Long = "List the rows that may be an erased person's, or someone else's.\n\n" +
		"Those are rows under an erased ID that ebb does not recognise, the children of a person's row that was deleted while their request waited, " +
		"and children that were archived in a time which a take-over has lost. This needs EBB_KEY."
	return cmd
}

func printUndecided(w io.Writer, undecided []erase.Undecided) {
	if len(undecided) == 0 {
		fmt.Fprintln(w, "no ID waits for a decision")
		return
	}
	table := report.NewTable(">erasure", "subject", "ID", "deleted row")
	for _, u := range undecided {
		table.Add(fmt.Sprint(u.Erasure), u.Subject, u.ID, report.Printable(u.Row))
	}
	table.Print(w)
	if slices.ContainsFunc(undecided, func(u erase.Undecided) bool { return u.Row == "" }) {
		fmt.Fprintln(w, "for the person who was erased: ebb erase SUBJECT ID; for someone else: ebb erasures dismiss SUBJECT ID")
	}
	if slices.ContainsFunc(undecided, func(u erase.Undecided) bool { return u.Row != "" }) {
		fmt.Fprintln(w, "if the deleted rows were the person's to the end: ebb erasures confirm SUBJECT ID; for one that was not, first: ebb erasures dismiss SUBJECT ID --row ROW")
	}
	if slices.ContainsFunc(undecided, func(u erase.Undecided) bool { return u.ID == "" }) {
		fmt.Fprintln(w, "a row with no ID was that of one of its erasure's people: give --all --row ROW in place of the ID")
	}
}

func (a commands) erasuresConfirmCommand() *cobra.Command {
	return a.deciding(erase.Decision{Theirs: true}, "confirmed", &cobra.Command{
		Use:     "confirm SUBJECT ID...",
		Short:   "Say that deleted rows which ebb erasures review lists were the people's, so that their children go",
		Example: "  ebb erasures confirm customer 42",
	})
}

func (a commands) erasuresDismissCommand() *cobra.Command {
	return a.deciding(erase.Decision{}, "dismissed", &cobra.Command{
		Use:     "dismiss SUBJECT ID...",
		Short:   "Say that IDs or deleted rows which ebb erasures review lists are other people's",
		Example: "  ebb erasures dismiss customer 42\n  ebb erasures dismiss customer --all",
	})
}

// deciding has a command record a decision about the IDs that it is given.
func (a commands) deciding(decision erase.Decision, done string, cmd *cobra.Command) *cobra.Command {
	var all bool
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 || all != (len(args) == 1) {
			return app.BadCallf("give a subject, and then either IDs or --all")
		}
		if cmd.Flags().Changed("row") && decision.Row == "" {
			return app.BadCallf("--row is empty: give a deleted row as ebb erasures review shows it, or leave it out to decide on all of them")
		}
		book, err := a.OpenLedger(cmd.Context())
		if err != nil {
			return err
		}
		decision.Subject, decision.IDs = args[0], args[1:]
		answered, err := decision.Record(cmd.Context(), book)
		if err != nil {
			return err
		}
		ids := slices.CompactFunc(slices.Clone(answered), func(a, b erase.Undecided) bool { return a.ID == b.ID })
		what := human.Counted(int64(len(ids)), "ID")
		if decision.Theirs || decision.Row != "" {
			what = human.Counted(int64(len(answered)), "deleted row") + " of " + what
		}
		return app.Show(a.App, undecidedIDs{answered}, func(w io.Writer) {
			fmt.Fprintf(w, "%s %s; the next run finishes each erasure that waits for nothing else\n", done, what)
		})
	}
	cmd.Flags().BoolVar(&all, "all", false, "every undecided ID of the subject")
	cmd.Flags().StringVar(&decision.Row, "row", "", "only this deleted row, as ebb erasures review shows it")
	return cmd
}
