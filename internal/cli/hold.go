package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/spf13/cobra"

	"github.com/ebb/ebb/dbschema"
	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/cli/report"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/internal/suggest"
)

// holdTrial is how long a new hold's condition is tried on its table. The hold must not wait for a full count.
const holdTrial = 500 * time.Millisecond

var restoreHoldName = regexp.MustCompile(`^restore-\d+$`)

func (a *app) holdCommand() *cobra.Command {
	return withSubcommands("hold", "Protect rows from every rule", a.holdAddCommand(), a.holdListCommand(), &cobra.Command{
		Use:   "release NAME",
		Short: "Release a hold, so that the rules apply to its rows again",
		Args:  cobra.ExactArgs(1),
		RunE:  func(cmd *cobra.Command, args []string) error { return a.releaseHold(cmd.Context(), args[0]) },
	})
}

func (a *app) holdAddCommand() *cobra.Command {
	var hold ledger.Hold
	var until momentFlag
	cmd := &cobra.Command{
		Use:   "add NAME --table TABLE --where SQL",
		Short: "Place a hold: once this returns, no matching row goes",
		Long: "Place a hold. Once this returns, no matching row goes, even in a run under way, and a held child keeps its unit.\n" +
			"No segment that has the table expires from the archive either.",
		Example: `  ebb hold add case-17 --table shop.orders --where "customer_id = 42" --reason "dispute"`,
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			hold.Name = args[0]
			if !until.IsZero() {
				hold.Until = &until.Time
			}
			return a.addHold(cmd.Context(), hold)
		},
	}
	cmd.Flags().StringVar(&hold.Table, "table", "", "the table, as in SQL")
	cmd.Flags().StringVar(&hold.Where, "where", "", "a condition on its rows; true holds all")
	cmd.Flags().StringVar(&hold.Reason, "reason", "", "why, for the ledger")
	cmd.Flags().Var(&until, "until", "the moment at which the hold lapses by itself")
	_, _ = cmd.MarkFlagRequired("table"), cmd.MarkFlagRequired("where") // the flags exist
	return cmd
}

func (a *app) addHold(ctx context.Context, hold ledger.Hold) error {
	if strings.TrimSpace(hold.Name) == "" || len(hold.Name) > 200 || restoreHoldName.MatchString(hold.Name) {
		return badCallf("%q cannot name a hold: use 1 to 200 characters, and leave restore-NUMBER to ebb restore", hold.Name)
	}
	table, meaning, err := a.checkHold(ctx, &hold)
	if err != nil {
		return err
	}
	matches, err := a.tryHold(ctx, table, hold.Where)
	if err != nil {
		return err
	}
	book, err := a.openLedger(ctx)
	if err != nil {
		return err
	}
	hold.PlacedBy = caller()
	err = book.AddHold(ctx, table.Relation, hold, meaning, sync.OnceFunc(func() { a.say("waiting for the batches under way; the hold is not in force yet") }))
	if errors.Is(err, ledger.ErrHoldExists) {
		return badCallf("another hold is named %q: choose another name, or release that one first", hold.Name)
	}
	if err != nil {
		return err
	}
	findings, err := plan.ExamineHolds(ctx, a.pool, a.rulesIfAny(ctx))
	if err != nil {
		a.say("the hold is placed, but it could not be checked against the rules: " + err.Error())
	}
	for _, finding := range findings {
		switch {
		case finding.Hold != hold.Name:
		case finding.Broken:
			return fmt.Errorf("hold %q was placed before and is broken, because %s: %s", hold.Name, finding.Cause, finding.Remedy)
		default:
			a.say(report.Printable("warning: " + finding.Cause + ": " + finding.Remedy))
		}
	}
	return a.showHold(ctx, book, hold.Name, fmt.Sprintf("is in force on %s%s", table, matches))
}

// rulesIfAny plans what it can of the policy. A hold must be placed even where there is none.
func (a *app) rulesIfAny(ctx context.Context) []*plan.Rule {
	p, err := policy.Load(a.settings.Policy)
	if err != nil {
		return nil
	}
	chosen, _ := p.Select(nil)
	rules, _, _ := plan.BuildEach(ctx, a.pool, p, chosen, time.Now())
	return rules
}

// checkHold finds a hold's table, and has the server parse its condition.
func (a *app) checkHold(ctx context.Context, hold *ledger.Hold) (table *catalog.Table, meaning ledger.HoldMeaning, err error) {
	name, err := policy.ParseTableName(hold.Table, policy.Position{})
	if err != nil {
		return nil, meaning, err
	}
	condition, err := policy.ParseFragment(hold.Where, policy.Position{})
	if err != nil {
		return nil, meaning, err
	}
	pool, err := a.database(ctx)
	if err != nil {
		return nil, meaning, err
	}
	now, err := plan.AsOf(ctx, pool, time.Time{})
	if err != nil {
		return nil, meaning, err
	}
	if hold.Until != nil && !hold.Until.After(now) {
		return nil, meaning, badCallf("--until %s has passed, so the hold would protect nothing: give a later moment, or none", report.Moment(*hold.Until))
	}
	hold.Where = condition.SQL
	err = postgres.RetryOnLockTimeout(ctx, func() error {
		return postgres.Read(ctx, pool, time.Minute, func(tx pgx.Tx) (err error) {
			if table, err = plan.FindTable(ctx, catalog.New(tx), name); err != nil {
				return err
			}
			if meaning, err = plan.HoldMeaning(ctx, tx, name, condition); err != nil {
				return err
			}
			return plan.CheckCondition(ctx, tx, table, "--where", condition)
		})
	})
	return table, meaning, err
}

// tryHold counts the matching rows if that is quick. A condition that fails on a row would stop every run.
func (a *app) tryHold(ctx context.Context, table *catalog.Table, where string) (string, error) {
	var matches int64
	err := postgres.Read(ctx, a.pool, holdTrial, func(tx pgx.Tx) error {
		return tx.QueryRow(ctx, fmt.Sprintf("SELECT count(*) FROM %s AS %s WHERE (%s)", table.SQL(), postgres.Ident(table.Name), where)).Scan(&matches)
	})
	switch {
	case err == nil:
		return "; rows that match now: " + report.Count(matches), nil
	case postgres.IsStatementTimeout(err) || postgres.IsLockTimeout(err):
		return "", nil
	case postgres.Code(err) != "" && !postgres.IsTransient(err):
		return "", badCallf("--where fails on %s: %w", table, err)
	}
	return "", err
}

func (a *app) showHold(ctx context.Context, book *ledger.Ledger, name, news string) error {
	holds, err := book.Holds(ctx, name)
	if err != nil {
		return err
	}
	return show(a, holds[len(holds)-1], func(w io.Writer) { fmt.Fprintln(w, report.Printable("hold "+name+" "+news)) })
}

func (a *app) releaseHold(ctx context.Context, name string) error {
	book, err := a.openLedger(ctx)
	if err != nil {
		return err
	}
	if err = book.ReleaseHold(ctx, name, caller()); err == nil {
		return a.showHold(ctx, book, name, "is released")
	}
	if !errors.Is(err, ledger.ErrNoHold) {
		return err
	}
	holds, err := book.Holds(ctx, "")
	if err != nil {
		return err
	}
	var names []string
	for _, hold := range holds {
		names = append(names, hold.Name)
	}
	if slices.Contains(names, name) {
		return a.showHold(ctx, book, name, "was released already")
	}
	if hint := suggest.Hint(name, names); hint != "" {
		return badCallf("there is no hold %q%s", name, hint)
	}
	return badCallf("there is no hold %q: ebb hold list shows them", name)
}

func (a *app) holdListCommand() *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List the holds that have not been released",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return a.listHolds(cmd.Context(), all) },
	}
	cmd.Flags().BoolVar(&all, "all", false, "the released ones too")
	return cmd
}

func (a *app) listHolds(ctx context.Context, all bool) error {
	pool, err := a.database(ctx)
	if err != nil {
		return err
	}
	holds := []ledger.Hold{}
	version, err := dbschema.Ledger.Version(ctx, pool)
	if err == nil && version > 0 {
		if err = dbschema.Ledger.Migrate(ctx, pool); err == nil {
			holds, err = ledger.New(pool).Holds(ctx, "")
		}
	}
	if err != nil {
		return err
	}
	findings, err := plan.ExamineHolds(ctx, pool, nil)
	if err != nil {
		return err
	}
	for i, hold := range holds {
		at := slices.IndexFunc(findings, func(f plan.HoldFinding) bool { return f.Hold == hold.Name })
		if at >= 0 && hold.State == ledger.HoldInForce {
			holds[i].State, holds[i].Broken = ledger.HoldBroken, findings[at].Cause+": "+findings[at].Remedy
		}
	}
	holds = slices.DeleteFunc(holds, func(hold ledger.Hold) bool { return !all && hold.State == ledger.HoldReleased })
	return show(a, struct {
		Holds []ledger.Hold `json:"holds"`
	}{holds}, func(w io.Writer) { report.Holds(w, holds) })
}
