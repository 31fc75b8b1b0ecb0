package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/jackc/pgerrcode"
	"github.com/spf13/cobra"

	"github.com/ebb/ebb/internal/cli/app"
	"github.com/ebb/ebb/internal/cli/report"
	"github.com/ebb/ebb/internal/ops/doctor"
	"github.com/ebb/ebb/internal/ops/dryrun"
	"github.com/ebb/ebb/internal/ops/planning"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/internal/stores"
	"github.com/ebb/ebb/internal/yamlfile"
)

type planOptions struct {
	selection
	exact, sql, markdown bool
	// against is the file of an earlier policy, or "".
	against string
}

func (a commands) planCommand() *cobra.Command {
	var options planOptions
	cmd := app.Command("plan", "Show what a run would remove, and change nothing", func(ctx context.Context) error {
		return a.explainByGrants(ctx, a.showPlan(ctx, options))
	})
	options.addFlags(cmd)
	flags := cmd.Flags()
	flags.Lookup("as-of").Usage = "count periods back from this moment, earlier or later, instead of now"
	flags.BoolVar(&options.exact, "exact", false, "count every row, also in a table of more than 1 GB")
	flags.BoolVar(&options.sql, "sql", false, "also show each rule's statements")
	flags.BoolVar(&options.markdown, "markdown", false, "print Markdown for a pull request")
	flags.StringVar(&options.against, "against", "", "first show what changes from the earlier policy in this `file`")
	return cmd
}

func (a commands) showPlan(ctx context.Context, options planOptions) error {
	if options.markdown && a.JSON {
		return app.BadCallf("--markdown and --json are two forms of output: choose one")
	}
	if options.against != "" && len(options.rules) > 0 {
		return app.BadCallf("--against compares whole policies, since a row can pass from one rule to another: leave out --rule")
	}
	earlier, err := a.earlierPolicy(options.against)
	if err != nil {
		return err
	}
	p, err := a.Plan(ctx, planning.Request{Rules: options.rules, AsOf: options.asOf.Time, Ahead: true})
	if err != nil {
		return err
	}
	result, err := dryrun.Answer(ctx, a.Pool, dryrun.Question{Planned: p, TaskQueue: a.Settings.TaskQueue, Exact: options.exact, Earlier: earlier})
	if err != nil {
		return err
	}
	a.WarnOfBroken(planning.Planned{Policy: p.Policy}) // the result has the broken rules
	if result.Superseded != "" {
		a.Say("warning: a run would be refused: " + result.Superseded)
	}
	printer := report.Plan
	if options.markdown {
		printer = report.PlanMarkdown
	}
	return app.ShowOutcome(a.App, result, result.Status, func(w io.Writer) { printer(w, result, options.sql) })
}

// earlierPolicy reads a file as if it lay beside the policy, so that the relative paths in both mean the same.
func (a commands) earlierPolicy(file string) (*policy.Policy, error) {
	if file == "" {
		return nil, nil
	}
	text, err := yamlfile.Read(file)
	if err != nil {
		return nil, app.BadCallf("--against: %v: give the path of the earlier policy", err)
	}
	if len(text) == 0 { // as git show leaves it, where the policy is new
		return &policy.Policy{}, nil
	}
	beside := filepath.Join(filepath.Dir(a.Settings.Policy), filepath.Base(file))
	earlier, err := stores.Parse(beside, text)
	if mistake, ok := errors.AsType[*policy.Error](err); ok && mistake.At.File == beside {
		mistake.At.File = file
	}
	return earlier, err
}

// explainByGrants adds the missing grants to the error of a command that only reads, if it was denied something.
func (a commands) explainByGrants(ctx context.Context, err error) error {
	// An error in a rule has the server's message but has lost its SQLSTATE, so the text is checked too.
	denied := postgres.Code(err) == pgerrcode.InsufficientPrivilege || err != nil && strings.Contains(err.Error(), "permission denied")
	if !denied || a.Pool == nil {
		return err
	}
	p, _ := a.LoadWithTenants(ctx)
	if p == nil {
		return err
	}
	if grants, _ := doctor.MissingReadGrants(ctx, a.Pool, p); len(grants) > 0 {
		return fmt.Errorf("%w\nthis role needs:\n  %s", err, strings.Join(grants, "\n  "))
	}
	return err
}

// selection is the flags by which plan and run choose their rules and their moment.
type selection struct {
	rules []string
	asOf  app.MomentFlag
}

func (s *selection) addFlags(cmd *cobra.Command) {
	// A StringSlice would drop an empty --rule, which would then mean all rules.
	cmd.Flags().StringArrayVar(&s.rules, "rule", nil, "only this rule; may be repeated")
	cmd.Flags().Var(&s.asOf, "as-of", "count periods back from this earlier moment instead of now")
}
