package notify

import (
	"context"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/job"
)

// The messages in this file are posted at once and only once, with no workflow to try them again.

// Delivery is what became of one test message.
type Delivery struct {
	URLEnv    string `json:"url_env"`
	Delivered bool   `json:"delivered"`
	Error     string `json:"error,omitempty"`
}

// Deliveries is the outcome of a test of all webhooks.
type Deliveries struct {
	Status   job.Status `json:"status"`
	Webhooks []Delivery `json:"webhooks"`
}

// TryEach posts a test message to each of the policy's webhooks.
func TryEach(ctx context.Context, p *policy.Policy, facts Facts) Deliveries {
	result := Deliveries{Status: job.StatusCompleted}
	for _, hook := range p.Notify {
		tried := Delivery{URLEnv: hook.URLEnv, Delivered: true}
		if err := Post(ctx, Trial(facts, hook)); err != nil {
			result.Status, tried.Delivered, tried.Error = job.StatusFailed, false, err.Error()
		}
		result.Webhooks = append(result.Webhooks, tried)
	}
	return result
}

// TellOfFailedStart posts about a run that never reached Temporal. The ledger may be nil.
func TellOfFailedStart(ctx context.Context, book *ledger.Ledger, p *policy.Policy, facts Facts, say func(string)) {
	if len(p.Notify) == 0 {
		return
	}
	for _, message := range Compose(facts, p.Notify, ledger.Troubles{}) {
		if err := Post(ctx, message); err != nil {
			say("warning: " + err.Error())
		}
	}
	if book != nil {
		// This only makes the next run say that it has recovered.
		_ = book.UpdateTroubles(ctx, facts.TaskQueue, func(troubles ledger.Troubles) { Compose(facts, nil, troubles) })
	}
}
