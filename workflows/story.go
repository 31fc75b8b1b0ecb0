package workflows

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/ebb/ebb/activities"
	"github.com/ebb/ebb/job"
)

// This file makes a run tell of itself: in Temporal's listings, and to the policy's webhooks. None of it can fail a run.

const (
	// maxRuleBytes keeps a list of rules under Temporal's limit of 2 kB for one search attribute.
	maxRuleBytes = 1800
	// maxKeyword is the most characters that Temporal's SQL stores take for a keyword.
	maxKeyword = 255
	// maxExceptions is how many rules that did not complete a run's memo names.
	maxExceptions = 10
)

var (
	ruleKey      = temporal.NewSearchAttributeKeyKeywordList(job.SearchRule)
	outcomeKey   = temporal.NewSearchAttributeKeyKeyword(job.SearchOutcome)
	startedByKey = temporal.NewSearchAttributeKeyKeyword(job.SearchStartedBy)
)

// story is what one run tells.
type story struct {
	startedBy string
	// skipped is a day that the schedule leaves out, which is no news for a webhook.
	skipped bool
}

// beginStory follows Begin, whether or not that failed.
func beginStory(ctx workflow.Context, request job.Request, begun activities.Begun) story {
	s := story{startedBy: clip(cmp.Or(begun.StartedBy, request.StartedBy, activities.AnonymousStarter), maxKeyword), skipped: begun.Skipped}
	if findAudience(ctx).Searchable {
		_ = workflow.UpsertTypedSearchAttributes(ctx, ruleKey.ValueSet(searchable(rulesOf(begun.Steps))), startedByKey.ValueSet(s.startedBy)) // fails for an empty list of updates only
	}
	return s
}

// end tells how the run ended, or why it has no report.
func (s story) end(ctx workflow.Context, report job.Report, failure error) {
	notice, outcome := activities.NoticeOf(report, s.startedBy), report.Status
	memo := map[string]any{"started_by": s.startedBy}
	if failure != nil {
		outcome, notice.Report = job.StatusFailed, nil
		_, notice.Failure = outcomeOf(failure)
		memo["why"] = []string{clip(notice.Failure, maxKeyword)}
	} else {
		memo["run"] = report.Run
	}
	memo["outcome"] = outcome
	var rules []string
	for _, rule := range report.Rules {
		if rule.Status != job.StatusCompleted {
			rules = append(rules, rule.Rule)
		}
	}
	if len(rules) > 0 {
		memo["why"] = exceptions(report)
	}
	audience := findAudience(ctx)
	if audience.Webhooks && !s.skipped {
		startNotifying(ctx, notice)
	}
	_ = workflow.UpsertMemo(ctx, memo) // text and numbers always encode
	if audience.Searchable {
		updates := []temporal.SearchAttributeUpdate{outcomeKey.ValueSet(string(outcome))}
		if len(rules) > 0 { // a broken rule had no step, and is the likeliest to be looked for
			known, _ := workflow.GetTypedSearchAttributes(ctx).GetKeywordList(ruleKey)
			updates = append(updates, ruleKey.ValueSet(searchable(append(rules, known...))))
		}
		_ = workflow.UpsertTypedSearchAttributes(ctx, updates...)
	}
}

func exceptions(report job.Report) (lines []string) {
	for _, rule := range report.Rules {
		if rule.Status != job.StatusCompleted && len(lines) < maxExceptions {
			lines = append(lines, clip(fmt.Sprintf("%s %s: %s", rule.Rule, rule.Status, rule.Reason), maxKeyword))
		}
	}
	return lines
}

// findAudience finds none if it fails.
func findAudience(ctx workflow.Context) (audience activities.Audience) {
	ctx = workflow.WithLocalActivityOptions(ctx, workflow.LocalActivityOptions{
		Summary: "look for search attributes and webhooks", StartToCloseTimeout: 30 * time.Second, RetryPolicy: &temporal.RetryPolicy{MaximumAttempts: 3},
	})
	_ = workflow.ExecuteLocalActivity(ctx, "FindAudience").Get(ctx, &audience)
	return audience
}

// offerDetails names the run in the Web UI. The worker reads the number back, and adds the counts when someone looks.
func offerDetails(ctx workflow.Context, run activities.Run) {
	workflow.SetCurrentDetails(ctx, fmt.Sprintf("Run %d: `ebb runs %[1]d` has its counts.", run.ID))
}

// childAttributes lets a child be found by its rules, if its parent can.
func childAttributes(ctx workflow.Context, rules []string) temporal.SearchAttributes {
	if !workflow.GetTypedSearchAttributes(ctx).ContainsKey(ruleKey) {
		return temporal.SearchAttributes{}
	}
	return temporal.NewSearchAttributes(ruleKey.ValueSet(searchable(rules)))
}

func rulesOf(steps []activities.Step) (rules []string) {
	for _, step := range steps {
		rules = append(rules, step.Rule)
	}
	return rules
}

// searchable returns as many of the rules as fit into a search attribute, each once.
func searchable(rules []string) []string {
	fitting, size := []string{}, 0
	for _, rule := range rules {
		if slices.Contains(fitting, rule) {
			continue
		}
		if size += len(rule) + len(`"",`); size > maxRuleBytes {
			break
		}
		fitting = append(fitting, rule)
	}
	return fitting
}

func clip(text string, most int) string {
	runes := []rune(text)
	return string(runes[:min(len(runes), most)])
}
