package cli

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"

	"github.com/spf13/cobra"
	"go.temporal.io/sdk/client"

	"github.com/ebb/ebb/internal/cli/app"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/ops/notify"
	"github.com/ebb/ebb/internal/ops/status"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/job"
)

func (a commands) notifyCommand() *cobra.Command {
	return app.Group("notify", "Try the policy's webhooks", app.Command("test", "Post a test message to each webhook, from this machine", a.tryWebhooks))
}

// delivery is what became of one test message.
type delivery struct {
	URLEnv    string `json:"url_env"`
	Delivered bool   `json:"delivered"`
	Error     string `json:"error,omitempty"`
}

func (a commands) tryWebhooks(ctx context.Context) error {
	p, err := a.LoadPolicy()
	if err != nil {
		return err
	}
	if len(p.Notify) == 0 {
		return policy.Position{File: p.File}.Errorf("the policy has no webhook: add notify: [{url_env: NAME}], and put the URL into that variable")
	}
	result := struct {
		Status   job.Status `json:"status"`
		Webhooks []delivery `json:"webhooks"`
	}{Status: job.StatusCompleted}
	for _, hook := range p.Notify {
		tried := delivery{URLEnv: hook.URLEnv, Delivered: true}
		if err := notify.Post(ctx, notify.Trial(a.facts(notify.Notice{}), hook)); err != nil {
			result.Status, tried.Delivered, tried.Error = job.StatusFailed, false, err.Error()
		}
		result.Webhooks = append(result.Webhooks, tried)
	}
	return app.ShowOutcome(a.App, result, result.Status, func(w io.Writer) {
		for _, tried := range result.Webhooks {
			if tried.Delivered {
				fmt.Fprintf(w, "the webhook in %s took the message\n", tried.URLEnv)
			} else {
				fmt.Fprintln(w, tried.Error)
			}
		}
	})
}

func (a commands) facts(notice notify.Notice) notify.Facts {
	facts := notify.Facts{Notice: notice, ID: rand.Text(), Database: "task queue " + a.Settings.TaskQueue, TaskQueue: a.Settings.TaskQueue}
	if a.Pool != nil {
		facts.Database = postgres.Address(a.Pool)
	}
	return facts
}

// tellOfFailedStart posts at once and only once, because the run never reached Temporal. The ledger may be nil.
func (a commands) tellOfFailedStart(ctx context.Context, book *ledger.Ledger, cause error) {
	p, _ := a.LoadPolicy()
	if p == nil || len(p.Notify) == 0 {
		return
	}
	facts := a.facts(notify.Notice{Failure: cause.Error(), StartedBy: app.Caller()})
	for _, message := range notify.Compose(facts, p.Notify, ledger.Troubles{}) {
		if err := notify.Post(ctx, message); err != nil {
			a.Say("warning: " + err.Error())
		}
	}
	if book != nil {
		// This only makes the next run say that it has recovered.
		_ = book.UpdateTroubles(ctx, a.Settings.TaskQueue, func(troubles ledger.Troubles) { notify.Compose(facts, nil, troubles) })
	}
}

func (a commands) warnOfUnsetWebhooks(p *policy.Policy) {
	for _, hook := range p.Notify {
		if err := notify.CheckVariable(hook.URLEnv); err != nil {
			a.Say("warning: this worker cannot notify: " + err.Error())
		}
	}
}

// tellOfArrears starts a notification if a rule has fallen behind or caught up. If several workers do, the ledger lets one tell.
func (a commands) tellOfArrears(ctx context.Context, c app.Cluster, book *ledger.Ledger, rules []status.Rule) error {
	troubles, err := book.Troubles(ctx, a.Settings.TaskQueue)
	if err != nil || !notify.HasNews(rules, troubles) {
		return err
	}
	_, err = c.ExecuteWorkflow(ctx, client.StartWorkflowOptions{
		ID: job.NotifyID(a.Settings.TaskQueue, "behind-"+rand.Text()), TaskQueue: a.Settings.TaskQueue,
		StaticSummary: "tell the webhooks which rules are behind",
	}, job.Notify, notify.Notice{})
	return err
}
