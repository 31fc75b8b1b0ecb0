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
		done, waveErr := runWave(ctx, p, wave, number)
		reports, err = append(reports, done...), cmp.Or(err, waveErr)
	}
	return reports, err
}

// runWave starts each child as soon as no more than p.AtOnce rules would then be at work.
func runWave(ctx workflow.Context, p part, wave []assignment, number int) (reports []job.RuleReport, err error) {
	results, errs := make([][]job.RuleReport, len(wave)), make([]error, len(wave))
	children := workflow.NewWaitGroup(ctx)
	var working int
	// unheard has the reports that have come in since the last child was started.
	var unheard []job.RuleReport
	for i, a := range wave {
		width := min(a.width(), p.AtOnce)
		if working+width > p.AtOnce {
			if workflow.Await(ctx, func() bool { return working+width <= p.AtOnce }) != nil {
				break
			}
			latest := unheard
			unheard = nil
			if isOver(ctx, p.Run, latest...) {
				break
			}
		}
		working += width
		future := start(ctx, part{Run: p.Run, Steps: a.steps, AtOnce: width}, a.child, number)
		children.Go(ctx, func(ctx workflow.Context) {
			var report job.Report
			report, errs[i] = reportOf(ctx, future)
			results[i], unheard = report.Rules, append(unheard, report.Rules...)
			working -= width
		})
	}
	children.Wait(ctx)
	return slices.Concat(results...), cmp.Or(errs...)
}

// width is how many of a child's rules can work at a time: one for each branch.
func (a assignment) width() int {
	if slices.ContainsFunc(a.steps, func(step activities.Step) bool { return step.Branch != a.steps[0].Branch }) {
		return 2
	}
	return 1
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

func start(ctx workflow.Context, p part, c child, wave int) workflow.Future {
	id := fmt.Sprintf("%s-run-%d-%s", workflow.GetInfo(ctx).TaskQueueName, p.Run.ID, c.name)
	if wave > 0 && c.workflow != job.ArchiveJob {
		id += fmt.Sprintf("-%d", wave+1)
	}
	rules := rulesOf(p.Steps)
	ctx = workflow.WithChildOptions(ctx, workflow.ChildWorkflowOptions{
		WorkflowID: id, StaticSummary: strings.Join(rules, ", "), WaitForCancellation: true, TypedSearchAttributes: childAttributes(ctx, rules),
	})
	return workflow.ExecuteChildWorkflow(ctx, c.workflow, requestFor(p))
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
