package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"
	"go.temporal.io/api/serviceerror"

	"github.com/ebb/ebb/internal/cli/app"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/human"
	"github.com/ebb/ebb/job"
)

func (a commands) pauseCommand() *cobra.Command {
	return a.steerCommand("pause", "Pause a run; once this returns, no further row goes", (*ledger.Ledger).Pause, nil)
}

func (a commands) resumeCommand() *cobra.Command {
	return a.steerCommand("resume", "Let a paused run carry on", (*ledger.Ledger).Resume, nil)
}

func (a commands) cancelCommand() *cobra.Command {
	return a.steerCommand("cancel", "End a run; once this returns, no further row goes",
		func(book *ledger.Ledger, ctx context.Context, run int64) error {
			return book.End(ctx, run, job.StatusCancelled, "the run was cancelled by "+app.Caller())
		}, a.cancelWorkflows)
}

// steerCommand makes a command that acts on runs through the ledger, which needs neither Temporal
// nor a worker. If there is more to do afterwards, then reports whether it found a run of its own.
func (a commands) steerCommand(verb, short string, act func(*ledger.Ledger, context.Context, int64) error,
	then func(ctx context.Context, runs []ledger.Summary, all bool) bool) *cobra.Command {
	return &cobra.Command{
		Use:   verb + " [ID]",
		Short: short,
		Long:  short + ". Erasures, expiries and restores are runs too. Without an ID, it acts on every open run.",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			book, err := a.LedgerIfAny(ctx)
			if err != nil {
				return err
			}
			runs, err := openRuns(ctx, book, args)
			for i := 0; err == nil && i < len(runs); i++ {
				if err = act(book, ctx, runs[i].Run); err == nil {
					runs[i], err = book.Summary(ctx, runs[i].Run)
				}
			}
			if err != nil {
				return err
			}
			if found := then != nil && then(ctx, runs, len(args) == 0); !found && len(runs) == 0 {
				return app.BadCallf("no run is open, so there is nothing to %s", verb)
			}
			return showRuns(a, runs, func(w io.Writer) {
				for _, run := range runs {
					fmt.Fprintf(w, "run %d is %s, with %s removed\n", run.Run, run.Status, human.Counted(run.Deleted, "row"))
				}
			})
		},
	}
}

func openRuns(ctx context.Context, book *ledger.Ledger, names []string) ([]ledger.Summary, error) {
	if len(names) == 0 {
		if book == nil {
			return []ledger.Summary{}, nil
		}
		return book.Unended(ctx)
	}
	run, err := namedRun(ctx, book, names[0])
	if err == nil && run.EndedAt != nil {
		// Its rules have ended, but an expiry or an erasure may follow them.
		if following, err := book.OpenJobsAfter(ctx, run.Run); err != nil || len(following) > 0 {
			return following, err
		}
		err = app.BadCallf("run %d has already ended as %s", run.Run, run.Status)
	}
	return []ledger.Summary{run}, err
}

// cancelWorkflows has Temporal show the runs as cancelled; they would end without it. With all, it
// also cancels jobs that still wait for a worker and so are not in the ledger, and reports whether there were any.
func (a commands) cancelWorkflows(ctx context.Context, runs []ledger.Summary, all bool) (found bool) {
	c, err := a.RunningTemporal(ctx)
	if errors.Is(err, app.ErrNoLocalTemporal) {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, app.DialTimeout)
	defer cancel()
	for i := 0; err == nil && i < len(runs); i++ {
		if runs[i].Kind != ledger.KindRules {
			continue // its workflow ends by itself, with a report
		}
		err = c.CancelWorkflow(ctx, runs[i].WorkflowID, runs[i].Execution)
		if _, gone := errors.AsType[*serviceerror.NotFound](err); gone {
			err = nil
		}
	}
	if err == nil && all {
		var waiting []string
		waiting, err = a.Jobs(c).CancelWaiting(ctx)
		for _, id := range waiting {
			a.Say("cancelled workflow " + id + ", which had not begun")
		}
		found = len(waiting) > 0
	}
	if err != nil {
		a.Say("Temporal was not told, but the ledger's fence stops a run without it: " + err.Error())
	}
	return found
}
