package activities

import (
	"context"
	"errors"
	"slices"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/engine/tenant"
	"github.com/ebb/ebb/internal/ops/notify"
	"github.com/ebb/ebb/internal/ops/status"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/job"
)

const (
	// countAfterRun is how long word of a run waits to say which of its rules are behind. A worker finds the rest later.
	countAfterRun = 10 * time.Second
	countAll      = 30 * time.Minute
	// ledgerTimeout keeps a database that is away from holding up the word of it.
	ledgerTimeout = 5 * time.Second
)

type (
	// Notice is the input of the workflow job.Notify.
	Notice = notify.Notice
	// Notification is one post to one webhook, which it knows by the name of a variable only.
	Notification = notify.Message
)

// NoticeOf is the notice of a run's end, at a size that any history can carry.
func NoticeOf(report job.Report, startedBy string) Notice {
	return Notice{Report: notify.Excerpt(report), StartedBy: startedBy}
}

// ComposeNotifications decides who hears what of a notice. It needs neither the database nor a sound
// policy file, since either may be the cause of the failure.
func (a *Activities) ComposeNotifications(ctx context.Context, notice Notice) ([]Notification, error) {
	return perform(ctx, func(ctx context.Context) (messages []Notification, _ error) {
		p := a.policies.lastSound()
		if p == nil {
			return nil, nil
		}
		a.completeReport(ctx, notice.Report)
		info, log := activity.GetInfo(ctx), activity.GetLogger(ctx)
		facts := notify.Facts{Notice: notice, ID: info.WorkflowExecution.RunID, Database: postgres.Address(a.pool), TaskQueue: info.TaskQueue}
		var err error
		if notice.Failure == "" && p.Notifies(policy.EventBehind) {
			if facts.Standings, err = a.standings(ctx, p, notice.Report); err != nil {
				log.Warn("the notification does not say which rules are behind", "error", err)
			}
		}
		bounded, cancel := context.WithTimeout(ctx, ledgerTimeout)
		defer cancel()
		err = a.ledger.UpdateTroubles(bounded, info.TaskQueue, func(troubles ledger.Troubles) {
			messages = notify.Compose(facts, p.Notify, troubles)
		})
		if err != nil {
			log.Warn("the notification is not in the ledger, so no word of a recovery may follow", "error", err)
			facts.Standings = nil // or each worker would tell of them again and again
			messages = notify.Compose(facts, p.Notify, ledger.Troubles{})
		}
		return messages, ctx.Err()
	})
}

// completeReport puts back the rules that an excerpt has lost, if the ledger answers.
func (a *Activities) completeReport(ctx context.Context, excerpt *job.Report) {
	if excerpt == nil || excerpt.RulesLeftOut == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, ledgerTimeout)
	defer cancel()
	if whole, err := a.ledger.Report(ctx, excerpt.Run); err == nil {
		excerpt.Rules, excerpt.RulesLeftOut = whole.Rules, 0
	}
}

// standings examines the rules of a run, or all if there is no report, and the erasures.
func (a *Activities) standings(ctx context.Context, p *policy.Policy, report *job.Report) ([]status.Rule, error) {
	p, err := tenant.Expand(ctx, a.pool, p)
	if err != nil {
		return nil, err
	}
	chosen, err := p.Select(nil)
	if err != nil {
		return nil, err
	}
	limit := countAll
	if report != nil {
		ran := map[string]bool{}
		for _, rule := range report.Rules {
			ran[rule.Rule] = true
		}
		limit, chosen = countAfterRun, slices.DeleteFunc(chosen, func(rule *policy.Rule) bool { return !ran[rule.Name] })
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	if err := a.checkCurrent(ctx, p); err != nil {
		return nil, err
	}
	q := status.Question{Policy: p, TaskQueue: activity.GetInfo(ctx).TaskQueue}
	if q.AsOf, err = plan.AsOf(ctx, a.pool, time.Time{}); err != nil {
		return nil, err
	}
	if q.Rules, q.Broken, err = tenant.BuildEach(ctx, a.pool, p, chosen, q.AsOf); err != nil {
		return nil, err
	}
	found, err := status.Read(ctx, a.pool, q)
	if err != nil {
		return nil, err
	}
	return found.Standings(), nil
}

// PostNotification tries once.
func (a *Activities) PostNotification(ctx context.Context, message Notification) error {
	return withRetryAdvice(withHeartbeat(ctx, nil, func(ctx context.Context) error { return notify.Post(ctx, message) }))
}

// withRetryAdvice passes a webhook's answer on to Temporal. Any other error is worth another attempt: another worker may have the variable.
func withRetryAdvice(err error) error {
	refusal, ok := errors.AsType[*notify.Refusal](err)
	if !ok {
		return err
	}
	return temporal.NewApplicationErrorWithOptions(refusal.Error(), "WebhookRefusal",
		temporal.ApplicationErrorOptions{NonRetryable: refusal.Permanent(), NextRetryDelay: refusal.RetryAfter})
}
