package workflows

import (
	"errors"
	"strings"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/ebb/ebb/activities"
	"github.com/ebb/ebb/job"
)

// outagePause follows an activity that has used up its retries. A queue outlasts any outage.
const outagePause = 30 * time.Second

// stageQueue drives one of a pool's queues. The actions are in the database and a signal only
// says "look again", so no end or restart of the workflow can lose one.
type stageQueue struct {
	look activities.StageLook
	// busy has the lanes with an action under way: one for compositions, or one for each target.
	busy map[activities.StageLane]bool
	// stale means that something has happened since the last survey began.
	stale    bool
	sleeping bool
}

func driveQueue(ctx workflow.Context, request job.StageQueue) error {
	if request.Pool == "" {
		return temporal.NewNonRetryableApplicationError(`no pool is named: give input like {"pool": "main"}`, job.ErrorRefused, nil)
	}
	name := workflow.GetInfo(ctx).WorkflowType.Name
	q := &stageQueue{
		look: activities.StageLook{Queue: request, Publishes: name == job.PublicationQueue, Slept: true},
		busy: map[activities.StageLane]bool{},
	}
	wake := workflow.GetSignalChannel(ctx, job.WakeSignal)
	lanes, stopLanes := workflow.WithCancel(ctx)
	defer stopLanes()
	for workflow.GetInfo(ctx).GetCurrentHistoryLength() < maxHistory {
		for wake.ReceiveAsync(nil) {
		}
		if err := q.survey(ctx, lanes); err != nil {
			return cause(err)
		}
		changed := func() bool { return q.stale || wake.Len() > 0 }
		if !changed() && len(q.busy) == 0 && !q.sleeping {
			return nil
		}
		if err := workflow.Await(ctx, changed); err != nil {
			return err
		}
	}
	// A publication resumes at its batch, and waiting for a stuck one would hold up the other targets.
	if q.look.Publishes {
		stopLanes()
	}
	if err := workflow.Await(ctx, func() bool { return len(q.busy) == 0 }); err != nil {
		return err
	}
	for wake.ReceiveAsync(nil) {
	}
	return workflow.NewContinueAsNewError(ctx, name, q.look.Queue)
}

// survey starts the next action of each idle lane, and the sleep until the next automatic one.
func (q *stageQueue) survey(ctx, lanes workflow.Context) error {
	look := q.look
	// A database's identity changes when it restarts, so it is checked only once.
	q.stale, q.look.Slept, q.look.Queue.Database = false, false, ""
	var work activities.StageWork
	if err := execute(ctx, "look for actions", do.SurveyQueue, look).Get(ctx, &work); err != nil {
		if failed, ok := errors.AsType[*temporal.ApplicationError](err); ok && failed.NonRetryable() {
			return err
		}
		q.stale, q.look.Slept = true, true
		return workflow.Sleep(ctx, outagePause)
	}
	for _, lane := range work.Lanes {
		if !q.busy[lane] {
			q.busy[lane] = true
			workflow.Go(lanes, func(ctx workflow.Context) { q.runAction(ctx, lane) })
		}
	}
	if work.Sleep > 0 && !q.sleeping {
		q.sleeping = true
		workflow.Go(ctx, func(ctx workflow.Context) {
			_ = workflow.Sleep(ctx, work.Sleep) // a cancellation ends the main loop too
			q.sleeping, q.stale, q.look.Slept = false, true, true
		})
	}
	return nil
}

func (q *stageQueue) runAction(ctx workflow.Context, lane activities.StageLane) {
	if execute(ctx, strings.TrimSpace("next action "+lane.Target), do.RunAction, lane).Get(ctx, nil) != nil {
		_ = workflow.Sleep(ctx, outagePause) // the action is still open, so the next survey finds it
	}
	delete(q.busy, lane)
	q.stale = true
}
