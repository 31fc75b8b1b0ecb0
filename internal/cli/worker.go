package cli

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/ebb/ebb/internal/cli/app"
	"github.com/ebb/ebb/internal/metrics"
	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/internal/telemetry"
	"github.com/ebb/ebb/worker"
)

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
	p, err := a.PlanEach(ctx)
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
	p.ExpectMetrics(metrics.OfDatabase(ctx, postgres.DatabaseName(a.Pool), a.Settings.TaskQueue))
	if c.Local != nil {
		a.Say(fmt.Sprintf("Temporal is at %s, and its Web UI at %s", c.Local.Address, c.Local.UI))
	}
	err = a.LaunchWorker(ctx, c, worker.Options{
		ApplySchedules: c.Local != nil, TakeOverSchedules: a.ownsAllSchedules(c), NoGauges: listener == nil && !telemetry.SendsMetrics(),
	})
	if err != nil {
		return err
	}
	if listener != nil {
		a.serveEndpoints(ctx, listener, c, metricsPage)
	}
	a.Say(fmt.Sprintf("serving task queue %q for %s", a.Settings.TaskQueue, postgres.Address(a.Pool)))
	select {
	case err := <-c.Lost():
		return err
	case <-ctx.Done():
		a.Say("stopping; open runs carry on when a worker is back")
		return nil
	}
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
