package activities

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/activity"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/ops/schedule"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
)

const (
	// MaxAttempts bounds an activity's attempts, those that wrong workers hand on included.
	MaxAttempts = 300
	// minHandOvers leaves time for a worker that is just starting, or a file that is just being replaced.
	minHandOvers = 6
	// handOversPerPoller ends the wait for a poller that Temporal still lists although it has died.
	handOversPerPoller = 15
	// pollerLife is the longest that a live worker goes without starting a poll, with some slack.
	pollerLife = 75 * time.Second
)

// processID tells this worker from the others that decline an activity.
var processID = rand.Text()

// wrongWorker is a final error, unless another worker has the right policy and database.
type wrongWorker struct{ error }

func (w wrongWorker) Unwrap() error { return w.error }

// declined passes from attempt to attempt, as the activity's heartbeat.
type declined struct {
	By []string `json:"declined_by"`
}

// handOver reports whether an activity that this worker must decline should be offered again,
// which it is until every worker that polls the task queue has declined it.
func handOver(ctx context.Context) bool {
	var earlier declined
	_ = activity.GetHeartbeatDetails(ctx, &earlier) // a first attempt has none
	if !slices.Contains(earlier.By, processID) {
		earlier.By = append(earlier.By, processID)
	}
	activity.RecordHeartbeat(ctx, earlier)
	info := activity.GetInfo(ctx)
	attempt := int(info.Attempt)
	if attempt < minHandOvers || attempt >= MaxAttempts {
		return attempt < minHandOvers
	}
	queue, err := activity.GetClient(ctx).DescribeTaskQueue(ctx, info.TaskQueue, enums.TASK_QUEUE_TYPE_ACTIVITY)
	if err != nil {
		return attempt < transientAttempts
	}
	pollers := 0
	for _, poller := range queue.GetPollers() {
		if time.Since(poller.GetLastAccessTime().AsTime()) < pollerLife {
			pollers++
		}
	}
	return len(earlier.By) < pollers && attempt < handOversPerPoller*pollers
}

// foreignJob is the refusal of a job that is meant for another database, and so has no place in this one's ledger.
type foreignJob struct{ error }

func (f foreignJob) Unwrap() error { return f.error }

// checkScheduleOwner refuses a job that another database's schedule started.
func (a *Activities) checkScheduleOwner(ctx context.Context) error {
	info := activity.GetInfo(ctx)
	described, err := activity.GetClient(ctx).DescribeWorkflow(ctx, info.WorkflowExecution.ID, info.WorkflowExecution.RunID)
	if err != nil {
		return fmt.Errorf("%w: %w", errTemporalAway, err)
	}
	owner := schedule.DatabaseIn(described.RawResponse.GetWorkflowExecutionInfo().GetMemo())
	if owner == "" {
		return nil
	}
	own, err := ledger.LastingIdentity(ctx, a.pool)
	if err != nil || own == owner {
		return err
	}
	refusal := policy.Position{}.Errorf("the schedule belongs to another database than the worker's (%s): %s", postgres.Address(a.pool), schedule.ForeignRemedy)
	if exists, err := a.hasLedger(ctx); err != nil || !exists {
		return wrongWorker{foreignJob{refusal}}
	}
	// If this ledger applied the schedule, the database has moved. Recording the refusal tells its owner that nothing runs.
	if applied, err := a.ledger.Applied(ctx, info.TaskQueue); err != nil || applied.Database != owner {
		return wrongWorker{foreignJob{refusal}}
	}
	return wrongWorker{refusal}
}

// checkCurrent refuses a policy that a later applied one has superseded.
func (a *Activities) checkCurrent(ctx context.Context, p *policy.Policy) error {
	if exists, err := a.hasLedger(ctx); err != nil || !exists {
		return err
	}
	return asWrongWorker(a.ledger.CheckCurrent(ctx, activity.GetInfo(ctx).TaskQueue, p))
}
