package app

import (
	"context"
	"errors"
	"fmt"

	"github.com/ebb/ebb/internal/cli/report"
	"github.com/ebb/ebb/internal/ops"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/job"
	"github.com/ebb/ebb/starter"
)

// exitStatus ends a command that has already said all there is to say.
type exitStatus int

const (
	ExitFailed     exitStatus = 1
	ExitBadCall    exitStatus = 2
	ExitUnfinished exitStatus = 3
)

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// BadCallf is BadCall for a new error.
func BadCallf(format string, args ...any) error { return BadCall(fmt.Errorf(format, args...)) }

// ExitFor is the exit status of a run that ended with this status, or nil for 0.
func ExitFor(status job.Status) error {
	switch status {
	case job.StatusCompleted:
		return nil
	case job.StatusFailed:
		return ExitFailed
	}
	return ExitUnfinished
}

// failure is the JSON of a command that has no result.
type failure struct {
	Status string `json:"status"`
	Error  string `json:"error"`
}

// Exit says what went wrong, and returns the exit status.
func (a *App) Exit(err error) int {
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	status, word := ExitFailed, string(job.StatusFailed)
	_, isBadCall := errors.AsType[ops.Refusal](err)
	_, isBadPolicy := errors.AsType[*policy.Error](err)
	_, isRefusal := errors.AsType[*starter.Refusal](err)
	switch {
	case isBadCall || isBadPolicy || isRefusal || errors.Is(err, postgres.ErrBadURL):
		status, word = ExitBadCall, "refused"
	case errors.Is(err, context.Canceled):
		status, word, err = ExitUnfinished, string(job.StatusCancelled), errors.New("interrupted")
	case postgres.IsLockTimeout(err):
		status, word = ExitUnfinished, string(job.StatusUnfinished)
		err = fmt.Errorf("another session keeps a table locked (%w): run again later", err)
	}
	if isBadPolicy {
		a.Say(err.Error()) // editors and people look for file:line at the start
	} else {
		a.Say("ebb: " + err.Error())
	}
	if a.JSON && !a.Printed {
		_ = report.JSON(a.Stdout, failure{Status: word, Error: err.Error()})
	}
	return int(status)
}

// BadCall marks an error as a mistake in the call.
func BadCall(err error) error { return ops.Refusal{Cause: err} }
