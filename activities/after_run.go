package activities

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"go.temporal.io/sdk/activity"

	"github.com/ebb/ebb/internal/engine/attempt"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/stores"
	"github.com/ebb/ebb/job"
)

// followUp is work that comes after a run's rules. Each is an activity of its own.
type followUp struct {
	name string
	// applies spares a run the activities that have nothing to do.
	applies func(*Activities, context.Context, *endedRun) bool
	do      func(*Activities, context.Context, *endedRun) error
	// consequence starts the report's note if do fails.
	consequence string
}

// followUps are taken in this order.
var followUps = []followUp{
	{"make partitions", (*Activities).mayMakePartitions, (*Activities).makePartitions, "partitions were not made ahead: "},
	{"settle the segments", (*Activities).maySettle, (*Activities).settle, "the archive may hold copies of rows that stayed, until a later run can "},
	{"expire segments", (*Activities).mayExpire, (*Activities).expire, "segments past archive.keep stay for now: "},
	{"write the receipts", (*Activities).hasArchive, (*Activities).writeRunReceipts, ""},
	{"finish the erasures", (*Activities).mayErase, (*Activities).finishErasures, "the archive's list of erasures was not applied: "},
}

// followUpAttempts is how often a run tries an unreachable archive, before it leaves the work to the next run.
const followUpAttempts = 4

// FollowUp names one piece of the work that comes after a run's rules.
type FollowUp struct {
	Run  Run    `json:"run"`
	Name string `json:"name"`
	// Troubled means that an earlier piece did not complete.
	Troubled bool `json:"troubled,omitempty"`
	Last     bool `json:"last,omitempty"`
}

// FollowedUp is what one piece adds to the run's report.
type FollowedUp struct {
	Status job.Status `json:"status"`
	Notes  []string   `json:"notes,omitempty"`
}

// endedRun is a run whose rules have ended, as a follow-up sees it.
type endedRun struct {
	ledger.Run
	report job.Report
	// policy is nil if the file cannot be read.
	policy   *policy.Policy
	troubled bool
	outcome  FollowedUp
}

func (a *Activities) readEndedRun(ctx context.Context, ref Run) (r *endedRun, err error) {
	r = &endedRun{outcome: FollowedUp{Status: job.StatusCompleted}}
	if r.Run, err = a.findRun(ctx, ref); err != nil {
		return r, err
	}
	r.policy, _ = stores.Load(a.policyFile)
	r.report, err = a.ledger.Report(ctx, r.ID)
	return r, err
}

// mayRemove is true while the policy is the one that the run began with, and nobody has cancelled the run.
func (r *endedRun) mayRemove() bool {
	return r.policy != nil && r.policy.Hash == r.PolicyHash && r.Status != job.StatusCancelled
}

func (r *endedRun) note(notes ...string) { r.outcome.Notes = append(r.outcome.Notes, notes...) }

// noteFailure puts an error into the report, unless it returns it for another attempt.
func (r *endedRun) noteFailure(ctx context.Context, consequence string, err error) error {
	if err == nil || followUpIsRetried(ctx, err) {
		return err
	}
	r.note(consequence + message(err))
	if stopped, ok := errors.AsType[ledger.Stopped](err); ok && stopped.Status == job.StatusCancelled {
		r.outcome.Status = job.StatusCancelled
	} else if r.outcome.Status == job.StatusCompleted {
		r.outcome.Status = job.StatusUnfinished
	}
	return nil
}

func followUpIsRetried(ctx context.Context, err error) bool {
	return ctx.Err() != nil || isTransient(err) && activity.GetInfo(ctx).Attempt < followUpAttempts
}

// callerAfter is the caller of a job that follows a run, and that has a name of its own among those.
func (a *Activities) callerAfter(ctx context.Context, r *endedRun, name string) attempt.Caller {
	return attempt.Caller{
		Origin: ledger.Origin{WorkflowID: r.WorkflowID, Execution: r.Execution + "/" + name, StartedBy: r.StartedBy, TaskQueue: r.TaskQueue, Parent: r.ID},
		Leases: a.leases, MayGoOn: a.whilePolicyIs(r.PolicyHash), WillRetry: func(err error) bool { return followUpIsRetried(ctx, err) },
	}
}

// FollowUp does one piece of the work that comes after a run's rules. What it cannot do goes into the report, and fails nothing.
func (a *Activities) FollowUp(ctx context.Context, asked FollowUp) (FollowedUp, error) {
	return perform(ctx, func(ctx context.Context) (FollowedUp, error) {
		i := slices.IndexFunc(followUps, func(f followUp) bool { return f.name == asked.Name })
		if i < 0 {
			return FollowedUp{}, wrongWorker{fmt.Errorf("this worker does not know how to %s: run the same version of ebb on all workers", asked.Name)}
		}
		r, err := a.readEndedRun(ctx, asked.Run)
		r.troubled = asked.Troubled
		if f := followUps[i]; err == nil && f.applies(a, ctx, r) {
			err = r.noteFailure(ctx, f.consequence, f.do(a, ctx, r))
		}
		if err == nil && asked.Last {
			err = a.ledger.EndFollowing(ctx, r.ID)
		}
		if r.outcome.Status != job.StatusCompleted {
			activity.GetLogger(ctx).Warn("could not "+asked.Name, "run", r.ID, "notes", r.outcome.Notes)
		}
		return r.outcome, err
	})
}
