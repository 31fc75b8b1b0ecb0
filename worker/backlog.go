package worker

import (
	"context"
	"crypto/rand"
	"time"

	"go.temporal.io/sdk/client"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/pace"
	"github.com/ebb/ebb/internal/engine/tenant"
	"github.com/ebb/ebb/internal/ops/notify"
	"github.com/ebb/ebb/internal/ops/planning"
	"github.com/ebb/ebb/internal/ops/recorded"
	"github.com/ebb/ebb/internal/ops/status"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/stores"
	"github.com/ebb/ebb/job"
)

const (
	// backlogInterval is how often the gauges are read afresh, and runPoll how soon after a run.
	backlogInterval = 5 * time.Minute
	runPoll         = 2 * time.Second
	// countingShare bounds the share of its time that a worker spends on counting: one part in this many.
	countingShare = 20
)

// watchBacklog keeps the gauges and the recorded status fresh: at the start, after each run, and every backlogInterval.
// It also has the webhooks told of rules that fall behind between runs.
func (w *Worker) watchBacklog(ctx context.Context) {
	var gauges status.Gauges
	if !w.options.NoGauges {
		withdraw, err := gauges.Publish(ctx)
		w.warn(ctx, "the gauges are missing", err)
		defer withdraw()
	}
	book := ledger.New(w.background)
	var read, told, lastEnd time.Time
	for rest := time.Duration(0); pace.Sleep(ctx, rest) == nil; {
		rest = runPoll
		ended, err := book.LastEnd(ctx)
		if err != nil || gauges.ReadRuns(ctx, book) != nil || ended.Equal(lastEnd) && time.Since(read) < backlogInterval {
			continue // a database that is away would fill the log
		}
		read, lastEnd = time.Now(), ended
		p, err := stores.Load(w.options.PolicyFile)
		notifies := err == nil && p.Notifies(policy.EventBehind)
		// These need no policy, so they are read even if it is broken.
		w.warn(ctx, "the failed starts, the holds or the erasures were not read", gauges.ReadTroubles(ctx, w.background, book))
		var now status.Status
		if err == nil {
			now, err = w.readStatus(ctx, book, p)
		}
		w.warn(ctx, "the backlog was not read", err)
		if err == nil {
			gauges.SetStatus(now)
		}
		if err == nil && notifies && read.Sub(told) >= backlogInterval {
			told = read
			w.warn(ctx, "the webhooks were not told which rules are behind", w.tellWhoIsBehind(ctx, book, now.Standings()))
		}
		rest = min(max(runPoll, countingShare*time.Since(read)), 2*backlogInterval)
	}
}

func (w *Worker) readStatus(ctx context.Context, book *ledger.Ledger, p *policy.Policy) (none status.Status, err error) {
	if p, err = tenant.Expand(ctx, w.background, p); err != nil {
		return none, err
	}
	planned, err := planning.Plan(ctx, w.background, p, planning.Request{KeepGoing: true})
	if err != nil {
		return none, err
	}
	planned.ExpectMetrics(ctx)
	q := status.QuestionOf(planned, w.options.TaskQueue)
	now, err := status.Read(ctx, w.background, q)
	if err == nil {
		w.warn(ctx, "the status was not recorded", recorded.SaveStatus(ctx, book, q, now))
	}
	return now, err
}

// tellWhoIsBehind starts a notification if a rule has fallen behind or caught up. If several workers do, the ledger lets one tell.
func (w *Worker) tellWhoIsBehind(ctx context.Context, book *ledger.Ledger, rules []status.Rule) error {
	troubles, err := book.Troubles(ctx, w.options.TaskQueue)
	if err != nil || !notify.HasNews(rules, troubles) {
		return err
	}
	_, err = w.client.ExecuteWorkflow(ctx, client.StartWorkflowOptions{
		ID: job.NotifyID(w.options.TaskQueue, "behind-"+rand.Text()), TaskQueue: w.options.TaskQueue,
		StaticSummary: "tell the webhooks which rules are behind",
	}, job.Notify, notify.Notice{})
	return err
}
