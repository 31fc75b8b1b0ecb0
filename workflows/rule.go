package workflows

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/ebb/ebb/activities"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/job"
)

// maxHistory is the length at which a workflow continues as new, far below Temporal's limit of 51,200.
const maxHistory = 2000

var errHistoryFull = errors.New("time to continue as new")

// do only names activities; the worker has the real receiver.
var do *activities.Activities

// execute runs an activity. The activity itself decides which errors are worth another attempt, and for how long.
func execute(ctx workflow.Context, summary string, activity any, args ...any) workflow.Future {
	return workflow.ExecuteActivity(workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		Summary: summary,
		// Heartbeats find a dead worker. A live one may wait for a replica for as long as it takes.
		StartToCloseTimeout: 30 * 24 * time.Hour,
		HeartbeatTimeout:    activities.HeartbeatTimeout,
		WaitForCancellation: true,
		RetryPolicy:         &temporal.RetryPolicy{InitialInterval: 500 * time.Millisecond, MaximumInterval: 10 * time.Second, MaximumAttempts: activities.MaxAttempts},
	}), activity, args...)
}

// runInOrder runs one rule after another. A rule that fails does not stop the next.
func runInOrder(ctx workflow.Context, p part) ([]job.RuleReport, error) {
	if err := checkActions(p.Steps); err != nil {
		return p.Done, err
	}
	for ; len(p.Steps) > 0; p.Steps = p.Steps[1:] {
		if err := p.unfoldTenants(ctx); err != nil || len(p.Steps) == 0 {
			return p.Done, err
		}
		r := ruleRun{rule: activities.Rule{Run: p.Run, Name: p.Steps[0].Rule}, action: policy.Action(p.Steps[0].Action), undo: p.Steps[0].Undo}
		err := r.remove(ctx)
		if errors.Is(err, errHistoryFull) && ctx.Err() == nil {
			// The ledger has the cursors, so the new execution opens the rule again and carries on.
			return nil, workflow.NewContinueAsNewError(ctx, workflow.GetInfo(ctx).WorkflowType.Name, requestFor(p))
		}
		report, err := r.close(ctx, err)
		if err != nil || ctx.Err() != nil {
			return p.Done, cmp.Or(ctx.Err(), err)
		}
		p.Done = withReport(p.Done, report)
		if len(p.Steps) > 1 && isOver(ctx, p.Run, report) {
			break
		}
	}
	return p.Done, nil
}

// isOver reports whether what cut a rule short has ended the whole run. The ledger has then closed
// the remaining rules too, so there is no need to open each of them.
func isOver(ctx workflow.Context, run activities.Run, latest ...job.RuleReport) (over bool) {
	if worst(latest) == job.StatusCompleted {
		return false
	}
	err := execute(ctx, "see whether the run has ended", do.Over, run).Get(ctx, &over)
	return err == nil && over // the next rule meets the same error, and reports it
}

// ruleRun drives one rule.
type ruleRun struct {
	rule   activities.Rule
	action policy.Action
	undo   bool
}

func (r ruleRun) execute(ctx workflow.Context, what string, activity any, args ...any) workflow.Future {
	return execute(ctx, r.rule.Name+": "+what, activity, args...)
}

func (r ruleRun) open(ctx workflow.Context) (pass activities.Pass, err error) {
	err = r.execute(ctx, "take the lease and find the due rows", do.Open, r.rule).Get(ctx, &pass)
	return pass, err
}

// remove makes passes over the rule's table until another would remove nothing more.
func (r ruleRun) remove(ctx workflow.Context) error {
	pass, err := r.open(ctx)
	if err == nil && pass.Switches {
		// Batches then take the due rows that were touched meanwhile, or all if the switch gave up.
		if err = r.switchTables(ctx); err == nil {
			pass, err = r.open(ctx)
		}
	}
	for err == nil && pass.Number > 0 {
		finished := pass
		pass = activities.Pass{} // decoding leaves alone the fields that an answer omits
		if err = r.runLanes(ctx, finished.Lanes); err == nil {
			err = r.execute(ctx, fmt.Sprintf("review pass %d", finished.Number), do.Review, r.rule, finished).Get(ctx, &pass)
		}
	}
	lane := activities.Lane{Rule: r.rule, Number: 1}
	if err == nil && pass.DropsEmpty {
		err = r.execute(ctx, "drop the empty expired partitions", do.DropEmpty, lane).Get(ctx, nil)
	}
	if err == nil && pass.Maintains {
		err = r.execute(ctx, "vacuum and reindex", do.Maintain, lane).Get(ctx, nil)
	}
	return err
}

// runLanes runs a pass's lanes side by side. The first to fail stops the others.
func (r ruleRun) runLanes(ctx workflow.Context, lanes int) (err error) {
	lanesCtx, stop := workflow.WithCancel(ctx)
	defer stop()
	group := workflow.NewWaitGroup(ctx)
	var full bool
	for number := 1; number <= lanes; number++ {
		group.Go(lanesCtx, func(ctx workflow.Context) {
			switch laneErr := r.work(ctx, activities.Lane{Rule: r.rule, Number: number}); {
			case errors.Is(laneErr, errHistoryFull):
				full = true
			case laneErr != nil && err == nil:
				err = laneErr
				stop()
			}
		})
	}
	group.Wait(ctx)
	if err == nil && full {
		return errHistoryFull
	}
	return err
}

// work keeps one lane busy until the pass has nothing more for it.
func (r ruleRun) work(ctx workflow.Context, lane activities.Lane) (err error) {
	for more := true; more && err == nil; {
		switch {
		case workflow.GetInfo(ctx).GetCurrentHistoryLength() > maxHistory:
			return errHistoryFull
		case r.action == policy.ActionArchive || r.undo:
			more, err = r.archiveSegment(ctx, lane)
		case r.action.Batched():
			err = r.execute(ctx, fmt.Sprintf("%s in batches, lane %d", r.action, lane.Number), do.Purge, lane).Get(ctx, &more)
		default:
			return unknownAction(r.rule.Name, r.action)
		}
	}
	return err
}

func (r ruleRun) archiveSegment(ctx workflow.Context, lane activities.Lane) (more bool, err error) {
	var segment string
	if err := r.execute(ctx, fmt.Sprintf("write a segment, lane %d", lane.Number), do.Write, lane).Get(ctx, &segment); err != nil || segment == "" {
		return false, err
	}
	if err := r.execute(ctx, "verify "+segment, do.Verify, lane, segment).Get(ctx, nil); err != nil {
		return false, err
	}
	return true, r.execute(ctx, "prove and delete "+segment, do.Delete, lane, segment).Get(ctx, nil)
}

// close ends the rule with the error that stopped it, if one did.
func (r ruleRun) close(ctx workflow.Context, stopped error) (report job.RuleReport, err error) {
	closing := activities.Closing{Rule: r.rule}
	if ctx.Err() != nil {
		closing.Status, closing.Reason = job.StatusCancelled, "the run was cancelled"
	} else if stopped != nil {
		closing.Status, closing.Reason = outcomeOf(stopped)
	}
	ctx, _ = workflow.NewDisconnectedContext(ctx) // a cancelled rule must be tidied up too
	err = r.execute(ctx, "free the lease and report", do.Close, closing).Get(ctx, &report)
	return report, err
}
