package cli

import (
	"context"
	"errors"
	"io"
	"sync/atomic"
	"time"

	"github.com/ebb/ebb/internal/cli/app"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/pace"
	"github.com/ebb/ebb/internal/metrics"
	"github.com/ebb/ebb/internal/ops/status"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/telemetry"
)

const (
	// backlogInterval is how often the gauges are read afresh, and runPoll how soon after a run.
	backlogInterval = 5 * time.Minute
	runPoll         = 2 * time.Second
	// countingShare bounds the share of its time that a worker spends on counting: one part in this many.
	countingShare = 20
)

func expectMetrics(ctx context.Context, p app.Planned) {
	for name := range p.Broken {
		metrics.Expect(ctx, name, false, nil)
	}
	for _, rule := range p.Rules {
		metrics.Expect(ctx, rule.Name, rule.Archives(), rule.TableNames())
	}
}

// watchBacklog keeps the gauges fresh: at the start, after each run, and every backlogInterval.
// It also has the webhooks told of rules that fall behind between runs.
func (a commands) watchBacklog(ctx context.Context, c app.Cluster, book *ledger.Ledger) {
	var latest atomic.Pointer[status.Status]
	var gauges status.LedgerGauges
	if err := errors.Join(status.Publish(&latest), gauges.Publish(a.Settings.TaskQueue)); err != nil {
		a.Log.Warn("some gauges are missing", "error", err)
	}
	warn := func(what string, err error) {
		if err != nil && ctx.Err() == nil {
			a.Log.Warn(what, "error", err)
		}
	}
	quiet := commands{&app.App{Settings: a.Settings, Pool: a.Pool, Stderr: io.Discard}} // the policy's warnings have been said once
	var read, told, lastEnd time.Time
	for rest := time.Duration(0); pace.Sleep(ctx, rest) == nil; {
		rest = runPoll
		ended, err := book.LastEnd(ctx)
		if err != nil || gauges.ReadRuns(ctx, book) != nil || ended.Equal(lastEnd) && time.Since(read) < backlogInterval {
			continue // /readyz tells of a database that is away
		}
		read, lastEnd = time.Now(), ended
		if !a.isWatched() {
			continue
		}
		// A policy that cannot be read has no status, so these come first.
		warn("the failed starts, the holds or the erasures were not read", gauges.ReadRest(ctx, a.Pool, book))
		p, now, err := quiet.readStatus(ctx, nil)
		warn("the backlog was not read", err)
		if err == nil {
			expectMetrics(ctx, p)
			latest.Store(&now)
		}
		if err == nil && p.Policy.Notifies(policy.EventBehind) && read.Sub(told) >= backlogInterval {
			told = read
			warn("the webhooks were not told which rules are behind", a.tellOfArrears(ctx, c, book, now.Rules))
		}
		rest = min(max(runPoll, countingShare*time.Since(read)), 2*backlogInterval)
	}
}

// isWatched reports whether anyone could hear of the backlog.
func (a commands) isWatched() bool {
	if a.Settings.Listen != "off" || telemetry.SendsMetrics() {
		return true
	}
	p, err := a.LoadPolicy()
	return err == nil && p.Notifies(policy.EventBehind)
}
