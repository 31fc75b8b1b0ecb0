package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"
	"go.temporal.io/api/serviceerror"

	"github.com/ebb/ebb/internal/cli/app"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/human"
	"github.com/ebb/ebb/internal/ops/runs"
	"github.com/ebb/ebb/job"
)

func (a commands) pauseCommand() *cobra.Command {
	return a.steerCommand("pause", "Pause a run; once this returns, no further row goes", runs.Steering.Pause)
}

func (a commands) resumeCommand() *cobra.Command {
	return a.steerCommand("resume", "Let a paused run carry on", runs.Steering.Resume)
}

func (a commands) cancelCommand() *cobra.Command {
	return a.steerCommand("cancel", "End a run; once this returns, no further row goes", runs.Steering.Cancel)
}

func (a commands) steerCommand(verb, short string, act func(runs.Steering, context.Context) (runs.Listing, error)) *cobra.Command {
	return &cobra.Command{
		Use:   verb + " [ID]",
		Short: short,
		Long:  short + ". Erasures, restores, conversions, compactions and the upkeep of the archive are runs too. Without an ID, it acts on every open run.",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			steering, err := a.steering(ctx, args)
			if err != nil {
				return err
			}
			steered, err := act(steering, ctx)
			if err != nil {
				return err
			}
			if verb == "cancel" && len(steered.Runs) > 0 {
				a.clearReshapes(ctx, steering.Ledger)
			}
			anyWaiting := verb == "cancel" && a.cancelWorkflows(ctx, steered.Runs, steering.Run == nil)
			if !anyWaiting && len(steered.Runs) == 0 {
				return app.BadCallf("no run is open, so there is nothing to %s", verb)
			}
			return app.Show(a.App, steered, func(w io.Writer) {
				for _, run := range steered.Runs {
					switch {
					case run.Kind == ledger.KindRules && run.EndedAt != nil && run.Status != job.StatusCancelled:
						fmt.Fprintf(w, "the rules of run %d have ended, and this applies to the expiry and the erasures that follow them\n", run.Run)
					case run.Kind == ledger.KindRules || run.Deleted > 0:
						fmt.Fprintf(w, "run %d is %s, with %s removed\n", run.Run, run.Status, human.Counted(run.Deleted, "row"))
					default:
						fmt.Fprintf(w, "run %d (%s) is %s\n", run.Run, run.Kind, run.Status)
					}
				}
			})
		},
	}
}

func (a commands) steering(ctx context.Context, args []string) (steering runs.Steering, err error) {
	if len(args) > 0 {
		id, err := parseRunID(args[0])
		if err != nil {
			return steering, err
		}
		steering.Run = &id
	}
	steering.By = app.Caller()
	steering.Ledger, err = a.LedgerIfAny(ctx)
	return steering, err
}

// cancelWorkflows has Temporal show the runs as cancelled; they would end without it. With all, it
// also cancels jobs that still wait for a worker and so are not in the ledger, and reports whether there were any.
func (a commands) cancelWorkflows(ctx context.Context, ended []ledger.Summary, all bool) (found bool) {
	c, err := a.RunningTemporal(ctx)
	if errors.Is(err, app.ErrNoLocalTemporal) {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, app.DialTimeout)
	defer cancel()
	for i := 0; err == nil && i < len(ended); i++ {
		if ended[i].Kind != ledger.KindRules {
			continue // its workflow ends by itself, with a report
		}
		err = c.CancelWorkflow(ctx, ended[i].WorkflowID, ended[i].Execution)
		if _, gone := errors.AsType[*serviceerror.NotFound](err); gone {
			err = nil
		}
	}
	if err == nil && all {
		var waiting []string
		waiting, err = a.Jobs(c).CancelWaiting(ctx)
		for _, id := range waiting {
			// A job that is one long activity has as short a history as one that waits.
			if !slices.ContainsFunc(ended, func(run ledger.Summary) bool { return run.WorkflowID == id }) {
				a.Say("cancelled workflow " + id + ", which had not begun")
			}
		}
		found = len(waiting) > 0
	}
	if err != nil {
		a.Say("Temporal was not told, but the ledger's fence stops a run without it: " + err.Error())
	}
	return found
}
