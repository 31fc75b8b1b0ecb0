package command

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/ebb/ebb/dbschema"
	"github.com/ebb/ebb/internal/cli/app"
	"github.com/ebb/ebb/internal/cli/report"
	"github.com/ebb/ebb/internal/stores/messages/admin"
	"github.com/ebb/ebb/job"
)

// Demo returns ebb demo messages.
func Demo(a *app.App) *cobra.Command {
	return a.DemoCommand("messages", "Play ten days of message traffic, and then its housekeeping", MessagesPolicy, commands{a}.demoMessages)
}

func (a commands) demoMessages(ctx context.Context, c app.Cluster) error {
	if err := dbschema.Messages.Migrate(ctx, a.Pool); err != nil {
		return err
	}
	if err := Traffic(ctx, a.Pool, a.Say); err != nil {
		return err
	}
	result, err := a.RunAll(ctx, c)
	if err != nil {
		return err
	}
	p, err := a.LoadPolicy()
	if err != nil {
		return err
	}
	status, err := admin.ReadStatus(ctx, a.Pool, p)
	if err != nil {
		return err
	}
	return app.ShowOutcome(a.App, struct {
		job.Report
		Messages admin.Status `json:"messages"`
		Archive  string       `json:"archive"`
	}{result, status, p.Archive.URL}, result.Status, func(w io.Writer) {
		report.Run(w, result)
		fmt.Fprintln(w, "\nwhat is left, as ebb messages status shows it:")
		printMessageStatus(w, status)
		fmt.Fprintf(w, "the policy is %s, and the archive is in %s\n", a.Settings.Policy, p.Archive.URL)
	})
}
