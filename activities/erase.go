package activities

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/ebb/ebb/internal/archive/erase"
	"github.com/ebb/ebb/internal/engine/attempt"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/job"
)

func (a *Activities) mayErase(ctx context.Context, r *endedRun) bool {
	if !r.mayRemove() || len(r.policy.Subjects) > 0 {
		return r.mayRemove()
	}
	open, err := a.ledger.ErasureBook.OpenErasures(ctx)
	return len(open) > 0 || err != nil
}

// finishErasures works on the open erasures. One that waits is a note in the report, and one that fails or is stopped leaves the run unfinished.
func (a *Activities) finishErasures(ctx context.Context, r *endedRun) error {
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
