package attempt

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/pace"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/job"
)

// Caller is whoever has a job done. The zero value is a command that tries once, with no window.
type Caller struct {
	ledger.Origin
	// Leases may be nil. It has connections of its own, so that no renewal waits behind work.
	Leases *ledger.Ledger
	// MayGoOn, if set, is asked before each batch, and stops the work with its error.
	MayGoOn func() error
	// WillRetry, if set, says which errors leave the run open for the caller's next attempt.
	WillRetry func(error) bool
}

// Job is one piece of work of some kind.
type Job struct {
	Caller
	Kind ledger.Kind
	// Token names the request in the kind's own table, or is "".
	Token  string
	Pool   *pgxpool.Pool
	Policy *policy.Policy
	// Leaves, if set, says what the work has left for later although it returned no error, or "".
	Leaves func() string
}

// ErrBusy means that another run has the lease which all jobs of the kind share. Only a job that follows a run gives up on that.
var ErrBusy = errors.New("another run is at such work")

// Patience is how long a job that follows a run waits for another's lease. It does not wait for one that is paused.
const Patience = time.Minute

// Do runs work as a run of the ledger, and ends the run with its outcome.
// If the run is ended from outside, the error is a ledger.Stopped.
func (j Job) Do(ctx context.Context, work Work) error {
	book := ledger.New(j.Pool)
	j.Execution = cmp.Or(j.Execution, rand.Text())
	entry, err := book.BeginJob(ctx, j.Kind, j.Token, j.Origin, j.Policy)
	if err != nil {
		return err
	}
	err = KeepLease(ctx, cmp.Or(j.Leases, book).RuleRun(entry.Run, entry.Rule), nil, func(ctx context.Context) error {
		if err := j.acquire(ctx, entry); err != nil {
			return err
		}
		lane, err := entry.Enter(ctx, 1)
		if err != nil {
			return err
		}
		if _, err := lane.Owed(ctx); err != nil {
			return err // the run may have begun paused
		}
		return work(ctx, &Attempt{Lane: lane, job: j})
	})
	if err != nil && j.WillRetry != nil && j.WillRetry(err) {
		return err
	}
	return j.end(ctx, entry, err)
}

func (j Job) acquire(ctx context.Context, entry ledger.RuleRun) error {
	for began := time.Now(); ; {
		err := entry.Acquire(ctx)
		if _, busy := errors.AsType[ledger.Unfinished](err); !busy {
			return err
		}
		if j.Parent == 0 {
			continue
		}
		other, err := entry.Ledger().OpenJob(ctx, j.Kind, j.Execution)
		if err != nil {
			return err
		}
		if time.Since(began) > Patience || other != nil && other.Status == ledger.StatusPaused {
			return ErrBusy
		}
	}
}

func (j Job) end(ctx context.Context, entry ledger.RuleRun, failure error) error {
	status, reason := job.StatusCompleted, ""
	_, unfinished := errors.AsType[ledger.Unfinished](failure)
	switch {
	case failure == nil:
		if j.Leaves != nil && j.Leaves() != "" {
			status, reason = job.StatusUnfinished, j.Leaves()
		}
	case ctx.Err() != nil:
		status, reason = job.StatusCancelled, "it was interrupted"
	case unfinished || errors.Is(failure, ErrBusy):
		status, reason = job.StatusUnfinished, failure.Error()
	default:
		status, reason = job.StatusFailed, postgres.Discreet(failure).Error()
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	if err := entry.Ledger().End(ctx, entry.Run, status, reason); err != nil || failure == nil {
		return cmp.Or(failure, err)
	}
	state, err := entry.State(ctx)
	if err == nil && (state.Reason != reason || status == job.StatusCancelled || errors.Is(failure, ledger.ErrWindowClosed)) {
		return ledger.Stopped{Status: state.Status, Reason: state.Reason}
	}
	return failure
}

// Attempt is one go at a job. It is safe for concurrent use.
type Attempt struct {
	*ledger.Lane
	job Job
	lag pace.Lag
}

// awaitTurn returns once the earlier batches are paid for at the policy's pace,
// and no replica is too far behind, unless the work must stop.
func (a *Attempt) awaitTurn(ctx context.Context) error {
	owed, err := a.Owed(ctx)
	if err != nil {
		return err
	}
	if err := pace.Sleep(ctx, owed); err != nil {
		return err
	}
	err = a.lag.Wait(ctx, a.job.Pool, a.job.Policy.Pace.MaxReplicaLag, func(why string, _ time.Duration) { a.SetWaitReason(ctx, why) })
	if err != nil || a.job.MayGoOn == nil {
		return err
	}
	if err := a.job.MayGoOn(); err != nil {
		return ledger.Stopped{Status: job.StatusUnfinished, Reason: err.Error()}
	}
	return nil
}

// Turn is for work that has no transaction to fence. It waits out a pause where it is, and returns an error once the job must stop.
func (a *Attempt) Turn(ctx context.Context) error {
	err := a.awaitTurn(ctx)
	for errors.Is(err, ledger.ErrPaused) {
		if err = waitWhilePaused(ctx, a.RuleRun); err == nil {
			err = a.awaitTurn(ctx)
		}
	}
	return err
}

// Fence ends a batch's transaction: it passes the fence, counts the removed rows, and charges the pace for all that were worked on.
type Fence func(tx pgx.Tx, worked, removed int64) error

// Batch waits for the next batch's turn, and returns its fence.
func (a *Attempt) Batch(ctx context.Context) (Fence, error) {
	if err := a.awaitTurn(ctx); err != nil {
		return nil, err
	}
	meter, err := pace.StartMeter(ctx, a.job.Pool, a.job.Policy.Pace)
	return func(tx pgx.Tx, worked, removed int64) (err error) {
		counts := ledger.Counts{Done: []int64{removed}, Copied: true}
		if counts.Cost, counts.Limit, err = meter.Cost(ctx, tx, worked); err == nil {
			_, err = a.Record(ctx, tx, counts)
		}
		return err
	}, err
}

// Interrupted reports whether an error only says that the attempt may not go on, and nothing of the work itself.
func Interrupted(err error) bool {
	_, stopped := errors.AsType[ledger.Stopped](err)
	return stopped || slices.ContainsFunc([]error{context.Canceled, ledger.ErrPaused, ledger.ErrStopped, ledger.ErrFenced, ledger.ErrWindowClosed},
		func(interruption error) bool { return errors.Is(err, interruption) })
}
