package stagecommand

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/ebb/ebb/internal/cli/app"
	"github.com/ebb/ebb/internal/cli/report"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/internal/stores/stage/queue"
	"github.com/ebb/ebb/job"
	"github.com/ebb/ebb/starter"
)

const (
	actionPollInterval = 100 * time.Millisecond
	// countInterval is how often a growing count is worth a line.
	countInterval = 5 * time.Second
	// queueEndPatience is how long a command's own worker waits for the workflows to end.
	queueEndPatience = time.Second
)

// followActions has Temporal run actions that are queued, and waits for them and for all that they queue.
func (a commands) followActions(ctx context.Context, call stageCall, ids []int64) (StageActions, error) {
	if call.noWait {
		actions, err := queue.Chain(ctx, a.Pool, ids)
		return StageActions{Status: job.StatusCompleted, Actions: actions}, err
	}
	c, err := a.Temporal(ctx)
	ownWorker := call.withWorker || c.Local != nil
	if err == nil && ownWorker {
		err = a.StartWorker(ctx, c)
	}
	if err != nil {
		return StageActions{}, fmt.Errorf("%w; the action stays queued", err)
	}
	return a.awaitActions(ctx, c, ownWorker, ids)
}

// actionFollower tells of each change in some actions.
type actionFollower struct {
	commands
	jobs      *starter.Starter
	ownWorker bool
	ids       []int64

	actions []queue.Action
	told    map[int64]queue.Action
	toldAt  time.Time
	// watched has the workflows that were woken and have not ended since.
	watched map[string]bool
	ended   chan queueEnd
	// result gets one value, after which done is true.
	result chan error
	done   bool
}

type queueEnd struct {
	workflow string
	err      error
}

func (a commands) awaitActions(ctx context.Context, c app.Cluster, ownWorker bool, ids []int64) (StageActions, error) {
	f := actionFollower{
		commands: a, jobs: a.Jobs(c), ownWorker: ownWorker, ids: ids,
		told: map[int64]queue.Action{}, watched: map[string]bool{}, ended: make(chan queueEnd, 2), result: make(chan error, 1),
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	err := a.Follow(ctx, c, app.Work{
		Waits: "the actions wait", OwnWorker: ownWorker, Interval: actionPollInterval,
		Leaving: "no longer following; the actions stay queued, for a worker or for the same command to carry on",
		Wait: func(ctx context.Context) error {
			select {
			case err := <-f.result:
				return err
			case <-ctx.Done():
				return ctx.Err()
			}
		},
		// Waking a queue may take longer than one refresh is given.
		Refresh: func(context.Context, *report.Progress) error { return f.refresh(ctx) },
		Explain: func() {
			if !slices.ContainsFunc(f.actions, func(action queue.Action) bool { return action.State == queue.Running }) {
				a.Say("waiting for the queue; ebb stage status shows what is ahead")
			}
		},
	})
	if err != nil {
		return StageActions{}, err
	}
	outcome := StageActions{Status: job.StatusCompleted, Actions: f.actions, Failures: map[string][]queue.FailedItem{}}
	for _, action := range f.actions {
		if action.State != queue.Success {
			outcome.Status = job.StatusFailed
		}
		if action.Failed > 0 {
			failures, err := queue.Lane{Pool: action.Pool, Target: action.Target}.Failures(ctx, a.Pool)
			if err != nil {
				return outcome, err
			}
			outcome.Failures[action.Target] = failures
		}
	}
	return outcome, nil
}

// refresh tells of changes and wakes the queues, until all actions have ended or a lasting error occurs.
func (f *actionFollower) refresh(ctx context.Context) error {
	if f.done {
		return nil
	}
	actions, err := queue.Chain(ctx, f.Pool, f.ids)
	if err == nil {
		f.tell(actions)
		f.done = !slices.ContainsFunc(actions, func(action queue.Action) bool { return action.FinishedAt == nil })
		if f.done {
			f.letQueuesEnd()
			f.result <- nil
			return nil
		}
		err = f.wake(ctx)
	}
	if err != nil && ctx.Err() == nil && !postgres.IsTransient(err) {
		f.done = true
		f.result <- err
	}
	return err
}

// wake makes sure that each open action has its workflow.
func (f *actionFollower) wake(ctx context.Context) (err error) {
	for len(f.ended) > 0 {
		end := <-f.ended
		delete(f.watched, end.workflow)
		if end.err != nil {
			return fmt.Errorf("workflow %s: %w; its actions stay queued", end.workflow, end.err)
		}
	}
	for _, action := range f.actions {
		workflow, request := queue.WorkflowOf(action.Target), job.StageQueue{Pool: action.Pool}
		if action.FinishedAt != nil || f.watched[workflow] {
			continue
		}
		if request.Database, err = ledger.Identity(ctx, f.Pool); err != nil {
			return err
		}
		if err := f.jobs.WakeQueue(ctx, workflow, request); err != nil {
			return err
		}
		f.watched[workflow] = true
		go func() { f.ended <- queueEnd{workflow, f.jobs.WaitForQueue(ctx, workflow, request)} }()
	}
	return nil
}

// letQueuesEnd lets this worker finish its activities, or the next worker would have to wait for their timeouts.
func (f *actionFollower) letQueuesEnd() {
	for patience := time.After(queueEndPatience); f.ownWorker && len(f.watched) > 0; {
		select {
		case end := <-f.ended:
			delete(f.watched, end.workflow)
		case <-patience:
			return
		}
	}
}

func (f *actionFollower) tell(actions []queue.Action) {
	f.actions = actions
	for _, action := range actions {
		told := f.told[action.ID]
		if told.State != action.State || told.Error != action.Error || told.Count != action.Count && time.Since(f.toldAt) > countInterval {
			f.told[action.ID], f.toldAt = action, time.Now()
			f.Say(actionLine(action))
		}
	}
}
