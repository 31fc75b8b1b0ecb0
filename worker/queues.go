package worker

import (
	"context"
	"time"

	"github.com/ebb/ebb/dbschema"
	"github.com/ebb/ebb/internal/engine/pace"
	"github.com/ebb/ebb/internal/stores"
	"github.com/ebb/ebb/internal/stores/stage"
	"github.com/ebb/ebb/internal/stores/stage/queue"
	"github.com/ebb/ebb/job"
	"github.com/ebb/ebb/starter"
)

// queuePoll is how soon a worker takes up an action that an application has queued.
const queuePoll = 2 * time.Second

// tendQueues gives a workflow to each staging queue that needs one: it has a sleep time, or an action that an
// application queued, or Temporal has lost its state.
func (w *Worker) tendQueues(ctx context.Context) {
	for complaint := ""; ; {
		switch err := w.startQueues(ctx); {
		case err == nil:
			complaint = ""
		case ctx.Err() == nil && err.Error() != complaint:
			complaint = err.Error()
			w.options.Logger.Warn("the staging pools are held up", "cause", complaint)
		}
		if pace.Sleep(ctx, queuePoll) != nil {
			return
		}
	}
}

func (w *Worker) startQueues(ctx context.Context) error {
	p, err := stores.Load(w.options.PolicyFile)
	if err != nil || p.Store(stage.Store.Name) == nil {
		return nil //nolint:nilerr // every job reports a faulty policy, and this one may not even have pools
	}
	model, err := stage.OfPolicy(p)
	if err != nil {
		return err
	}
	if err := stores.Prepare(ctx, w.background, dbschema.Stage); err != nil {
		return err
	}
	lanes, err := queue.OpenLanes(ctx, w.background)
	if err != nil {
		return err
	}
	jobs := starter.New(w.client, w.options.TaskQueue)
	for _, lane := range lanes {
		start := jobs.WakeQueue
		if lane.Started {
			start = jobs.StartQueue
		}
		if err := start(ctx, queue.WorkflowOf(lane.Target), job.StageQueue{Pool: lane.Pool}); err != nil {
			return err
		}
	}
	for _, pool := range model.Pools {
		for workflow, trigger := range map[string]stage.Trigger{job.CompositionQueue: pool.Compose, job.PublicationQueue: pool.Publish} {
			if trigger.Sleep == 0 {
				continue
			}
			if err := jobs.StartQueue(ctx, workflow, job.StageQueue{Pool: pool.Name}); err != nil {
				return err
			}
		}
	}
	return nil
}
