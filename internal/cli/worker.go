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

	"github.com/ebb/ebb/internal/cli/report"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/pace"
	"github.com/ebb/ebb/internal/ops/schedule"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
)

// policyPoll is how soon a worker with a local Temporal applies changed schedules.
const policyPoll = 2 * time.Second

func (a *app) workerCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "worker",
		Short: "Serve jobs until stopped",
		Long: "Serve jobs until stopped, and offer /metrics, /healthz and /readyz.\n\n" +
			"With no Temporal address set, it also runs a local Temporal and keeps its schedules in step with the policy.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.serve(cmd.Context()) },
	}
	flags, s := cmd.Flags(), &a.settings
	flags.StringVar(&s.Listen, "listen", s.Listen, "HOST:PORT for metrics and health, or off (EBB_LISTEN; default "+defaultListen+")")
	flags.StringVar(&s.LogFormat, "log-format", cmp.Or(s.LogFormat, "text"), "text or json (EBB_LOG_FORMAT)")
	flags.StringVar(&s.LogLevel, "log-level", cmp.Or(s.LogLevel, "info"), "debug, info, warn or error (EBB_LOG_LEVEL)")
	return cmd
}

func (a *app) serve(ctx context.Context) error {
	if err := a.startLog(); err != nil {
		return err
	}
	listener, err := a.listen()
	if err != nil {
		return err
	}
	p, err := a.planEach(ctx, nil, time.Time{})
	if err != nil {
		return err
	}
	a.warnOfBroken(p)
	metricsPage := a.measure(ctx)
	c, err := a.temporal(ctx)
	if err != nil {
		return err
	}
	book, err := a.openLedger(ctx)
	if err != nil {
		return err
	}
	expectMetrics(ctx, p)
	// The policy is applied first, so that a run that has been waiting does not find it superseded.
	if c.local != nil {
		a.say(fmt.Sprintf("Temporal is at %s, and its Web UI at %s", c.local.Address, c.local.UI))
		if err := a.applyOwnSchedules(ctx, c, p.policy); err != nil && ctx.Err() == nil {
			return err
		}
	} else if err := a.announcePolicy(ctx, book, p.policy); err != nil {
		return err
	}
	if err := a.launchWorker(ctx, c, false); err != nil {
		return err
	}
	var chores sync.WaitGroup
	defer chores.Wait()
	if listener != nil {
		a.serveEndpoints(ctx, listener, c, metricsPage)
	}
	if c.local != nil {
		chores.Go(func() { a.followSchedules(ctx, c, p.policy) })
	}
	chores.Go(func() { a.watchBacklog(ctx, book) })
	a.say(fmt.Sprintf("serving task queue %q for %s", a.settings.TaskQueue, postgres.Address(a.pool)))
	chores.Go(func() { a.tendQueues(ctx, c) })
	<-ctx.Done()
	a.say("stopping; open runs carry on when a worker is back")
	return nil
}

// startLog replaces the quiet log of other commands. In JSON, what the command says becomes records too.
func (a *app) startLog() error {
	var level slog.Level
	if err := level.UnmarshalText([]byte(a.settings.LogLevel)); err != nil {
		return badCallf("unknown log level %q: use debug, info, warn or error", a.settings.LogLevel)
	}
	options := &slog.HandlerOptions{Level: level}
	switch a.settings.LogFormat {
	case "text":
		*a.log = *slog.New(slog.NewTextHandler(a.stderr, options))
	case "json":
		*a.log = *slog.New(slog.NewJSONHandler(a.stderr, options))
		a.stderr = slog.NewLogLogger(slog.NewJSONHandler(a.stderr, nil), slog.LevelInfo).Writer()
	default:
		return badCallf("unknown log format %q: use text or json", a.settings.LogFormat)
	}
	a.temporalLog = a.log
	return nil
}

// announcePolicy lets a later policy supersede this worker's. A worker that is stale already
// still starts, since it reads its file afresh for each run.
func (a *app) announcePolicy(ctx context.Context, book *ledger.Ledger, p *policy.Policy) error {
	err := book.Use(ctx, a.settings.TaskQueue, p)
	if _, stale := errors.AsType[ledger.Superseded](err); stale {
		a.log.Warn("this worker leaves all runs to others", "reason", err)
		return nil
	}
	return err
}

func (a *app) applyOwnSchedules(ctx context.Context, c cluster, p *policy.Policy) error {
	states, err := a.applyPolicy(ctx, c, p, false)
	for _, s := range states {
		line := "schedule " + s.Name + " " + cmp.Or(s.Change, "is "+string(s.Standing))
		if s.Standing != schedule.Unwanted && len(s.NextRuns) > 0 {
			line += "; its next run is at " + report.Moment(s.NextRuns[0])
		}
		a.say(line)
	}
	return err
}

// followSchedules applies the policy again whenever it has changed.
func (a *app) followSchedules(ctx context.Context, c cluster, applied *policy.Policy) {
	for pace.Sleep(ctx, policyPoll) == nil {
		p, err := policy.Load(a.settings.Policy)
		if err != nil || schedule.Same(p, applied) && ledger.Edition(p) == ledger.Edition(applied) {
			continue // /readyz tells of a broken policy
		}
		if err := a.applyOwnSchedules(ctx, c, p); err == nil {
			applied = p
		} else if ctx.Err() == nil {
			a.log.Warn("the changed policy was not applied", "error", err)
		}
	}
}
