// Package notify tells webhooks how runs end and which rules are behind.
package notify

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/human"
	"github.com/ebb/ebb/internal/ops/status"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/job"
)

// Recovered is the event that ends a trouble. It goes to each webhook that listens for the trouble.
const Recovered policy.Event = "recovered"

// wholeRun stands in the place of a rule's name for a run that had no report.
const wholeRun = ""

// Notice is what may be worth telling. With neither a report nor a failure, it asks which rules are behind.
type Notice struct {
	// Report may be an Excerpt.
	Report *job.Report `json:"report,omitempty"`
	// Failure says why a run ended with no report.
	Failure   string `json:"failure,omitempty"`
	StartedBy string `json:"started_by,omitempty"`
}

// Facts is all that the messages of one notice are made of.
type Facts struct {
	Notice
	// ID is the same each time that the notice is composed.
	ID        string
	Database  string
	TaskQueue string
	// Standings has the rules that were examined, behind or not.
	Standings []status.Rule
}

// item is one line of a message.
type item struct {
	// topic is what a webhook must listen for, and event is what has happened to it.
	topic, event policy.Event
	rule, text   string
}

// Compose returns a message for each webhook that has something to hear, and records in troubles what has been told.
func Compose(f Facts, hooks []policy.Webhook, troubles ledger.Troubles) (messages []Message) {
	items := slices.Concat(f.outcomes(troubles), f.behindOrCaughtUp(troubles))
	// Bad news comes first, since a long message is cut short.
	order := []policy.Event{policy.EventFailed, policy.EventUnfinished, policy.EventBehind, Recovered, policy.EventCompleted}
	slices.SortStableFunc(items, func(a, b item) int { return slices.Index(order, a.event) - slices.Index(order, b.event) })
	for _, hook := range hooks {
		wanted := slices.DeleteFunc(slices.Clone(items), func(i item) bool { return !slices.Contains(hook.On, i.topic) })
		if len(wanted) > 0 {
			messages = append(messages, Message{URLEnv: hook.URLEnv, Format: hook.Format, Body: f.body(wanted)})
		}
	}
	return messages
}

func (f Facts) outcomes(troubles ledger.Troubles) (items []item) {
	begin := func(topic policy.Event, rule, text string) {
		troubles.Open(rule, string(topic), f.ID)
		items = append(items, item{topic, topic, rule, text})
	}
	end := func(topic policy.Event, rule, text string) {
		if troubles.Close(rule, string(topic), f.ID) {
			items = append(items, item{topic, Recovered, rule, text})
		}
	}
	if f.Failure != "" {
		begin(policy.EventFailed, wholeRun, "A run failed: "+f.Failure)
	}
	if f.Report == nil {
		return items
	}
	end(policy.EventFailed, wholeRun, "Runs have recovered: they start and report again.")
	var rows int64
	for _, rule := range f.Report.Rules {
		switch rule.Status {
		case job.StatusCompleted:
			end(policy.EventFailed, rule.Rule, "Rule "+rule.Rule+" has recovered.")
			end(policy.EventUnfinished, rule.Rule, "Rule "+rule.Rule+" has recovered.")
		case job.StatusFailed:
			begin(policy.EventFailed, rule.Rule, "Rule "+rule.Rule+" failed: "+rule.Reason)
		default:
			begin(policy.EventUnfinished, rule.Rule, "Rule "+rule.Rule+" is unfinished: "+rule.Reason)
		}
		for _, table := range rule.Tables {
			rows += table.Deleted
		}
	}
	switch {
	case f.Report.Status == job.StatusUnfinished && !slices.ContainsFunc(f.Report.Rules, isException):
		begin(policy.EventUnfinished, wholeRun, "The run is unfinished: "+strings.Join(f.Report.Notes, "; "))
	case f.Report.Status == job.StatusCompleted:
		end(policy.EventUnfinished, wholeRun, "Runs have recovered: they finish again.")
		// No rule has this name, so the line is never taken for a repetition.
		items = append(items, item{policy.EventCompleted, policy.EventCompleted, "*", fmt.Sprintf("Rows removed: %s.", human.Count(rows))})
	}
	return items
}

func isException(rule job.RuleReport) bool { return rule.Status != job.StatusCompleted }

// behindOrCaughtUp tells of a rule, or of the erasures, once when it falls behind, and once when it has caught up.
func (f Facts) behindOrCaughtUp(troubles ledger.Troubles) (items []item) {
	const topic = policy.EventBehind
	for _, rule := range f.Standings {
		behind, caughtUp := "Rule "+rule.Rule+" is behind: ", "Rule "+rule.Rule+" is no longer behind."
		if rule.Rule == status.Erasures {
			behind, caughtUp = "Erasures are behind: ", "Erasures are no longer behind."
		}
		switch {
		case rule.Behind && troubles.Open(rule.Rule, string(topic), f.ID):
			items = append(items, item{topic, topic, rule.Rule, behind + whyBehind(rule)})
		case !rule.Behind && troubles.Close(rule.Rule, string(topic), f.ID):
			items = append(items, item{topic, Recovered, rule.Rule, caughtUp})
		}
	}
	return items
}

func whyBehind(rule status.Rule) string {
	if rule.Cause == status.WrongAge {
		return "its ages look wrong: ebb status says how" // the finding quotes ages
	}
	return rule.Why
}

// HasNews reports whether any rule has fallen behind or caught up since webhooks were last told.
func HasNews(rules []status.Rule, troubles ledger.Troubles) bool {
	return slices.ContainsFunc(rules, func(rule status.Rule) bool {
		return rule.Behind != troubles.IsOpen(rule.Rule, string(policy.EventBehind))
	})
}
