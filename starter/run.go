package starter

import (
	"context"
	"errors"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"github.com/ebb/ebb/job"
)

// Run is one execution of a job.
type Run struct {
	WorkflowID string
	// Execution is Temporal's run ID.
	Execution string
	// Joined means that the job was open already, and nothing new was started.
	Joined bool

	client client.Client
}

// Refusal is a bad request or policy. Nothing was touched.
type Refusal struct {
	Reason string
}

func (r *Refusal) Error() string { return r.Reason }

// Cause takes Temporal's wrapping off the error with which a workflow ended. It returns a *Refusal
// for a refusal, the plain message for any other application error, and otherwise err itself.
func Cause(err error) error {
	failed, ok := errors.AsType[*temporal.ApplicationError](err)
	switch {
	case !ok:
		return err
	case failed.Type() == job.ErrorRefused:
		return &Refusal{Reason: failed.Message()}
	}
	return errors.New(failed.Message())
}

// Wait returns the run's report once it has ended. Failed rules and a cancellation show in the
// report's status; an error means that there is no report, and may be a *Refusal.
func (r *Run) Wait(ctx context.Context) (report job.Report, err error) {
	err = r.client.GetWorkflow(ctx, r.WorkflowID, r.Execution).Get(ctx, &report)
	if cancelled, ok := errors.AsType[*temporal.CanceledError](err); ok && cancelled.HasDetails() {
		err = cancelled.Details(&report)
	}
	if failed, ok := errors.AsType[*temporal.ApplicationError](err); ok && failed.HasDetails() {
		err = failed.Details(&report)
	}
	return report, Cause(err)
}

// Cancel asks the run to stop. What it has removed stays removed, and the next run carries on.
func (r *Run) Cancel(ctx context.Context) error {
	return r.client.CancelWorkflow(ctx, r.WorkflowID, r.Execution)
}
