package cli

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/ebb/ebb/dbschema"
	"github.com/ebb/ebb/internal/cli/demo"
	"github.com/ebb/ebb/internal/cli/report"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/stores/messages/messageadmin"
	"github.com/ebb/ebb/job"
)

func (a *app) demoMessagesCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "messages",
		Short: "Play ten days of message traffic, and then its housekeeping",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			stay, err := cmd.Flags().GetBool("stay")
			if err != nil {
				return err
			}
			return a.inDemo(cmd.Context(), demo.MessagesPolicy, stay, a.demoMessages)
		},
	}
}

func (a *app) demoMessages(ctx context.Context, c cluster) error {
	if err := dbschema.Messages.Migrate(ctx, a.pool); err != nil {
		return err
	}
	if err := demo.Traffic(ctx, a.pool, a.say); err != nil {
		return err
	}
	request, err := a.prepareRun(ctx, selection{})
	if err != nil {
		return err
	}
	result, err := a.housekeep(ctx, c, request, true)
	if err != nil {
		return err
	}
	p, err := policy.Load(a.settings.Policy)
	if err != nil {
		return err
	}
	status, err := messageadmin.ReadStatus(ctx, a.pool, p)
	if err != nil {
		return err
	}
	err = show(a, struct {
		job.Report
		Messages messageadmin.Status `json:"messages"`
		Archive  string              `json:"archive"`
	}{result, status, p.Archive.URL}, func(w io.Writer) {
		report.Run(w, result)
		fmt.Fprintln(w, "\nwhat is left, as ebb messages status shows it:")
		report.MessageStatus(w, status)
		fmt.Fprintf(w, "the policy is %s, and the archive is in %s\n", a.settings.Policy, p.Archive.URL)
	})
	if err != nil {
		return err
	}
	return exitFor(result.Status)
}
