package cli

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/ebb/ebb/internal/cli/report"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/internal/stores/stage/stagequeue"
	"github.com/ebb/ebb/job"
	"github.com/ebb/ebb/starter"
)

const (
	actionPollInterval = 100 * time.Millisecond
	// countInterval is how often a growing count is worth a line.
	countInterval = 5 * time.Second
	// queueEndPatience is how long a command's own worker stays to see the workflow's last steps through.
	queueEndPatience = time.Second
)

func workflowOf(target string) string {
	if target == "" {
		return job.CompositionQueue
	}
	return job.PublicationQueue
}

// followActions has Temporal run actions that are queued, and waits for them and for all that they queue.
func (a *app) followActions(ctx context.Context, call stageCall, ids []int64) (report.StageActions, error) {
	if call.noWait {
		actions, err := stagequeue.Chain(ctx, a.pool, ids)
		return report.StageActions{Status: job.StatusCompleted, Actions: actions}, err
	}
	c, err := a.temporal(ctx)
	ownWorker := call.withWorker || c.local != nil
	if err == nil && ownWorker {
		err = a.startWorker(ctx, c)
	}
	if err != nil {
		return report.StageActions{}, fmt.Errorf("%w; the action stays queued", err)
	}
	return a.awaitActions(ctx, c, ownWorker, ids)
}

// actionFollower tells of each change in some actions.
type actionFollower struct {
	*app
	jobs      *starter.Starter
	ownWorker bool
	ids       []int64

	actions []stagequeue.Action
	told    map[int64]stagequeue.Action
	toldAt  time.Time
	// watched has the workflows that were woken and have not ended since.
	watched map[string]bool
	ended   chan queueEnd
}

type queueEnd struct {
	workflow string
	err      error
}

func (a *app) awaitActions(ctx context.Context, c cluster, ownWorker bool, ids []int64) (report.StageActions, error) {
	f := actionFollower{
		app: a, jobs: starter.New(c.Client, a.settings.TaskQueue), ownWorker: ownWorker, ids: ids,
		told: map[int64]stagequeue.Action{}, watched: map[string]bool{}, ended: make(chan queueEnd, 2),
	}
	if err := f.follow(ctx); ctx.Err() != nil {
		a.say("no longer following; the actions stay queued, for a worker or for the same command to carry on")
		return report.StageActions{}, exitUnfinished
	} else if err != nil {
		return report.StageActions{}, err
	}
	outcome := report.StageActions{Status: job.StatusCompleted, Actions: f.actions, Failures: map[string][]stagequeue.FailedItem{}}
	for _, action := range f.actions {
		if action.State != stagequeue.Success {
			outcome.Status = job.StatusFailed
		}
		if action.Failed > 0 {
			failures, err := stagequeue.Lane{Pool: action.Pool, Target: action.Target}.Failures(ctx, a.pool)
			if err != nil {
				return outcome, err
			}
			outcome.Failures[action.Target] = failures
		}
	}
	return outcome, nil
}

func (f *actionFollower) follow(ctx context.Context) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	workerCheck := time.NewTimer(2 * time.Second)
	defer workerCheck.Stop()
	for {
		actions, err := stagequeue.Chain(ctx, f.pool, f.ids)
		if err == nil {
			f.tell(actions)
			if !slices.ContainsFunc(actions, func(action stagequeue.Action) bool { return action.FinishedAt == nil }) {
				f.letQueuesEnd()
				return nil
			}
			err = f.wake(ctx)
		}
		if err != nil && !postgres.IsTransient(err) {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case end := <-f.ended:
			delete(f.watched, end.workflow)
			if end.err != nil {
				return fmt.Errorf("workflow %s: %w; its actions stay queued", end.workflow, end.err)
			}
		case <-workerCheck.C:
			f.explainWait(ctx, err)
			workerCheck.Reset(workerCheckInterval)
		case <-time.After(actionPollInterval):
		}
	}
}

// wake makes sure that each open action has its workflow.
func (f *actionFollower) wake(ctx context.Context) (err error) {
	for _, action := range f.actions {
		workflow, queue := workflowOf(action.Target), job.StageQueue{Pool: action.Pool}
		if action.FinishedAt != nil || f.watched[workflow] {
			continue
		}
		if queue.Database, err = ledger.Identity(ctx, f.pool); err != nil {
			return err
		}
		if err := f.jobs.WakeQueue(ctx, workflow, queue); err != nil {
			return err
		}
		f.watched[workflow] = true
		go func() { f.ended <- queueEnd{workflow, f.jobs.WaitForQueue(ctx, workflow, queue)} }()
	}
	return nil
}

// letQueuesEnd spares the next worker a wait for the timeout of a step that this one had begun.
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

func (f *actionFollower) tell(actions []stagequeue.Action) {
	f.actions = actions
	for _, action := range actions {
		told := f.told[action.ID]
		if told.State != action.State || told.Error != action.Error || told.Count != action.Count && time.Since(f.toldAt) > countInterval {
			f.told[action.ID], f.toldAt = action, time.Now()
			f.say(report.ActionLine(action))
		}
	}
}

func (f *actionFollower) explainWait(ctx context.Context, databaseErr error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	switch served, err := f.jobs.HasWorkers(ctx); {
	case databaseErr != nil:
		f.say("the database does not answer; the actions wait for it")
	case err != nil:
		f.say("Temporal does not answer; the actions wait for it")
	case !served && !f.ownWorker:
		f.say(fmt.Sprintf("no worker is polling task queue %q, so the actions wait: start ebb worker, or add --with-worker", f.settings.TaskQueue))
	case !slices.ContainsFunc(f.actions, func(action stagequeue.Action) bool { return action.State == stagequeue.Running }):
		f.say("waiting for the queue; ebb stage status shows what is ahead")
	}
}
