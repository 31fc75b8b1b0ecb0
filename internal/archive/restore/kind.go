package restore

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/ebb/ebb/internal/archive/search"
	"github.com/ebb/ebb/internal/engine/attempt"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/job"
)

// Kind is a restore, or the undo of one rule's run.
var Kind = attempt.Kind[job.RestoreReport]{Kind: ledger.RestoreKind, Doing: "put the units back", Open: open, End: end}

func open(ctx context.Context, j *attempt.Job) (attempt.Work, error) {
	book := ledger.New(j.Pool)
	asked, err := book.RestoreBook.Restore(ctx, j.Token)
	if err != nil || asked.Outcome.Status != job.StatusRunning {
		return nil, err
	}
	var request Request
	if err := json.Unmarshal(asked.Request, &request); err != nil {
		return nil, err
	}
	if j.Policy.Archive.URL != request.Archive {
		return nil, policy.Position{}.Errorf("the worker's policy names another archive than the caller's: give both the same file")
	}
	j.StartedBy = asked.StartedBy
	return func(ctx context.Context, at *attempt.Attempt) error {
		entry, err := book.RestoreBook.EnterRestore(ctx, j.Token, at.Lane, j.Policy.Hash)
		if err != nil {
			return err
		}
		if err := book.RestoreBook.ExpectRestoreReceipt(ctx, entry, ledger.CauseOf(entry.StartedBy, j.TaskQueue, j.Policy)); err != nil {
			return err
		}
		r := &restorer{Request: request, pool: j.Pool, policy: j.Policy, book: book, entry: &entry, lane: at.Lane, rehearsal: &Rehearsal{}}
		// An erasure that has replaced a file has shut the fence too.
		if err = r.run(ctx); search.IsOvertaken(err) && errors.Is(r.report(ctx, ledger.RestoreOutcome{}), ledger.ErrFenced) {
			err = ledger.ErrFenced
		}
		if errors.Is(err, ledger.ErrFenced) {
			at.SetWaitReason(ctx, "starting over, since an erasure or the archive has changed")
			return fmt.Errorf("%w, as happens when erasures change what a restore reads: repeat the command when they have ended", err)
		}
		return err
	}, nil
}

// end ends a restore for good. After it, none of its rows commits.
func end(ctx context.Context, book *ledger.Ledger, token string, status job.Status, reason string) (job.RestoreReport, error) {
	entry, err := book.RestoreBook.EndRestore(ctx, token, status, reason)
	return entry.Outcome.RestoreReport, err
}
