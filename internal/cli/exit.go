package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/ebb/ebb/internal/cli/report"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/job"
	"github.com/ebb/ebb/starter"
)

// exitStatus ends a command that has already said all there is to say.
type exitStatus int

const (
	exitFailed     exitStatus = 1
	exitBadCall    exitStatus = 2
	exitUnfinished exitStatus = 3
)

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// badCall is a mistake in the call, found before anything was touched.
type badCall struct{ error }

func (b badCall) Unwrap() error { return b.error }

func badCallf(format string, args ...any) error { return badCall{fmt.Errorf(format, args...)} }

// exitFor is the exit status of a run that ended with this status, or nil for 0.
func exitFor(status job.Status) error {
	switch status {
	case job.StatusCompleted:
		return nil
	case job.StatusFailed:
		return exitFailed
	}
	return exitUnfinished
}

// exit says what went wrong, and returns the exit status.
func (a *app) exit(err error) int {
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	status, word := exitFailed, string(job.StatusFailed)
	_, isBadCall := errors.AsType[badCall](err)
	_, isBadPolicy := errors.AsType[*policy.Error](err)
	_, isRefusal := errors.AsType[*starter.Refusal](err)
	switch {
	case isBadCall || isBadPolicy || isRefusal || errors.Is(err, postgres.ErrBadURL):
		status, word = exitBadCall, "refused"
	case errors.Is(err, context.Canceled):
		status, word, err = exitUnfinished, string(job.StatusCancelled), errors.New("interrupted")
	case postgres.IsLockTimeout(err):
		status, word = exitUnfinished, string(job.StatusUnfinished)
		err = fmt.Errorf("another session keeps a table locked (%w): run again later", err)
	}
	if isBadPolicy {
		a.say(err.Error()) // editors and people look for file:line at the start
	} else {
		a.say("ebb: " + err.Error())
	}
	if a.json && !a.printed {
		_ = report.JSON(a.stdout, struct {
			Status string `json:"status"`
			Error  string `json:"error"`
		}{word, err.Error()})
	}
	return int(status)
}
