package activities

import (
	"context"
	"errors"
	"regexp"
	"time"

	"github.com/jackc/pgerrcode"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"github.com/ebb/ebb/internal/archive"
	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/ledger"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/job"
)

const (
	// ErrorUnfinished is the type of an error after which a rule is left for the next run.
	ErrorUnfinished = "Unfinished"
	errorTransient  = "Transient"
)

// wrongWorkerAttempts gives another worker on the queue a fair chance to take the activity.
const wrongWorkerAttempts = 6

// wrongWorker is a final error, unless another worker has the right policy and database.
type wrongWorker struct{ error }

func (w wrongWorker) Unwrap() error { return w.error }

// classify decides whether Temporal retries. It must be the last thing that happens to an error:
// wrapping the result would make it retryable again. What is not known to pass is permanent, so
// that a fault ends the job with its cause instead of stalling it.
func classify(ctx context.Context, err error) error {
	if err == nil || ctx.Err() != nil {
		return err
	}
	if _, ok := errors.AsType[wrongWorker](err); ok && activity.GetInfo(ctx).Attempt < wrongWorkerAttempts {
		return temporal.NewApplicationErrorWithOptions(message(err), errorTransient,
			temporal.ApplicationErrorOptions{NextRetryDelay: 100 * time.Millisecond})
	}
	if isTransient(err) {
		return temporal.NewApplicationError(message(err), errorTransient)
	}
	kind := job.ErrorFailed
	if _, ok := errors.AsType[*policy.Error](err); ok {
		kind = job.ErrorRefused
	}
	if _, ok := errors.AsType[ledger.Unfinished](err); ok || errors.Is(err, ledger.ErrStopped) || postgres.IsLockTimeout(err) {
		return temporal.NewApplicationErrorWithOptions(message(err), ErrorUnfinished,
			temporal.ApplicationErrorOptions{NonRetryable: true, Category: temporal.ApplicationErrorCategoryBenign})
	}
	return temporal.NewNonRetryableApplicationError(message(err), kind, nil)
}

func isTransient(err error) bool {
	for _, passing := range []error{catalog.ErrChanged, ledger.ErrFenced, ledger.ErrSegmentMoved, archive.ErrUnavailable, errWorkerStopping} {
		if errors.Is(err, passing) {
			return true
		}
	}
	return postgres.IsTransient(err)
}

var quotedValue = regexp.MustCompile(`(?s)".*"`)

// message is an error's text for workflow history, without the value that a failed cast quotes.
func message(err error) string {
	if pgerrcode.IsDataException(postgres.Code(err)) {
		return quotedValue.ReplaceAllString(err.Error(), "(a row's value)")
	}
	return err.Error()
}
