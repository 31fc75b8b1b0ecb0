package activities

import (
	"cmp"
	"context"
	"slices"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"github.com/ebb/ebb/dbschema"
	"github.com/ebb/ebb/internal/ledger"
	"github.com/ebb/ebb/internal/metrics"
	"github.com/ebb/ebb/internal/plan"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/job"
)

// Begun is a run and its rules, each after those that it waits for.
type Begun struct {
	Run   Run    `json:"run"`
	Steps []Step `json:"steps"`
}

// Step is what a workflow needs to know of a rule.
type Step struct {
	Rule string `json:"rule"`
	// Action is "archive" or "delete". It is empty in a run that release 0.1 began.
	Action string `json:"action,omitempty"`
	// Branch is "" for an archive rule.
	Branch string   `json:"branch,omitempty"`
	After  []string `json:"after,omitempty"`
}

type passingKey struct{}

// Passing marks the activities of a worker that ends with one command, and so begins no scheduled run.
func Passing(ctx context.Context) context.Context { return context.WithValue(ctx, passingKey{}, true) }

// Begin checks the request and the policy, fixes the run's moment, and records the run.
func (a *Activities) Begin(ctx context.Context, request job.Request) (begun Begun, err error) {
	if request.Schedule != "" && ctx.Value(passingKey{}) != nil {
		return begun, temporal.NewApplicationError("scheduled runs are left to ebb worker: start one", errorTransient)
	}
	err = attend(ctx, nil, func(ctx context.Context) (err error) {
		begun, err = a.begin(ctx, request)
		return err
	})
	return begun, classify(ctx, err)
}

func (a *Activities) begin(ctx context.Context, request job.Request) (Begun, error) {
	info := activity.GetInfo(ctx)
	p, err := policy.Load(a.policyFile)
	if err != nil {
		return Begun{}, err
	}
	if err := a.checkCaller(ctx, p, request); err != nil {
		return Begun{}, err
	}
	var window time.Duration
	if request.Window != "" {
		if window, err = policy.ParseWindow(request.Window); err != nil {
			return Begun{}, err
		}
	}
	chosen, err := choose(p, info.WorkflowType.Name, request.Rules)
	if err != nil {
		return Begun{}, err
	}
	if request.Schedule != "" {
		chosen = slices.DeleteFunc(chosen, func(r *policy.Rule) bool { return !policy.Schedule{Rules: request.Rules}.Covers(r.Name) })
	}
	asOf, err := plan.AsOf(ctx, a.pool, request.AsOf)
	if err != nil {
		return Begun{}, err
	}
	planned, err := plan.Build(ctx, a.pool, p, chosen, asOf)
	if err != nil {
		return Begun{}, err
	}
	if err := postgres.RequirePrimary(ctx, a.pool); err != nil {
		return Begun{}, err
	}
	if err := dbschema.Ledger.Migrate(ctx, a.pool); err != nil {
		return Begun{}, err
	}
	var begun Begun
	var entries []ledger.Entry
	for _, rule := range planned {
		entries, begun.Steps = append(entries, entryOf(rule, window)), append(begun.Steps, stepOf(rule))
	}
	run, err := a.ledger.Begin(ctx, ledger.Run{
		Job: info.WorkflowType.Name, WorkflowID: info.WorkflowExecution.ID, Execution: info.WorkflowExecution.RunID,
		StartedBy: cmp.Or(request.StartedBy, "a Temporal client"), PolicyHash: p.Hash, AsOf: asOf,
	}, entries)
	if err != nil {
		return Begun{}, err
	}
	if run.PolicyHash != p.Hash {
		return Begun{}, ledger.Unfinished("the policy changed while the run began: run again")
	}
	for _, rule := range planned {
		// After a retry, the first attempt's moment is the one that counts.
		if rule.AsOf.Equal(run.AsOf) && rule.Check() == nil {
			a.remember(run, rule)
		}
	}
	begun.Run = Run{ID: run.ID, Execution: run.Execution}
	activity.GetLogger(ctx).Info("run began", "run", run.ID, "started_by", run.StartedBy, "policy_hash", run.PolicyHash, "rules", len(entries))
	// Temporal skips a schedule's days by the time that a run was meant for, but it may begin later.
	if schedule := p.Schedule(request.Schedule); schedule != nil && schedule.Skips(run.AsOf) {
		return Begun{Run: begun.Run}, a.ledger.End(ctx, run.ID, job.StatusUnfinished, "schedule "+schedule.Name+" skips this day")
	}
	return begun, a.ledger.AbandonUnknown(ctx, run.ID, ruleNames(p, func(policy.Rule) bool { return true }))
}

// checkCaller makes sure that the plan which the caller has read is the one that will run.
func (a *Activities) checkCaller(ctx context.Context, p *policy.Policy, request job.Request) error {
	if request.PolicyHash != "" && request.PolicyHash != p.Hash {
		return wrongWorker{policy.Position{}.Errorf("the worker reads another policy than the caller (%s, not %s): give both the same file",
			p.Hash, request.PolicyHash)}
	}
	if request.Database == "" {
		return nil
	}
	identity, err := ledger.Identity(ctx, a.pool)
	if err == nil && identity != request.Database {
		return wrongWorker{policy.Position{}.Errorf("the worker serves another database than the caller (%s): give each database an EBB_TASK_QUEUE of its own",
			postgres.Address(a.pool))}
	}
	return err
}

// choose picks a job's rules.
func choose(p *policy.Policy, jobName string, names []string) ([]*policy.Rule, error) {
	action, limited := map[string]policy.Action{job.ArchiveJob: policy.ActionArchive, job.DeleteJob: policy.ActionDelete}[jobName]
	if limited && len(names) == 0 {
		if names = ruleNames(p, func(r policy.Rule) bool { return r.Action == action && !r.Keep.Forever }); len(names) == 0 {
			return nil, nil
		}
	}
	chosen, err := p.Select(names)
	if i := slices.IndexFunc(chosen, func(r *policy.Rule) bool { return r.Action != action }); limited && i >= 0 {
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
	if rule.TombstoneTable != nil {
		entry.TombstoneTable = rule.TombstoneTable.Display
	}
	return entry
}

func stepOf(rule *plan.Rule) Step {
	step := Step{Rule: rule.Name, Action: string(rule.Action), After: rule.After}
	if rule.Action == policy.ActionDelete {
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

// Stop ends a run in the ledger. After it, no batch of the run commits.
func (a *Activities) Stop(ctx context.Context, ending Ending) error {
	return classify(ctx, attend(ctx, nil, func(ctx context.Context) error { return a.stop(ctx, ending) }))
}

func (a *Activities) stop(ctx context.Context, ending Ending) error {
	run, err := a.findRun(ctx, ending.Run)
	if err != nil {
		return err
	}
	return a.ledger.End(ctx, run.ID, ending.Status, ending.Reason)
}

// Finish ends a run, settles the segments that it or an abandoned run left half done, and reports.
func (a *Activities) Finish(ctx context.Context, ending Ending) (report job.Report, err error) {
	err = attend(ctx, nil, func(ctx context.Context) (err error) {
		if err := a.stop(ctx, ending); err != nil {
			return err
		}
		if report, err = a.ledger.Report(ctx, ending.Run.ID); err != nil {
			return err
		}
		if err := a.ledger.Tidy(ctx, report.Run); err != nil {
			activity.GetLogger(ctx).Warn("the ledger was not tidied", "run", report.Run, "error", err)
		}
		return a.tendArchive(ctx, &report)
	})
	if err == nil {
		announce(ctx, report)
	}
	return report, classify(ctx, err)
}

// announce tells the log and the metrics how a run ended.
func announce(ctx context.Context, report job.Report) {
	log := activity.GetLogger(ctx)
	for _, rule := range report.Rules {
		metrics.RuleEnded(ctx, rule.Rule, rule.Status)
		say := log.Info
		if rule.Status == job.StatusFailed {
			say = log.Error
		}
		say("rule ended", "run", report.Run, "rule", rule.Rule, "status", rule.Status, "reason", rule.Reason,
			"units", rule.Tables[0].Deleted, "kept", rule.Kept.Total(), "seconds", rule.Seconds)
	}
	log.Info("run ended", "run", report.Run, "status", report.Status)
}
