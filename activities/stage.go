package activities

import (
	"context"
	"slices"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"github.com/ebb/ebb/dbschema"
	"github.com/ebb/ebb/internal/stores"
	"github.com/ebb/ebb/internal/stores/stage/queue"
	"github.com/ebb/ebb/job"
)

// StageLook asks what one of a pool's queues has to do.
type StageLook struct {
	Queue     job.StageQueue `json:"queue"`
	Publishes bool           `json:"publishes"`
	// Slept means that it is time for an automatic action.
	Slept bool `json:"slept"`
}

// StageWork is what a queue has to do.
type StageWork struct {
	Lanes []StageLane `json:"lanes,omitempty"`
	// Sleep is the time between the queue's automatic actions. Zero: it has none.
	Sleep time.Duration `json:"sleep,omitempty"`
}

// StageLane names a pool's compositions or, with a target, its publications to that target.
type StageLane struct {
	Pool   string `json:"pool"`
	Target string `json:"target,omitempty"`
}

// SurveyQueue queues the automatic actions that are due, and lists the lanes with open actions.
func (a *Activities) SurveyQueue(ctx context.Context, look StageLook) (work StageWork, err error) {
	return perform(ctx, func(ctx context.Context) (work StageWork, err error) {
		if err := a.checkDatabase(ctx, look.Queue.Database); err != nil {
			return work, err
		}
		if err := stores.Prepare(ctx, a.pool, dbschema.Stage); err != nil {
			return work, err
		}
		if work.Sleep, err = a.queueAutomatic(ctx, look); err != nil {
			return work, err
		}
		open, err := queue.OpenLanes(ctx, a.pool)
		for _, lane := range open {
			if lane.Pool == look.Queue.Pool && (lane.Target != "") == look.Publishes {
				work.Lanes = append(work.Lanes, StageLane(lane.Lane))
			}
		}
		return work, err
	})
}

func (a *Activities) queueAutomatic(ctx context.Context, look StageLook) (sleep time.Duration, err error) {
	// A pool with a faulty model has no triggers. Its open actions fail, and say why.
	_, pool, _ := queue.ReadPool(a.policyFile, look.Queue.Pool)
	sleep, targets := pool.Compose.Sleep, []string{""}
	if look.Publishes {
		sleep, targets = pool.Publish.Sleep, pool.Targets
	}
	if sleep == 0 || !look.Slept {
		return sleep, nil
	}
	for _, target := range targets {
		if err := (queue.Lane{Pool: pool.Name, Target: target}).AddIfBehind(ctx, a.pool); err != nil {
			return 0, err
		}
	}
	return sleep, nil
}

// RunAction takes a lane's first action to its end. The outcome stays in the database, since a
// target's answer may quote an item.
func (a *Activities) RunAction(ctx context.Context, lane StageLane) error {
	publishes, err := perform(ctx, func(ctx context.Context) (bool, error) {
		if err := queue.Lane(lane).Work(ctx, a.pool, a.policyFile); err != nil || lane.Target != "" {
			return false, err
		}
		open, err := queue.OpenLanes(ctx, a.pool)
		return slices.ContainsFunc(open, func(l queue.OpenLane) bool { return l.Pool == lane.Pool && l.Target != "" && !l.Started }), err
	})
	if err != nil || !publishes {
		return err
	}
	queue, taskQueue := job.StageQueue{Pool: lane.Pool}, activity.GetInfo(ctx).TaskQueue
	_, err = activity.GetClient(ctx).SignalWithStartWorkflow(ctx, queue.WorkflowID(taskQueue, job.PublicationQueue), job.WakeSignal, nil,
		client.StartWorkflowOptions{TaskQueue: taskQueue}, job.PublicationQueue, queue)
	if err != nil {
		return temporal.NewApplicationError("wake the publication queue: "+err.Error(), errorTransient)
	}
	return nil
}
