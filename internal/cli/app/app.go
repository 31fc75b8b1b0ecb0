// Package app is what commands share: settings, streams, connections, exit statuses, and following a job.
package app

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/user"
	"slices"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/cli/config"
	"github.com/ebb/ebb/internal/cli/report"
	"github.com/ebb/ebb/internal/engine/tenant"
	"github.com/ebb/ebb/internal/ops/planning"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/internal/stores"
	"github.com/ebb/ebb/job"
)

// App is what the commands share: the settings, the streams, and what has been opened so far.
type App struct {
	Version         string
	Settings        config.Settings
	TemporalAddress string
	JSON            bool

	Stdin          io.Reader
	Stdout, Stderr io.Writer
	Log            *slog.Logger
	// TemporalLog is silent except in a worker, because elsewhere progress and the report tell of each failure.
	TemporalLog *slog.Logger

	// Writes is false for a command that only reads and for a dry run. Neither creates nor upgrades ebb's tables.
	Writes bool
	// Parsed is true once the call itself is known to be well-formed.
	Parsed bool
	// Printed is true once a result has gone to standard output.
	Printed  bool
	Pool     *pgxpool.Pool
	cleanUps []func()
}

// AtExit runs cleanUp when the command has ended, the latest first.
func (a *App) AtExit(cleanUp func()) { a.cleanUps = append(a.cleanUps, cleanUp) }

// Say tells the user what is going on.
func (a *App) Say(line string) { fmt.Fprintln(a.Stderr, line) }

// Show prints a command's result: as JSON if that was asked for, and otherwise by calling text.
func Show[Result any](a *App, result Result, text func(io.Writer)) error {
	a.Printed = true
	if a.JSON {
		return report.JSON(a.Stdout, result)
	}
	text(a.Stdout)
	return nil
}

// Database connects, once.
func (a *App) Database(ctx context.Context) (*pgxpool.Pool, error) {
	if a.Pool != nil {
		return a.Pool, nil
	}
	pool, err := postgres.Connect(ctx, a.Settings.DatabaseURL)
	if err != nil {
		return nil, err
	}
	a.Pool = pool
	a.AtExit(pool.Close)
	return pool, nil
}

// Plan reads the policy, checks its stores, and plans its rules.
func (a *App) Plan(ctx context.Context, request planning.Request) (none planning.Planned, _ error) {
	p, err := a.LoadWithTenants(ctx)
	if err != nil {
		return none, err
	}
	// A mistyped name needs no database to be told.
	if _, err := p.Select(request.Rules); err != nil {
		return none, err
	}
	pool, err := a.Database(ctx)
	if err != nil {
		return none, err
	}
	if err := a.CheckStores(ctx, p); err != nil {
		return none, err
	}
	return planning.Plan(ctx, pool, p, request)
}

// PlanEach plans all rules as of now, and goes on without the broken ones.
func (a *App) PlanEach(ctx context.Context) (planning.Planned, error) {
	return a.Plan(ctx, planning.Request{KeepGoing: true})
}

// WarnOfBroken names each rule that no longer fits the database, and each that matches no schema.
func (a *App) WarnOfBroken(p planning.Planned) {
	for _, warning := range tenant.Unmatched(p.Policy) {
		a.Say(report.Printable("warning: " + warning))
	}
	for _, rule := range p.Policy.Rules {
		if err := p.Broken[rule.Name]; err != nil {
			a.Say(report.Printable(fmt.Sprintf("warning: rule %s is broken, and fails until it is corrected: %v", rule.Name, err)))
		}
	}
}

// Caller names the person or the account at the keyboard, for the ledger. Tests that write fixtures replace it.
var Caller = func() string {
	name := "unknown"
	if current, err := user.Current(); err == nil {
		name = current.Username
	}
	if host, err := os.Hostname(); err == nil {
		name += "@" + host
	}
	return name
}

// ShowOutcome is Show for a result whose status decides the exit status.
func ShowOutcome[Result any](a *App, result Result, status job.Status, text func(io.Writer)) error {
	return cmp.Or(Show(a, result, text), ExitFor(status))
}

// LoadPolicy reads the policy file afresh.
func (a *App) LoadPolicy() (*policy.Policy, error) { return stores.Load(a.Settings.Policy) }

// Close undoes what the command has opened or started.
func (a *App) Close() {
	for _, cleanUp := range slices.Backward(a.cleanUps) {
		cleanUp()
	}
}
