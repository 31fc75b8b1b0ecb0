package cli

import (
	"context"
	_ "embed"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/ebb/ebb/internal/archive/secret"
	"github.com/ebb/ebb/internal/cli/app"
	"github.com/ebb/ebb/internal/cli/report"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/ops/holds"
	"github.com/ebb/ebb/job"
)

var (
	//go:embed demo_erase.sql
	customersSQL string
	//go:embed demo_erase.yaml
	customersPolicy string
)

func (a commands) demoEraseCommand() *cobra.Command {
	return a.DemoCommand("erase", "Erase a customer from sample tables and their archive, around a hold", customersPolicy, a.demoErase)
}

func (a commands) demoErase(ctx context.Context, c app.Cluster) error {
	// The demo's worker runs in this process, and must not use the user's own key.
	if err := os.Setenv(secret.Variable, secret.New()); err != nil {
		return err
	}
	a.Say("filling sample tables, and archiving what is older than a year")
	if _, err := a.Pool.Exec(ctx, customersSQL); err != nil {
		return err
	}
	if _, err := a.RunAll(ctx, c); err != nil {
		return err
	}
	book := ledger.New(a.Pool)
	a.Say("placing a hold on the disputed orders, and then: ebb erase customer 42")
	hold, err := holds.Check(ctx, a.Pool, ledger.Hold{Name: "dispute", Table: "orders", Where: "disputed", PlacedBy: app.Caller()})
	if err != nil {
		return err
	}
	if err := hold.Place(ctx, a.Pool, nil, a.Say); err != nil {
		return err
	}
	p, request, err := a.prepareErasure(ctx, "customer", []string{"42"})
	if err != nil {
		return err
	}
	deferred, err := a.runErasure(ctx, c, p, request, "", false)
	if err != nil {
		return err
	}
	a.Say("releasing the hold, and then: ebb run")
	if err := book.HoldBook.ReleaseHold(ctx, "dispute", app.Caller()); err != nil {
		return err
	}
	run, err := a.RequestRun(ctx, nil, time.Time{}, false)
	if err == nil {
		_, err = a.Housekeep(ctx, c, run, false)
	}
	if err != nil {
		return err
	}
	entries, err := book.ErasureBook.Erasures(ctx)
	if err != nil {
		return err
	}
	finished := entries[0].Report
	return app.ShowOutcome(a.App, eraseDemoResult{UnderHold: deferred, AfterRelease: finished}, finished.Status, func(w io.Writer) {
		fmt.Fprintln(w, "under the hold:")
		report.Erasure(w, deferred, false)
		fmt.Fprintln(w, "\nafter its release and the next run:")
		report.Erasure(w, finished, false)
		fmt.Fprintf(w, "the policy is %s\n", a.Settings.Policy)
	})
}

type eraseDemoResult struct {
	UnderHold    job.ErasureReport `json:"under_hold"`
	AfterRelease job.ErasureReport `json:"after_release"`
}
