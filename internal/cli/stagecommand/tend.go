package stagecommand

import (
	"context"
	"time"

	"github.com/ebb/ebb/dbschema"
	"github.com/ebb/ebb/internal/cli/app"
	"github.com/ebb/ebb/internal/engine/pace"
	"github.com/ebb/ebb/internal/stores"
	"github.com/ebb/ebb/internal/stores/stage"
	"github.com/ebb/ebb/internal/stores/stage/queue"
	"github.com/ebb/ebb/job"
	"github.com/ebb/ebb/starter"
)

const tendInterval = 2 * time.Second

// TendQueues gives a workflow to each queue that needs one: it has a sleep time, or an action that an
// application queued, or Temporal has lost its state.
func TendQueues(ctx context.Context, shared *app.App, c app.Cluster) {
	a := commands{shared}
	jobs := a.Jobs(c)
	for complaint := ""; ; {
		switch err := a.startQueues(ctx, jobs); {
		case err == nil:
			complaint = ""
		case ctx.Err() == nil && err.Error() != complaint:
			complaint = err.Error()
			a.Log.Warn("the staging pools are held up", "cause", complaint)
		}
		if pace.Sleep(ctx, tendInterval) != nil {
			return
		}
	}
}

func (a commands) startQueues(ctx context.Context, jobs *starter.Starter) error {
	p, err := a.LoadPolicy()
	if err != nil || p.Store(stage.Store.Name) == nil {
		return nil //nolint:nilerr // every job reports a faulty policy, and this one may not even have pools
	}
	model, err := stage.OfPolicy(p)
	if err != nil {
		return err
	}
	if err := stores.Prepare(ctx, a.Pool, dbschema.Stage); err != nil {
		return err
	}
	lanes, err := queue.OpenLanes(ctx, a.Pool)
	if err != nil {
		return err
	}
	for _, lane := range lanes {
		start := jobs.WakeQueue
		if lane.Started {
			start = jobs.StartQueue
		}
		if err := start(ctx, workflowOf(lane.Target), job.StageQueue{Pool: lane.Pool}); err != nil {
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
