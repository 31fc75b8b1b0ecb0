package replace

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/engine/attempt"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/pace"
	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/job"
)

// Patience is how long a swap keeps asking for its locks.
const Patience = 2 * time.Minute

// Setback says how the application got ahead of a swap.
type Setback string

func (s Setback) Error() string { return string(s) }

// MayPass reports whether a swap that has failed with this error is worth another try.
func MayPass(err error) bool {
	_, setback := errors.AsType[Setback](err)
	return setback || postgres.IsLockTimeout(err)
}

// Persist repeats a try for as long as its error may pass, and Patience lasts. Between tries, those who queued behind it get through.
func Persist(ctx context.Context, run ledger.RuleRun, try func(n int) error) error {
	err := try(0)
	deadline := time.Now().Add(Patience)
	for n, pause := 1, 20*time.Millisecond; MayPass(err) && time.Now().Before(deadline); n, pause = n+1, min(2*pause, time.Second) {
		run.SetWaitReason(ctx, "waiting for a moment in which the tables are free")
		if err = pace.Sleep(ctx, pause); err == nil {
			err = try(n)
		}
	}
	return err
}

// Tidier clears away what stopped replacements of one kind have left: one rule's, or all if rule is "".
type Tidier func(ctx context.Context, pool *pgxpool.Pool, book *ledger.Ledger, rule string) error

// Open finds a job's request to reshape a table, and returns its work, or nil if the request has ended.
func Open(ctx context.Context, j *attempt.Job, tidy Tidier, work func(context.Context, *attempt.Attempt, ledger.Reshape) error) (attempt.Work, error) {
	book := ledger.New(j.Pool)
	asked, err := book.Reshape(ctx, j.Token)
	if err != nil || asked.Report.Status != job.StatusRunning {
		return nil, err
	}
	j.StartedBy = asked.StartedBy
	return func(ctx context.Context, at *attempt.Attempt) error {
		// A run that this one has taken over may have left its scaffold, or its keys to validate.
		if err := postgres.RetryOnLockTimeout(ctx, func() error { return tidy(ctx, j.Pool, book, "") }); err != nil {
			return err
		}
		return work(ctx, at, asked)
	}, nil
}
