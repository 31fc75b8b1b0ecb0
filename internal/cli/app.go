package cli

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/user"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/dbschema"
	"github.com/ebb/ebb/internal/cli/config"
	"github.com/ebb/ebb/internal/cli/report"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
)

// app is what the commands share: the settings, the streams, and what has been opened so far.
type app struct {
	settings        config.Settings
	temporalAddress string
	json            bool

	stdin          io.Reader
	stdout, stderr io.Writer
	log            *slog.Logger
	// temporalLog is silent but in a worker: elsewhere, progress and the report tell of each failure.
	temporalLog *slog.Logger

	// parsed is true once the call itself is known to be well-formed.
	parsed bool
	// printed is true once a result has gone to standard output.
	printed  bool
	pool     *pgxpool.Pool
	cleanUps []func()
}

// atExit runs cleanUp when the command has ended, the latest first.
func (a *app) atExit(cleanUp func()) { a.cleanUps = append(a.cleanUps, cleanUp) }

// say tells the user what is going on.
func (a *app) say(line string) { fmt.Fprintln(a.stderr, line) }

// show prints a command's result: as JSON if that was asked for, and otherwise by calling text.
func show[Result any](a *app, result Result, text func(io.Writer)) error {
	a.printed = true
	if a.json {
		return report.JSON(a.stdout, result)
	}
	text(a.stdout)
	return nil
}

// database connects, once.
func (a *app) database(ctx context.Context) (*pgxpool.Pool, error) {
	if a.pool != nil {
		return a.pool, nil
	}
	pool, err := postgres.Connect(ctx, a.settings.DatabaseURL)
	if err != nil {
		return nil, err
	}
	a.pool = pool
	a.atExit(pool.Close)
	return pool, nil
}

// openLedger returns the ledger, and creates or upgrades it first if need be.
func (a *app) openLedger(ctx context.Context) (*ledger.Ledger, error) {
	pool, err := a.database(ctx)
	if err != nil {
		return nil, err
	}
	if err := postgres.RequirePrimary(ctx, pool); err != nil {
		return nil, err
	}
	return ledger.New(pool), dbschema.Ledger.Migrate(ctx, pool)
}

// planned is a policy that has been checked against the database.
type planned struct {
	policy *policy.Policy
	asOf   time.Time
	rules  []*plan.Rule
	// broken says why each rule that is missing from rules no longer fits the database.
	broken map[string]error
}

// plan reads the policy and plans the named rules, or all. It changes nothing.
func (a *app) plan(ctx context.Context, names []string, asOf time.Time) (planned, error) {
	p, chosen, err := a.choose(ctx, names, asOf)
	if err == nil {
		p.rules, err = plan.Build(ctx, a.pool, p.policy, chosen, p.asOf)
	}
	return p, err
}

// planEach is plan for a command that goes on without the broken rules.
func (a *app) planEach(ctx context.Context, names []string, asOf time.Time) (planned, error) {
	p, chosen, err := a.choose(ctx, names, asOf)
	if err == nil {
		p.rules, p.broken, err = plan.BuildEach(ctx, a.pool, p.policy, chosen, p.asOf)
	}
	return p, err
}

func (a *app) choose(ctx context.Context, names []string, asOf time.Time) (p planned, chosen []*policy.Rule, err error) {
	if p.policy, err = policy.Load(a.settings.Policy); err != nil {
		return p, nil, err
	}
	if chosen, err = p.policy.Select(names); err != nil {
		return p, nil, err
	}
	pool, err := a.database(ctx)
	if err != nil {
		return p, nil, err
	}
	if err := a.checkStores(ctx, p.policy); err != nil {
		return p, nil, err
	}
	p.asOf, err = plan.AsOf(ctx, pool, asOf)
	return p, chosen, err
}

func (a *app) warnOfBroken(p planned) {
	for _, rule := range p.policy.Rules {
		if err := p.broken[rule.Name]; err != nil {
			a.say(report.Printable(fmt.Sprintf("warning: rule %s is broken, and fails until it is corrected: %v", rule.Name, err)))
		}
	}
}

// caller names the person or the account at the keyboard, for the ledger.
func caller() string {
	name := "unknown"
	if current, err := user.Current(); err == nil {
		name = current.Username
	}
	if host, err := os.Hostname(); err == nil {
		name += "@" + host
	}
	return name
}
