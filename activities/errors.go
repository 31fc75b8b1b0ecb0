package activities

import (
	"context"
	"errors"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"github.com/ebb/ebb/internal/archive/storage"
	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/job"
)

const (
	// ErrorUnfinished is the type of an error after which a rule is left for the next run.
	ErrorUnfinished = "Unfinished"
	errorTransient  = "Transient"
)

// transientAttempts outlasts about eight minutes of outage, and then ends the rule with the cause.
const transientAttempts = 50

var errTemporalAway = errors.New("no answer came from Temporal")

// asWrongWorker marks a refusal as one that another worker might not share. Other errors stay as they are.
func asWrongWorker(err error) error {
	if _, refused := errors.AsType[*policy.Error](err); refused {
		return wrongWorker{err}
	}
	return err
}

// classify decides whether Temporal retries. It must be the last thing that happens to an error:
// wrapping the result would make it retryable again. An error that is not known to be transient is final, so
// that a fault ends the job with its cause instead of stalling it.
func classify(ctx context.Context, err error) error {
	if err == nil || ctx.Err() != nil {
		return err
	}
	if _, ok := errors.AsType[wrongWorker](err); ok && handOver(ctx) {
		return temporal.NewApplicationErrorWithOptions(message(err), errorTransient,
			temporal.ApplicationErrorOptions{NextRetryDelay: 100 * time.Millisecond})
	}
	if isTransient(err) {
		return temporal.NewApplicationErrorWithOptions(message(err), errorTransient,
			temporal.ApplicationErrorOptions{NonRetryable: activity.GetInfo(ctx).Attempt >= transientAttempts})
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
	for _, transient := range []error{catalog.ErrChanged, ledger.ErrFenced, ledger.ErrSegmentMoved, storage.ErrUnavailable, errWorkerStopping, errTemporalAway} {
		if errors.Is(err, transient) {
			return true
		}
	}
	return postgres.IsTransient(err)
}

// message is an error's text for workflow history, which holds no row data.
func message(err error) string { return postgres.Discreet(err).Error() }
