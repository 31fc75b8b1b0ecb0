package erase

import (
	"cmp"
	"context"
	"strings"

	"github.com/ebb/ebb/internal/engine/attempt"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/job"
)

// Kind is the erasure of the people in one request. The ledger has the report, which says what the request still waits for.
var Kind = attempt.Kind[job.ErasureReport]{Kind: ledger.ErasureKind, Doing: "erase from the tables and the archive", Removes: true, Open: open, End: reportOn}

func open(ctx context.Context, j *attempt.Job) (attempt.Work, error) {
	book := ledger.New(j.Pool)
	request, err := book.ErasureBook.Erasure(ctx, j.Token)
	if err != nil {
		return nil, err
	}
	key, err := keyFromEnv()
	if err != nil {
		return nil, err
	}
	if err := book.ErasureBook.RefuseReplacedKey(ctx, key.Fingerprint()); err != nil {
		return nil, err
	}
	if request.Key != key.Fingerprint() {
		return nil, wrongKey(key, request.Key)
	}
	source, err := j.Policy.Subject(request.Subject)
	if err != nil || request.FinishedAt != nil {
		return nil, err
	}
	var waits []string
	j.StartedBy, j.Leaves = cmp.Or(j.StartedBy, request.RequestedBy), func() string { return strings.Join(waits, "; ") }
	return func(ctx context.Context, at *attempt.Attempt) (err error) {
		a := &eraser{subject: &subject{pool: j.Pool, policy: j.Policy, Subject: source, written: source, people: newPeople(nil)}, book: book, key: key, attempt: at}
		if a.entry, err = enter(ctx, book, j.Token, at); err != nil || a.entry.FinishedAt != nil {
			return err
		}
		a.entry.Cause = ledger.CauseOf(a.entry.RequestedBy, j.TaskQueue, j.Policy)
		if err := a.end(ctx, postgres.Discreet(a.work(ctx))); err != nil {
			return err
		}
		report, _ := a.outcome()
		waits = report.Waits
		return nil
	}, nil
}

// enter waits for as long as the undo of a move has a transaction open.
func enter(ctx context.Context, book *ledger.Ledger, token string, at *attempt.Attempt) (ledger.Erasure, error) {
	for {
		entry, err := book.ErasureBook.EnterErasure(ctx, token, at.Lane)
		if !postgres.IsLockTimeout(err) {
			return entry, err
		}
		at.SetWaitReason(ctx, "waiting for a restore or an undo to commit")
		if err := at.Turn(ctx); err != nil {
			return entry, err
		}
	}
}

// reportOn leaves a request open however its work ended, since later runs carry it on.
func reportOn(ctx context.Context, book *ledger.Ledger, token string, status job.Status, reason string) (job.ErasureReport, error) {
	entry, err := book.ErasureBook.Erasure(ctx, token)
	if entry.FinishedAt == nil && (status == job.StatusUnfinished || status == job.StatusCancelled) {
		entry.Report.Status, entry.Report.Waits = status, []string{reason}
	}
	return entry.Report, err
}
