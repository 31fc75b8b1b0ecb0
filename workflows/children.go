package workflows

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/ebb/ebb/activities"
	"github.com/ebb/ebb/job"
)

// child is a child workflow's type, and the end of its ID.
type child struct {
	workflow string
	name     string
}

type assignment struct {
	child
	steps []activities.Step
}

// inWaves gives each step to a child workflow, and runs the children side by side. A step that
// comes after one of another child goes into a later wave. One child's failure stops no other.
func inWaves(ctx workflow.Context, p part, childOf func(activities.Step) child) (reports []job.RuleReport, err error) {
	if err := checkActions(p.Steps); err != nil {
		return nil, err
	}
	for number, wave := range waves(p.Steps, childOf) {
		if ctx.Err() != nil || isOver(ctx, p.Run, reports...) {
			return reports, ctx.Err()
		}
		futures := make([]workflow.Future, len(wave))
		for i, a := range wave {
			futures[i] = start(ctx, p.Run, a, number)
		}
		for _, future := range futures {
			report, childErr := reportOf(ctx, future)
			reports, err = append(reports, report.Rules...), cmp.Or(err, childErr)
		}
	}
	return reports, err
}

// waves sorts steps, each of which follows those that it waits for, into waves of assignments.
func waves(steps []activities.Step, childOf func(activities.Step) child) [][]assignment {
	var sorted [][]assignment
	waveOf := map[string]int{}
	for i, step := range steps {
		wave := 0
		for _, earlier := range steps[:i] {
			switch {
			case !slices.Contains(step.After, earlier.Rule):
			case childOf(earlier) == childOf(step):
				wave = max(wave, waveOf[earlier.Rule])
			default:
				wave = max(wave, waveOf[earlier.Rule]+1)
			}
		}
		waveOf[step.Rule] = wave
		if wave == len(sorted) {
			sorted = append(sorted, nil)
		}
		at := slices.IndexFunc(sorted[wave], func(a assignment) bool { return a.child == childOf(step) })
		if at < 0 {
			at, sorted[wave] = len(sorted[wave]), append(sorted[wave], assignment{child: childOf(step)})
		}
		sorted[wave][at].steps = append(sorted[wave][at].steps, step)
	}
	return sorted
}

func start(ctx workflow.Context, run activities.Run, a assignment, wave int) workflow.Future {
	id := fmt.Sprintf("%s-run-%d-%s", workflow.GetInfo(ctx).TaskQueueName, run.ID, a.name)
	if wave > 0 && a.workflow != job.ArchiveJob {
		id += fmt.Sprintf("-%d", wave+1)
	}
	var rules []string
	for _, step := range a.steps {
		rules = append(rules, step.Rule)
	}
	ctx = workflow.WithChildOptions(ctx, workflow.ChildWorkflowOptions{
		WorkflowID: id, StaticSummary: strings.Join(rules, ", "), WaitForCancellation: true,
	})
	return workflow.ExecuteChildWorkflow(ctx, a.workflow, requestFor(part{Run: run, Steps: a.steps}))
}

func requestFor(p part) job.Request {
	encoded, _ := json.Marshal(p) // names, numbers and times that came out of JSON
	return job.Request{Part: encoded}
}

// reportOf waits for a child. A failed rule is in the report, and so is no error here.
func reportOf(ctx workflow.Context, future workflow.Future) (report job.Report, err error) {
	err = future.Get(ctx, &report)
	if failed, ok := errors.AsType[*temporal.ApplicationError](err); ok && failed.Type() == job.ErrorFailed && failed.HasDetails() {
		err = failed.Details(&report)
	}
	return report, err
}
