package cli

import (
	"context"
	_ "embed"
	"fmt"
	"io"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/ebb/ebb/internal/cli/app"
	"github.com/ebb/ebb/internal/cli/messagescommand"
	"github.com/ebb/ebb/internal/cli/report"
	"github.com/ebb/ebb/internal/cli/stagecommand"
	"github.com/ebb/ebb/job"
)

var (
	// shopSQL creates and fills a web shop's tables, with ages that count back from now.
	//go:embed demo_shop.sql
	shopSQL string
	//go:embed demo_shop.yaml
	shopPolicy string
)

func (a commands) demoCommand() *cobra.Command {
	cmd := a.DemoCommand("demo", "Run a sample policy on a throwaway PostgreSQL and Temporal", shopPolicy, a.demoShop)
	cmd.PersistentFlags().Bool("stay", false, "keep the servers up afterwards, until Ctrl-C")
	cmd.AddCommand(a.demoEraseCommand(), a.demoConsoleCommand(), a.demoPartitionCommand(), messagescommand.Demo(a.App), stagecommand.Demo(a.App))
	return cmd
}

func (a commands) demoShop(ctx context.Context, c app.Cluster) error {
	a.Say("filling sample tables")
	if _, err := a.Pool.Exec(ctx, shopSQL); err != nil {
		return err
	}
	result, err := a.RunAll(ctx, c)
	if err != nil {
		return err
	}
	archive := filepath.Join(filepath.Dir(a.Settings.Policy), "archive")
	return app.ShowOutcome(a.App, shopDemoResult{Report: result, Archive: archive}, result.Status, func(w io.Writer) {
		report.Run(w, result)
		fmt.Fprintf(w, "the policy is %s, and the archive is in %s\n", a.Settings.Policy, archive)
	})
}

type shopDemoResult struct {
	job.Report
	Archive string `json:"archive"`
}
