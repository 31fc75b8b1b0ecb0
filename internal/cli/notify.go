package cli

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/ebb/ebb/internal/cli/app"
	"github.com/ebb/ebb/internal/ops/notify"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
)

func (a commands) notifyCommand() *cobra.Command {
	return app.Group("notify", "Try the policy's webhooks", app.Command("test", "Post a test message to each webhook, from this machine", a.tryWebhooks))
}

func (a commands) tryWebhooks(ctx context.Context) error {
	p, err := a.LoadPolicy()
	if err != nil {
		return err
	}
	if len(p.Notify) == 0 {
		return policy.Position{File: p.File}.Errorf("the policy has no webhook: add notify: [{url_env: NAME}], and put the URL into that variable")
	}
	result := notify.TryEach(ctx, p, a.facts(notify.Notice{}))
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

func (a commands) warnOfUnsetWebhooks(p *policy.Policy) {
	for _, hook := range p.Notify {
		if err := notify.CheckVariable(hook.URLEnv); err != nil {
			a.Say("warning: this worker cannot notify: " + err.Error())
		}
	}
}
