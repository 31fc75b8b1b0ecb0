package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/ebb/ebb/internal/cli/app"
	"github.com/ebb/ebb/internal/cli/stagecommand"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/pace"
	"github.com/ebb/ebb/internal/human"
	"github.com/ebb/ebb/internal/ops/schedule"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
)

// policyPoll is how soon a worker with a local Temporal applies changed schedules.
const policyPoll = 2 * time.Second

func (a commands) workerCommand() *cobra.Command {
	cmd := app.Command("worker", "Serve jobs until stopped", a.serve)
	cmd.Long = "Serve jobs until stopped, and offer /metrics, /healthz and /readyz.\n\n" +
		"With no Temporal address set, it also runs a local Temporal and keeps its schedules in step with the policy."
	flags, s := cmd.Flags(), &a.Settings
	flags.StringVar(&s.Listen, "listen", s.Listen, "HOST:PORT for metrics and health, or off (EBB_LISTEN; default "+defaultListen+")")
	flags.StringVar(&s.LogFormat, "log-format", cmp.Or(s.LogFormat, "text"), "text or json (EBB_LOG_FORMAT)")
	flags.StringVar(&s.LogLevel, "log-level", cmp.Or(s.LogLevel, "info"), "debug, info, warn or error (EBB_LOG_LEVEL)")
	return cmd
}

func (a commands) serve(ctx context.Context) error {
	if err := a.startLog(); err != nil {
		return err
	}
	if _, _, err := a.TemporalOptions(); err != nil {
		return err
	}
	listener, err := a.listen()
	if err != nil {
		return err
	}
	p, err := a.PlanEach(ctx, nil, time.Time{})
	if err != nil {
		return err
	}
	a.WarnOfBroken(p)
	a.warnOfUnsetWebhooks(p.Policy)
	metricsPage := a.Measure(ctx)
	c, err := a.Temporal(ctx)
	if err != nil {
		return err
	}
	book, err := a.OpenLedger(ctx)
	if err != nil {
		return err
	}
	expectMetrics(ctx, p)
	// The policy is applied first, so that a run that has been waiting does not find it superseded.
	if c.Local != nil {
		a.Say(fmt.Sprintf("Temporal is at %s, and its Web UI at %s", c.Local.Address, c.Local.UI))
		if err := a.applyOwnSchedules(ctx, c, p.Policy); err != nil && ctx.Err() == nil {
			return err
		}
	} else if err := a.announcePolicy(ctx, book, p.Policy); err != nil {
		return err
	}
	if err := a.LaunchWorker(ctx, c, false); err != nil {
		return err
	}
	var chores sync.WaitGroup
	defer chores.Wait()
	if listener != nil {
		a.serveEndpoints(ctx, listener, c, metricsPage)
	}
	chores.Go(func() { a.followPolicy(ctx, c, book, p.Policy) })
	chores.Go(func() { a.watchBacklog(ctx, c, book) })
	a.Say(fmt.Sprintf("serving task queue %q for %s", a.Settings.TaskQueue, postgres.Address(a.Pool)))
	chores.Go(func() { stagecommand.TendQueues(ctx, a.App, c) })
	<-ctx.Done()
	a.Say("stopping; open runs carry on when a worker is back")
	return nil
}

// startLog replaces the quiet log of other commands. In JSON, what the command says becomes records too.
func (a commands) startLog() error {
	var level slog.Level
	if err := level.UnmarshalText([]byte(a.Settings.LogLevel)); err != nil {
		return app.BadCallf("unknown log level %q: use debug, info, warn or error", a.Settings.LogLevel)
	}
	options := &slog.HandlerOptions{Level: level}
	switch a.Settings.LogFormat {
	case "text":
		*a.Log = *slog.New(slog.NewTextHandler(a.Stderr, options))
	case "json":
		*a.Log = *slog.New(slog.NewJSONHandler(a.Stderr, options))
		a.Stderr = slog.NewLogLogger(slog.NewJSONHandler(a.Stderr, nil), slog.LevelInfo).Writer()
	default:
		return app.BadCallf("unknown log format %q: use text or json", a.Settings.LogFormat)
	}
	a.TemporalLog = a.Log
	return nil
}

// announcePolicy lets a later policy supersede this worker's. A worker that is stale already
// still starts, since it reads its file afresh for each run.
func (a commands) announcePolicy(ctx context.Context, book *ledger.Ledger, p *policy.Policy) error {
	err := book.Use(ctx, a.Settings.TaskQueue, p)
	if _, stale := errors.AsType[ledger.Superseded](err); stale {
		a.Log.Warn("this worker leaves all runs to others", "reason", err)
		return nil
	}
	return err
}

func (a commands) applyOwnSchedules(ctx context.Context, c app.Cluster, p *policy.Policy) error {
	states, err := a.applyPolicy(ctx, c, p, false)
	for _, s := range states {
		line := "schedule " + s.Name + " " + cmp.Or(s.Change, "is "+string(s.Standing))
		if s.Standing != schedule.Unwanted && len(s.NextRuns) > 0 {
			line += "; its next run is at " + human.Moment(s.NextRuns[0])
		}
		a.Say(line)
	}
	return err
}

// followPolicy announces each edit of the policy, so that a later one can supersede it. With a local Temporal it applies the edit.
func (a commands) followPolicy(ctx context.Context, c app.Cluster, book *ledger.Ledger, applied *policy.Policy) {
	for pace.Sleep(ctx, policyPoll) == nil {
		p, err := a.LoadPolicy()
		if err != nil || schedule.Same(p, applied) && p.Edition == applied.Edition {
			continue // /readyz tells of a broken policy
		}
		if c.Local != nil {
			err = a.applyOwnSchedules(ctx, c, p)
		} else {
			err = a.announcePolicy(ctx, book, p)
		}
		if err == nil {
			applied = p
		} else if ctx.Err() == nil {
			a.Log.Warn("the changed policy was not applied", "error", err)
		}
	}
}
