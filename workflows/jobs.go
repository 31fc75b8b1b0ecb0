// Package workflows orchestrates runs. It is deterministic: no I/O and no SQL. Callers start its
// workflows by the names in package job.
//
//	Housekeeping
//	├─ ArchiveJob    one for each rule: Write -> Verify -> Delete, in several lanes
//	└─ DeleteJob
//	   ├─ DeleteBranch  control
//	   └─ DeleteBranch  data
package workflows

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/ebb/ebb/activities"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/job"
)

// deleteBranch is only ever started by DeleteJob.
const deleteBranch = "DeleteBranch"

// part is one workflow's share of a run.
type part struct {
	Run   activities.Run    `json:"run"`
	Steps []activities.Step `json:"steps"`
	// AtOnce bounds how many rules work at a time.
	AtOnce int `json:"at_once,omitempty"`
	// Done carries reports across a continue-as-new.
	Done []job.RuleReport `json:"done,omitempty"`
}

type body func(workflow.Context, part) ([]job.RuleReport, error)

// housekeep runs an ArchiveJob for each archive rule beside one DeleteJob.
func housekeep(ctx workflow.Context, p part) ([]job.RuleReport, error) {
	return inWaves(ctx, p, func(step activities.Step) child {
		if policy.Action(step.Action) == policy.ActionArchive {
			return child{job.ArchiveJob, "archive-" + step.Rule}
		}
		return child{job.DeleteJob, "delete"}
	})
}

// archiveRules works on one rule itself, and gives each of several a workflow of its own.
func archiveRules(ctx workflow.Context, p part) ([]job.RuleReport, error) {
	if isChild(ctx) {
		return runInOrder(ctx, p)
	}
	return housekeep(ctx, p)
}

// deleteRules runs the control and the data branch side by side.
func deleteRules(ctx workflow.Context, p part) ([]job.RuleReport, error) {
	return inWaves(ctx, p, func(step activities.Step) child { return child{deleteBranch, "delete-" + step.Branch} })
}

type childKey struct{}

// isChild reports whether this workflow has a part of a run that another began.
func isChild(ctx workflow.Context) bool { return ctx.Value(childKey{}) != nil }

// asJob makes a workflow that does its part of its parent's run, or else begins and ends a run of its own.
func asJob(work body) func(workflow.Context, job.Request) (job.Report, error) {
	return func(ctx workflow.Context, request job.Request) (job.Report, error) {
		if request.Part == nil {
			return wholeRun(ctx, request, work)
		}
		var p part
		if err := json.Unmarshal(request.Part, &p); err != nil || p.Run.ID == 0 {
			return job.Report{}, temporal.NewNonRetryableApplicationError(`"part" is for child workflows: leave it out`, job.ErrorRefused, nil)
		}
		if err := offerProgress(ctx, &p.Run); err != nil {
			return job.Report{}, err
		}
		offerDetails(ctx, p.Run)
		rules, err := work(workflow.WithValue(ctx, childKey{}, true), p)
		report := job.Report{Status: worst(rules), Run: p.Run.ID, Rules: rules}
		if err != nil {
			return report, err
		}
		return report, failure(report)
	}
}

func wholeRun(ctx workflow.Context, request job.Request, work body) (job.Report, error) {
	// A run that has begun must also be ended, so a cancellation waits for Begin.
	lasting, _ := workflow.NewDisconnectedContext(ctx)
	var begun activities.Begun
	if err := offerProgress(ctx, &begun.Run); err != nil {
		return job.Report{}, err
	}
	err := execute(lasting, "check the policy and fix the cutoff", do.Begin, request).Get(lasting, &begun)
	story := beginStory(lasting, request, begun)
	if err != nil {
		story.end(lasting, job.Report{}, err)
		return job.Report{}, cause(err)
	}
	offerDetails(ctx, begun.Run)
	cancelled := activities.Ending{Run: begun.Run, Status: job.StatusCancelled, Reason: "the run was cancelled"}
	workflow.Go(lasting, func(lasting workflow.Context) {
		// Ending the run in the ledger stops the next batch at once. Activities learn of a cancellation only with their next heartbeat.
		ctx.Done().Receive(lasting, nil)
		_ = execute(lasting, "end the run in the ledger", do.Stop, cancelled).Get(lasting, nil) // Finish does the same again
	})

	ending := activities.Ending{Run: begun.Run, Status: job.StatusFailed, Reason: "its workflow ended early"}
	if _, err := work(ctx, part{Run: begun.Run, Steps: begun.Steps, AtOnce: begun.AtOnce}); ctx.Err() != nil {
		ending = cancelled
	} else if err != nil {
		_, reason := outcomeOf(err)
		ending.Reason += ": " + reason
	}
	report, err := finish(lasting, ending)
	story.end(lasting, report, err)
	if err != nil {
		return report, cause(err)
	}
	if ctx.Err() != nil {
		return report, temporal.NewCanceledError(report)
	}
	return report, failure(report)
}

// finish ends the run, and then takes each piece of the work that follows its rules.
func finish(ctx workflow.Context, ending activities.Ending) (job.Report, error) {
	var finished activities.Finished
	if err := execute(ctx, "end the run and report", do.Finish, ending).Get(ctx, &finished); err != nil {
		return job.Report{}, err
	}
	report, next := finished.Report, activities.FollowUp{Run: ending.Run}
	for i, name := range finished.FollowUps {
		var done activities.FollowedUp
		next.Name, next.Last = name, i == len(finished.FollowUps)-1
		if err := execute(ctx, name, do.FollowUp, next).Get(ctx, &done); err != nil {
			return report, err
		}
		report.Notes = append(report.Notes, done.Notes...)
		report.Status = worst([]job.RuleReport{{Status: report.Status}, {Status: done.Status}})
		next.Troubled = next.Troubled || done.Status != job.StatusCompleted
	}
	return report, nil
}

// offerProgress answers the progress query with the run's ID. The worker adds the counts from the
// ledger, which keeps them live and out of the history.
func offerProgress(ctx workflow.Context, run *activities.Run) error {
	return workflow.SetQueryHandler(ctx, job.QueryProgress, func() (job.RunProgress, error) {
		return job.RunProgress{Run: run.ID, Rules: []job.Progress{}}, nil
	})
}

// failure is the error with which a workflow ends if one of its rules failed.
func failure(report job.Report) error {
	var reasons []string
	for _, rule := range report.Rules {
		if rule.Status == job.StatusFailed {
			reasons = append(reasons, fmt.Sprintf("rule %s: %s", rule.Rule, rule.Reason))
		}
	}
	if len(reasons) == 0 {
		return nil
	}
	return temporal.NewNonRetryableApplicationError(strings.Join(reasons, "; "), job.ErrorFailed, nil, report)
}

func worst(rules []job.RuleReport) job.Status {
	for _, status := range []job.Status{job.StatusFailed, job.StatusCancelled, job.StatusUnfinished} {
		if slices.ContainsFunc(rules, func(rule job.RuleReport) bool { return rule.Status == status }) {
			return status
		}
	}
	return job.StatusCompleted
}

// cause takes Temporal's wrapping off the error of an activity or a child workflow.
func cause(err error) error {
	if failed, ok := errors.AsType[*temporal.ApplicationError](err); ok {
		return failed
	}
	return err
}

// outcomeOf returns the status and the reason with which an error ends a rule, a restore or a rotation.
func outcomeOf(err error) (job.Status, string) {
	failed, ok := errors.AsType[*temporal.ApplicationError](err)
	switch {
	case err == nil:
		return job.StatusCompleted, ""
	case !ok:
		return job.StatusFailed, err.Error()
	case failed.Type() == activities.ErrorUnfinished:
		return job.StatusUnfinished, failed.Message()
	}
	return job.StatusFailed, failed.Message()
}
