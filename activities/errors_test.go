package activities

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"testing"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/testsuite"

	"github.com/ebb/ebb/internal/archive/storage"
	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/job"
)

// inHistory returns what Temporal records of an activity whose first attempt meets this error.
func inHistory(t *testing.T, cause error) *temporal.ApplicationError {
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(log.NewStructuredLogger(slog.New(slog.DiscardHandler)))
	env := suite.NewTestActivityEnvironment()
	env.RegisterActivityWithOptions(func(ctx context.Context) (bool, error) {
		return perform(ctx, func(context.Context) (bool, error) { return false, fmt.Errorf("a batch: %w", cause) })
	}, activity.RegisterOptions{Name: "Fail"})
	_, err := env.ExecuteActivity("Fail")
	var failed *temporal.ApplicationError
	require.ErrorAs(t, err, &failed)
	return failed
}

func TestOnlyErrorsKnownToPassAreRetried(t *testing.T) {
	refusal := policy.Position{}.Errorf("no such rule")
	for kind, causes := range map[string][]error{
		errorTransient: {
			catalog.ErrChanged, ledger.ErrFenced, storage.ErrUnavailable, errWorkerStopping, io.ErrUnexpectedEOF, wrongWorker{refusal},
			&pgconn.PgError{Code: pgerrcode.AdminShutdown}, &pgconn.PgError{Code: pgerrcode.TooManyConnections},
		},
		ErrorUnfinished:  {ledger.Unfinished("busy"), ledger.ErrStopped, &pgconn.PgError{Code: pgerrcode.LockNotAvailable}},
		job.ErrorRefused: {refusal},
		job.ErrorFailed:  {errors.New("unheard of"), &pgconn.PgError{Code: pgerrcode.InsufficientPrivilege}},
	} {
		for _, cause := range causes {
			failed := inHistory(t, cause)
			require.Equal(t, kind, failed.Type(), cause)
			require.Equal(t, kind != errorTransient, failed.NonRetryable(), cause)
			require.Equal(t, "a batch: "+cause.Error(), failed.Message())
		}
	}
}

func TestNoRowDataReachesTheHistory(t *testing.T) {
	for want, cause := range map[string]*pgconn.PgError{
		"invalid input syntax for type integer: (a row's value)": {
			Code: pgerrcode.InvalidTextRepresentation, Message: "invalid input syntax for type integer: \"secret \"and\"\nsecret\"",
		},
		"a batch: ERROR: PL/pgSQL function guard() line 1 at RAISE gave an error that may quote a row: read it in PostgreSQL's log (SQLSTATE 42501)": {
			Severity: "ERROR", Code: pgerrcode.InsufficientPrivilege, Message: "secret", Routine: "exec_stmt_raise",
			Where: "PL/pgSQL function guard() line 1 at RAISE\nCOPY people, line 1: secret",
		},
		"a function gave an error": {Code: pgerrcode.ExternalRoutineException, Message: "secret", File: "plpy_elog.c"},
		`violates unique constraint "people_email"`: {
			Code: pgerrcode.UniqueViolation, Message: `violates unique constraint "people_email"`, Detail: "Key (email)=(secret) already exists.",
		},
	} {
		failed := inHistory(t, cause)
		require.Contains(t, failed.Message(), want)
		require.NotContains(t, failed.Error(), "secret")
		require.NoError(t, failed.Unwrap(), "a cause would be recorded with its full text")
	}
}
