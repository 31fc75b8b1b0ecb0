package activities

import (
	"context"
	"errors"
	"slices"
	"time"

	"go.temporal.io/sdk/activity"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/metrics"
	"github.com/ebb/ebb/internal/ops/recorded"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/job"
)

// Begun is a run and its rules, each after those that it waits for.
type Begun struct {
	Run   Run    `json:"run"`
	Steps []Step `json:"steps"`
	// AtOnce is how many rules may work at a time.
	AtOnce int `json:"at_once,omitempty"`
	// StartedBy is who the ledger says started the run.
	StartedBy string `json:"started_by,omitempty"`
	// Skipped means that the run has ended already, on a day that its schedule leaves out.
	Skipped bool `json:"skipped,omitempty"`
}

// Step is what a workflow needs to know of a rule.
type Step struct {
	Rule   string `json:"rule"`
	Action string `json:"action,omitempty"`
	// Branch is "" for an archive rule.
	Branch string   `json:"branch,omitempty"`
	After  []string `json:"after,omitempty"`
	// Undo means that a delete rule's rows go through segments, as an archive rule's do.
	Undo bool `json:"undo,omitempty"`
	// Tenants means that Rule names a template, whose rules NextTenants lists.
	Tenants bool `json:"tenants,omitempty"`
}

type passingKey struct{}

// Passing marks the activities of a worker that ends with one command, and so begins no scheduled run.
func Passing(ctx context.Context) context.Context { return context.WithValue(ctx, passingKey{}, true) }

// choose picks a job's rules.
func choose(p *policy.Policy, jobName string, names []string) ([]*policy.Rule, error) {
	action, limited := map[string]policy.Action{job.ArchiveJob: policy.ActionArchive, job.DeleteJob: policy.ActionDelete}[jobName]
	belongs := func(other policy.Action) bool { return other == action || other.Batched() && action.Batched() }
	if limited && len(names) == 0 {
		names = ruleNames(p, func(r policy.Rule) bool { return belongs(r.Action) && !r.Keep.Forever })
		if len(names) == 0 {
			return nil, nil
		}
	}
	chosen, err := p.Select(names)
	if i := slices.IndexFunc(chosen, func(r *policy.Rule) bool { return !belongs(r.Action) }); limited && i >= 0 {
		return nil, policy.Position{}.Errorf("%s runs only %s rules, and %q is not one: start %s instead", jobName, action, chosen[i].Name, job.Housekeeping)
	}
	return chosen, err
}

func ruleNames(p *policy.Policy, wanted func(policy.Rule) bool) []string {
	names := []string{}
	for _, rule := range p.Rules {
		if wanted(rule) {
			names = append(names, rule.Name)
		}
	}
	return names
}

func entryOf(rule *plan.Rule, window time.Duration) ledger.Entry {
	entry := ledger.Entry{Rule: rule.Name, Action: string(rule.Action), Cutoff: rule.Cutoff, Lanes: rule.Pace.Workers, Tables: rule.TableNames(), Window: window}
	entry.Template, entry.Schema = rule.Template, rule.TemplateSchema()
	entry.TombstoneTable = rule.TombstoneTables()
	return entry
}

func stepOf(rule *plan.Rule) Step {
	step := Step{Rule: rule.Name, Action: string(rule.Action), After: rule.Awaits(), Undo: rule.KeepsUndo()}
	if rule.Action.Batched() {
		step.Branch = string(rule.Branch)
	}
	return step
}

// Ending is the status and the reason that a run's open rules get.
type Ending struct {
	Run    Run        `json:"run"`
	Status job.Status `json:"status"`
	Reason string     `json:"reason"`
}

// Over reports whether the run has ended, as it does when it is cancelled or its window closes.
func (a *Activities) Over(ctx context.Context, ref Run) (over bool, err error) {
	return perform(ctx, func(ctx context.Context) (bool, error) {
		run, err := a.findRun(ctx, ref)
		if err != nil {
			return false, err
		}
		return a.ledger.Over(ctx, run.ID)
	})
}

// Stop ends a run in the ledger. After it, no batch of the run commits.
func (a *Activities) Stop(ctx context.Context, ending Ending) error {
	return classify(ctx, withHeartbeat(ctx, nil, func(ctx context.Context) error { return a.stop(ctx, ending) }))
}

func (a *Activities) stop(ctx context.Context, ending Ending) error {
	run, err := a.findRun(ctx, ending.Run)
	if err != nil {
		return err
	}
	return a.ledger.End(ctx, run.ID, ending.Status, ending.Reason)
}

// Finished is the report on a run's rules, and the names of the follow-ups that are still to do.
type Finished struct {
	job.Report
	FollowUps []string `json:"follow_ups,omitempty"`
}

// Finish ends a run in the ledger, and reports.
func (a *Activities) Finish(ctx context.Context, ending Ending) (Finished, error) {
	return perform(ctx, func(ctx context.Context) (finished Finished, err error) {
		if err := a.stop(ctx, ending); err != nil {
			return finished, err
		}
		r, err := a.readEndedRun(ctx, ending.Run)
		if err != nil {
			return finished, err
		}
		if err := errors.Join(a.ledger.Tidy(ctx, r.ID), a.ledger.ForgetOldMoves(ctx), recorded.SaveRun(ctx, a.ledger, r.policy, r.report)); err != nil {
			activity.GetLogger(ctx).Warn("the ledger was not tidied", "run", r.ID, "error", err)
		}
		for _, f := range followUps {
			if f.applies(a, ctx, r) {
				finished.FollowUps = append(finished.FollowUps, f.name)
			}
		}
		if finished.FollowUps == nil {
			if err := a.ledger.EndFollowing(ctx, r.ID); err != nil {
				return finished, err
			}
		}
		announce(ctx, r.report)
		finished.Report = withFewTenants(r.report)
		return finished, nil
	})
}

// announce tells the log and the metrics how a run ended.
func announce(ctx context.Context, report job.Report) {
	log := activity.GetLogger(ctx)
	for _, rule := range report.Rules {
		metrics.RuleEnded(ctx, rule.Rule, rule.Status)
		write := log.Info
		if rule.Status == job.StatusFailed {
			write = log.Error
		}
		write("rule ended", "run", report.Run, "rule", rule.Rule, "status", rule.Status, "reason", rule.Reason,
			"units", rule.Tables[0].Done(), "kept", rule.Kept.Total(), "seconds", rule.Seconds)
	}
	log.Info("run ended", "run", report.Run, "status", report.Status)
}
