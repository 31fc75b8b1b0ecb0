package cli

import (
	"context"
	"io"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/ebb/ebb/internal/archive/erase"
	"github.com/ebb/ebb/internal/cli/app"
	"github.com/ebb/ebb/internal/cli/report"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/ops/export"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/job"
)

func (a commands) exportCommand() *cobra.Command {
	var folder string
	var also []string
	cmd := &cobra.Command{
		Use:   "export SUBJECT ID",
		Short: "Give a person their rows, from the tables and the archive",
		Long: "Give a person their rows, from the tables and the archive, as the policy's subjects say.\n\n" +
			"It writes a new folder with a file for each table and a page to read. With --json and no --out, it prints the rows.\n" +
			"It names whatever it cannot read, and then exits 3.",
		Example: "  ebb export customer 42 --out ticket-17\n  ebb export customer 42 --json",
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) != 2 {
				return app.BadCallf("an export is about one person: give a subject of the policy, and one ID, with --also for each other spelling of it")
			}
			spellings := append(args[1:], also...)
			if slices.ContainsFunc(spellings, func(id string) bool {
				return strings.TrimSpace(id) == "" || !utf8.ValidString(id) || strings.ContainsFunc(id, unicode.IsControl)
			}) {
				return app.BadCallf("the ID is empty, is not UTF-8 or has a control character such as a tab: correct it")
			}
			if folder == "" && cmd.Flags().Changed("out") {
				return app.BadCallf("--out is empty: give it the name of a new folder")
			}
			if folder == "" && !a.JSON {
				folder = "export-" + time.Now().UTC().Format("20060102-150405")
			}
			return a.export(cmd.Context(), args[0], spellings, folder)
		},
	}
	cmd.Flags().StringVar(&folder, "out", "", "the folder to make (default: export-DATE-TIME)")
	cmd.Flags().StringArrayVar(&also, "also", nil, "another spelling of the same person's ID; repeat it for each")
	return cmd
}

func (a commands) export(ctx context.Context, subject string, spellings []string, folder string) error {
	p, err := a.LoadPolicy()
	if err == nil && folder != "" {
		err = export.CheckFolder(folder)
	}
	if err != nil {
		return err
	}
	if _, err := a.LedgerIfAny(ctx); err != nil && (a.Pool == nil || !ledger.IsClosed(err)) {
		return err
	}
	rows, err := erase.PrepareExport(ctx, a.Pool, p, subject, spellings)
	if err != nil {
		return err
	}
	if folder == "" {
		return a.printExport(ctx, p, rows)
	}
	outcome, err := export.Folder(ctx, rows, folder)
	if err != nil {
		return err
	}
	a.leaveExportReceipt(ctx, p, outcome.ExportRecord)
	return app.ShowOutcome(a.App, outcome, outcome.Status, func(w io.Writer) { report.Export(w, outcome, folder) })
}

func (a commands) printExport(ctx context.Context, p *policy.Policy, rows *erase.Export) error {
	a.Printed = true
	outcome, err := export.JSON(ctx, rows, a.Stdout)
	if err != nil {
		outcome.Status = job.StatusFailed
	}
	// Rows that were printed before a failure have left all the same.
	if err == nil || outcome.Rows() > 0 {
		a.leaveExportReceipt(context.WithoutCancel(ctx), p, outcome.ExportRecord)
	}
	if err != nil {
		return err
	}
	report.ExportGaps(a.Stderr, outcome)
	return app.ExitFor(outcome.Status)
}

// leaveExportReceipt only warns where it cannot, so that a role which may only read can export.
func (a commands) leaveExportReceipt(ctx context.Context, p *policy.Policy, record ledger.ExportRecord) {
	if p.Archive.URL == "" {
		return
	}
	book, err := a.OpenLedger(ctx)
	if err == nil {
		cause := ledger.CauseOf(app.Caller(), a.Settings.TaskQueue, p)
		err = book.ReceiptBook.AddEvent(ctx, ledger.Event{Kind: ledger.EventExport, Cause: cause, Detail: ledger.EventDetail{Export: &record}})
	}
	if err != nil {
		a.sayPrintable("warning: this export has no receipt (" + err.Error() + "): for one, export on the primary, as a role with INSERT on ebb.event")
		return
	}
	a.writeReceipts(ctx, book, p)
}
