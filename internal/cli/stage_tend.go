package cli

import (
	"context"
	"time"

	"github.com/ebb/ebb/dbschema"
	"github.com/ebb/ebb/internal/engine/pace"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/stores/stage/stagemodel"
	"github.com/ebb/ebb/internal/stores/stage/stagequeue"
	"github.com/ebb/ebb/job"
	"github.com/ebb/ebb/starter"
)

const tendInterval = 2 * time.Second

// tendQueues gives a workflow to each queue that needs one: it has a sleep time, or an action that an
// application queued, or Temporal has lost its state.
func (a *app) tendQueues(ctx context.Context, c cluster) {
	jobs := starter.New(c.Client, a.settings.TaskQueue)
	for complaint := ""; ; {
		switch err := a.startQueues(ctx, jobs); {
		case err == nil:
			complaint = ""
		case ctx.Err() == nil && err.Error() != complaint:
			complaint = err.Error()
			a.log.Warn("the staging pools are held up", "cause", complaint)
		}
		if pace.Sleep(ctx, tendInterval) != nil {
			return
		}
	}
}

func (a *app) startQueues(ctx context.Context, jobs *starter.Starter) error {
	p, err := policy.Load(a.settings.Policy)
	if err != nil || p.Stores.Stage == nil {
		return nil //nolint:nilerr // every job reports a faulty policy, and this one may not even have pools
	}
	model, err := stagemodel.OfPolicy(p)
	if err != nil {
		return err
	}
	if err := dbschema.Stage.RequireCurrent(ctx, a.pool); err != nil {
		return err
	}
	lanes, err := stagequeue.OpenLanes(ctx, a.pool)
	if err != nil {
		return err
	}
	for _, lane := range lanes {
		rouse := jobs.WakeQueue
		if lane.Started {
			rouse = jobs.StartQueue
		}
		if err := rouse(ctx, workflowOf(lane.Target), job.StageQueue{Pool: lane.Pool}); err != nil {
			return err
		}
	}
	for _, pool := range model.Pools {
		for workflow, trigger := range map[string]stagemodel.Trigger{job.CompositionQueue: pool.Compose, job.PublicationQueue: pool.Publish} {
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
