package activities

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ebb/ebb/internal/archive/erase"
	"github.com/ebb/ebb/internal/engine/attempt"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/pace"
	"github.com/ebb/ebb/internal/human"
	"github.com/ebb/ebb/job"
)

func (a *Activities) mayErase(ctx context.Context, r *endedRun) bool {
	if !r.mayRemove() || len(r.policy.Subjects) > 0 {
		return r.mayRemove()
	}
	open, err := a.ledger.ErasureBook.OpenErasures(ctx)
	asked, askedErr := a.ledger.ErasureBook.HasOpenRequests(ctx)
	return len(open) > 0 || asked || err != nil || askedErr != nil
}

// finishErasures works on the open erasures. One that waits is a note in the report, and one that fails, is stopped or gets no turn leaves the run unfinished.
func (a *Activities) finishErasures(ctx context.Context, r *endedRun) error {
	if err := r.noteFailure(ctx, "the requests to erase people were not taken up: ", a.takeUpRequests(ctx, r)); err != nil {
		return err
	}
	open, err := erase.Due(ctx, a.pool, r.policy)
	if err != nil {
		return err
	}
	patience := attempt.Patience
	var waiting map[string]bool
	if len(open) > 1 {
		waiting = erase.StillWaiting(ctx, a.pool, r.policy, func(entry ledger.Erasure) bool { return !r.letsRest(entry) })
	}
	for _, entry := range open {
		if _, unknown := r.policy.Subject(entry.Subject); unknown == nil && (waiting[entry.Token] || r.letsRest(entry)) {
			r.note(fmt.Sprintf("erasure %d %s", entry.ID, waitsOf(entry)))
			continue
		}
		note, err := a.finishErasure(ctx, r, entry, &patience)
		if err := r.noteFailure(ctx, fmt.Sprintf("erasure %d is not finished: ", entry.ID), err); err != nil {
			return err
		}
		if note != "" {
			r.note(fmt.Sprintf("erasure %d %s", entry.ID, note))
		}
	}
	return nil
}

// letsRest is true in a scheduled run, of an erasure that was tried within the hour.
func (r *endedRun) letsRest(entry ledger.Erasure) bool {
	return entry.Resting && strings.HasPrefix(r.StartedBy, "schedule ")
}

func waitsOf(entry ledger.Erasure) string { return "waits: " + strings.Join(entry.Report.Waits, "; ") }

// takeUpRequests begins the requests that are due. One that is blocked is a note in the report.
func (a *Activities) takeUpRequests(ctx context.Context, r *endedRun) error {
	intake := erase.Intake{Pool: a.pool, Policy: r.policy}
	if err := errors.Join(intake.TakeUp(ctx), intake.Begin(ctx)); err != nil {
		return err
	}
	requests, err := a.ledger.ErasureBook.RequestStates(ctx, true)
	requests = slices.DeleteFunc(requests, func(request ledger.RequestState) bool {
		return request.State != ledger.RequestBlocked || request.Erasure != 0
	})
	if len(requests) > 0 {
		r.note(fmt.Sprintf("%s to erase people cannot go on, as ebb erasures shows; the first: %s", human.Counted(int64(len(requests)), "request"), requests[0].Detail))
	}
	return err
}

// erasurePoll is how often a run looks whether another's erasure has ended.
const erasurePoll = 250 * time.Millisecond

// finishErasure gives an erasure its turn. The time for which it waits for others comes off the patience, which all of a run's erasures share.
func (a *Activities) finishErasure(ctx context.Context, run *endedRun, entry ledger.Erasure, patience *time.Duration) (note string, err error) {
	if _, unknown := run.policy.Subject(entry.Subject); unknown != nil {
		return fmt.Sprintf("waits for a policy that has the subject %q", entry.Subject), nil //nolint:nilerr // another policy may have it
	}
	for tried := false; ; {
		// A retry of this activity may find the lease of its own last attempt.
		other, err := a.ledger.OpenJob(ctx, ledger.ErasureKind, run.Execution+"/"+entry.Token)
		if err != nil {
			return "", err
		}
		switch entry, err = a.ledger.ErasureBook.Erasure(ctx, entry.Token); {
		case err != nil:
			return "", err
		case entry.FinishedAt != nil:
			return "is finished", nil
		case tried || run.letsRest(entry):
			return waitsOf(entry), nil
		case other == nil:
			tried, err = a.tryErasure(ctx, run, entry.Token)
		case other.Status == ledger.StatusPaused:
			err = fmt.Errorf("it waits for run %d, an erasure that is paused: run ebb resume or ebb cancel", other.Run)
		case *patience > 0:
			*patience -= erasurePoll
			err = pace.Sleep(ctx, erasurePoll)
		case entry.Report.Status == job.StatusRunning:
			return "is being worked on", nil
		default:
			err = fmt.Errorf("it waits for run %d, which is at another erasure: run again when that has ended", other.Run)
		}
		if err != nil {
			return "", err
		}
	}
}

// tryErasure makes one attempt. It returns false and no error if another run has taken the erasure over.
func (a *Activities) tryErasure(ctx context.Context, run *endedRun, token string) (tried bool, err error) {
	ticket := job.Ticket{Token: token, PolicyHash: run.policy.Hash, SearchPath: run.SearchPath}
	err = a.do(ctx, served(erase.Kind), ticket, a.callerAfter(ctx, run, token))
	stopped, _ := errors.AsType[ledger.Stopped](err)
	_, unfinished := errors.AsType[ledger.Unfinished](err)
	switch {
	case err == nil:
		a.writeReceipts(ctx, false)
	case stopped.TakenOver():
		return false, nil
	case !unfinished && !attempt.Interrupted(err) && !errors.Is(err, attempt.ErrBusy) && !followUpIsRetried(ctx, err):
		err = errors.Join(err, a.ledger.ErasureBook.FailErasure(ctx, token, message(err)))
	}
	return true, err
}
