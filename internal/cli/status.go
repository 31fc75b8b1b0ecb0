package cli

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/ebb/ebb/internal/cli/app"
	"github.com/ebb/ebb/internal/cli/report"
	"github.com/ebb/ebb/internal/ops/status"
)

func (a commands) statusCommand() *cobra.Command {
	var check bool
	var allow app.PeriodFlag
	var many fleetFlags
	cmd := app.Command("status", "Show whether each rule is keeping up", func(ctx context.Context) error {
		if many.given() {
			return a.fleetStatus(ctx, many, allow.Length, check)
		}
		q, err := a.statusQuestion(ctx)
		if err != nil {
			return err
		}
		q.Allow = allow.Length
		result, err := status.Read(ctx, a.Pool, q)
		if err != nil {
			return err
		}
		if err := app.Show(a.App, result, func(w io.Writer) { report.Status(w, result) }); err != nil || !check || !result.Behind {
			return err
		}
		return app.ExitFailed
	})
	cmd.Long = "Show each rule's backlog, last success, next run and live run.\n\n" +
		"A rule is behind when a scheduled run that should be over has not completed and rows from before it are due, " +
		"when its last run failed or could not start, when its run makes no progress, " +
		"when the brake holds it, when NULLs or references that the policy does not acknowledge keep most of its old rows, or when it cannot run.\n\n" +
		"With --fleet it gives a line for each database, the worst first, and --check fails unless all are ok."
	cmd.Flags().BoolVar(&check, "check", false, "exit with status 1 if a rule is behind, an erasure has failed, a request for one is blocked, or partitions run out")
	cmd.Flags().Var(&allow, "allow", "call a rule behind once a row is this far past its period, whatever the schedules say")
	many.addTo(cmd, countingTimeoutUsage)
	return cmd
}

// statusQuestion plans the policy and, if it has schedules, asks Temporal about them.
func (a commands) statusQuestion(ctx context.Context) (status.Question, error) {
	p, err := a.PlanEach(ctx)
	if err != nil {
		return status.Question{}, err
	}
	q := status.QuestionOf(p, a.Settings.TaskQueue)
	if len(p.Policy.Timetable()) > 0 {
		q.ScheduleDoubts = a.askTemporal(ctx, p.Policy).Doubts()
	}
	return q, nil
}
