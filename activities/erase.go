package activities

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ebb/ebb/internal/archive/erase"
	"github.com/ebb/ebb/internal/engine/attempt"
	"github.com/ebb/ebb/internal/engine/ledger"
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

// finishErasures works on the open erasures. One that waits is a note in the report, and one that fails or is stopped leaves the run unfinished.
func (a *Activities) finishErasures(ctx context.Context, r *endedRun) error {
	if err := r.noteFailure(ctx, "the requests to erase people were not taken up: ", a.takeUpRequests(ctx, r)); err != nil {
		return err
	}
	open, err := erase.Due(ctx, a.pool, r.policy)
	if err != nil {
		return err
	}
	for _, entry := range open {
		note, err := a.finishErasure(ctx, r, entry)
		if err := r.noteFailure(ctx, fmt.Sprintf("erasure %d is not finished: ", entry.ID), err); err != nil {
			return err
		}
		if note != "" {
			r.note(fmt.Sprintf("erasure %d %s", entry.ID, note))
		}
	}
	return nil
}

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

func (a *Activities) finishErasure(ctx context.Context, run *endedRun, entry ledger.Erasure) (note string, err error) {
	p := run.policy
	if _, unknown := p.Subject(entry.Subject); unknown != nil {
		return fmt.Sprintf("waits for a policy that has the subject %q", entry.Subject), nil //nolint:nilerr // another policy may have it
	}
	// A retry of this activity may find the lease of its own last attempt.
	switch other, err := a.ledger.OpenJob(ctx, ledger.ErasureKind, run.Execution+"/"+entry.Token); {
	case err != nil:
		return "", err
	case other != nil && other.Status == ledger.StatusPaused:
		return fmt.Sprintf("waits for run %d, an erasure that is paused: run ebb resume or ebb cancel", other.Run), nil
	case other != nil && entry.Report.Status == job.StatusRunning:
		return "is being worked on", nil
	case other != nil:
		return "waits for another that is being worked on", nil
	}
	if !entry.Resting || !strings.HasPrefix(run.StartedBy, "schedule ") {
		ticket := job.Ticket{Token: entry.Token, PolicyHash: p.Hash, SearchPath: run.SearchPath}
		err := a.do(ctx, served(erase.Kind), ticket, a.callerAfter(ctx, run, entry.Token))
		if errors.Is(err, attempt.ErrBusy) {
			return "waits for another that is being worked on", nil
		}
		if err != nil {
			return "", err
		}
		a.writeReceipts(ctx, false)
		if entry, err = a.ledger.ErasureBook.Erasure(ctx, entry.Token); err != nil {
			return "", err
		}
	}
	if entry.FinishedAt != nil {
		return "is finished", nil
	}
	return "waits: " + strings.Join(entry.Report.Waits, "; "), nil
}
