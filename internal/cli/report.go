package cli

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/ebb/ebb/internal/cli/app"
	"github.com/ebb/ebb/internal/cli/report"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/tenant"
	"github.com/ebb/ebb/internal/policy"
)

// listedRuns is the length of the report's table of runs.
const listedRuns = 15

func (a commands) reportCommand() *cobra.Command {
	var file string
	var limit int
	cmd := app.Command("report --html FILE", "Write one page with charts of size, backlog and removed rows over the runs", func(ctx context.Context) error {
		switch {
		case file == "" && !a.JSON:
			return app.BadCallf("say where the report goes: --html FILE, or --json for its figures")
		case limit < 1:
			return app.BadCallf("--runs must be at least 1")
		}
		history, err := a.readHistory(ctx, limit)
		if err == nil && file != "" {
			err = savePage(file, history)
		}
		if err != nil {
			return err
		}
		return app.Show(a.App, history, func(w io.Writer) { fmt.Fprintln(w, "wrote", file) })
	})
	cmd.Flags().StringVar(&file, "html", "", "the file to write")
	cmd.Flags().IntVar(&limit, "runs", 60, "how many of each rule's runs to chart")
	return cmd
}

func savePage(file string, history report.History) error {
	var page bytes.Buffer
	if err := history.HTML(&page); err != nil {
		return err
	}
	return os.WriteFile(file, page.Bytes(), 0o644)
}

func (a commands) readHistory(ctx context.Context, limit int) (report.History, error) {
	p, now, err := a.readStatus(ctx, nil)
	if err != nil {
		return report.History{}, err
	}
	history := report.History{AsOf: now.AsOf, Rules: []report.RuleHistory{}, Runs: []ledger.Summary{}, Notes: now.Notes}
	unscheduled := a.scheduleNotes(ctx, p.Policy)
	history.Notes, history.NextRunsInDoubt = append(history.Notes, unscheduled...), len(unscheduled) > 0
	if err := a.Pool.QueryRow(ctx, `SELECT current_database()`).Scan(&history.Database); err != nil {
		return history, err
	}
	book, err := a.LedgerIfAny(ctx)
	if err == nil && book != nil {
		history.Runs, err = book.Latest(ctx, min(limit, listedRuns))
	}
	all := slices.Concat(p.Policy.Rules, tenant.UnmatchedTemplates(p.Policy))
	for i := 0; err == nil && i < len(now.Rules); i++ {
		planned := all[slices.IndexFunc(all, func(r policy.Rule) bool { return r.Name == now.Rules[i].Rule })]
		rule := report.RuleHistory{Rule: now.Rules[i], Action: string(planned.Action), Keep: planned.Keep.Period.String(), Outcomes: []ledger.Outcome{}}
		if planned.Keep.Forever {
			rule.Keep = "forever"
		} else if planned.Keep.PerRow != nil {
			rule.Keep = "each row's own period"
		} else if planned.Keep.Period.IsZero() {
			rule.Keep = "expiry"
		}
		if book != nil {
			rule.Outcomes, err = book.Outcomes(ctx, planned.Name, limit)
			slices.Reverse(rule.Outcomes)
		}
		history.Rules = append(history.Rules, rule)
	}
	return history, err
}
