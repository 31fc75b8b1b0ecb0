package cli

import (
	"cmp"
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/ebb/ebb/internal/cli/app"
	"github.com/ebb/ebb/internal/cli/report"
	"github.com/ebb/ebb/internal/engine/tenant"
	"github.com/ebb/ebb/internal/ops/check"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/stores/stage"
)

type checkOptions struct{ offline, complete, github bool }

func (a commands) checkCommand() *cobra.Command {
	var options checkOptions
	cmd := app.Command("check", "Check the policy against the schema, for CI", func(ctx context.Context) error { return a.check(ctx, options) })
	cmd.Long = "Check the policy against the schema, for CI. The database may be empty, and nothing in it is changed.\n\n" +
		"The exit status is 2 for a mistake in the file, and 1 for a rule that does not fit the database, a foreign key " +
		"that the policy neither follows nor acknowledges, or a table that refers to a subject and is not listed."
	cmd.Flags().BoolVar(&options.offline, "offline", false, "check the file alone, with no database")
	cmd.Flags().BoolVar(&options.complete, "complete", false, "also require a rule for every table")
	cmd.Flags().BoolVar(&options.github, "github", false, "print the findings as annotations for GitHub Actions")
	cmd.MarkFlagsMutuallyExclusive("offline", "complete")
	return cmd
}

func (a commands) check(ctx context.Context, options checkOptions) error {
	if options.github && a.JSON {
		return app.BadCallf("--github and --json are two forms of output: choose one")
	}
	result, err := check.ReportOf(a.findDrift(ctx, options))
	if err != nil {
		return a.explainByGrants(ctx, err)
	}
	exit := app.ExitFor(result.Status)
	if result.Status == check.Refused {
		exit = app.ExitBadCall
	}
	printer := report.Findings
	if options.github {
		printer = report.Annotations
	}
	return cmp.Or(app.Show(a.App, result, func(w io.Writer) { printer(w, result.Findings) }), exit)
}

func (a commands) findDrift(ctx context.Context, options checkOptions) ([]check.Finding, error) {
	if options.offline {
		p, err := a.LoadPolicy()
		if err == nil {
			_, err = p.Select(nil)
		}
		if err == nil {
			err = checkModel(p)
		}
		return nil, err
	}
	p, err := a.PlanEach(ctx)
	if err != nil {
		return nil, err
	}
	if err := checkModel(p.Policy); err != nil {
		return nil, err
	}
	for _, warning := range tenant.Unmatched(p.Policy) {
		a.Say(report.Printable("warning: " + warning))
	}
	return check.Examine(ctx, a.Pool, check.Question{Policy: p.Policy, Rules: p.Rules, Broken: p.Broken, Complete: options.complete})
}

// checkModel reads the staging pools' model, which loading the policy leaves unread.
func checkModel(p *policy.Policy) error {
	if p.Store(stage.Store.Name) == nil {
		return nil
	}
	_, err := stage.OfPolicy(p)
	return err
}
