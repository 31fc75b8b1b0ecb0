package cli

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/ebb/ebb/internal/cli/app"
	"github.com/ebb/ebb/internal/cli/report"
	"github.com/ebb/ebb/internal/ops/schedule"
	"github.com/ebb/ebb/internal/ops/status"
	"github.com/ebb/ebb/internal/policy"
)

func (a commands) statusCommand() *cobra.Command {
	var check bool
	var allow app.PeriodFlag
	cmd := app.Command("status", "Show whether each rule is keeping up", func(ctx context.Context) error {
		p, result, err := a.readStatus(ctx, allow.Length)
		if err != nil {
			return err
		}
		result.Notes = append(result.Notes, a.scheduleNotes(ctx, p.Policy)...)
		if err := app.Show(a.App, result, func(w io.Writer) { report.Status(w, result) }); err != nil || !check || !result.Behind {
			return err
		}
		return app.ExitFailed
	})
	cmd.Long = "Show each rule's backlog, last success, next run and live run.\n\n" +
		"A rule is behind when a scheduled run that should be over has not completed and rows from before it are due, " +
		"when its last run failed or could not start, when its run makes no progress, " +
		"when the brake holds it, when NULLs or references that the policy does not acknowledge keep most of its old rows, or when it cannot run."
	cmd.Flags().BoolVar(&check, "check", false, "exit with status 1 if a rule is behind")
	cmd.Flags().Var(&allow, "allow", "call a rule behind once a row is this far past its period, whatever the schedules say")
	return cmd
}

func (a commands) readStatus(ctx context.Context, allow *time.Duration) (app.Planned, status.Status, error) {
	p, err := a.PlanEach(ctx, nil, time.Time{})
	if err != nil {
		return p, status.Status{}, err
	}
	result, err := status.Read(ctx, a.Pool, status.Question{
		Policy: p.Policy, Rules: p.Rules, Broken: p.Broken, AsOf: p.AsOf, Allow: allow, TaskQueue: a.Settings.TaskQueue,
	})
	return p, result, err
}

// scheduleNotes says why a next run, which comes from the policy, would not happen.
func (a commands) scheduleNotes(ctx context.Context, p *policy.Policy) (notes []string) {
	if len(p.Timetable()) == 0 {
		return nil
	}
	seen := a.survey(ctx, p)
	if seen.Err != nil {
		return []string{"the next runs may not happen: " + seen.Err.Error()}
	}
	if !seen.Served {
		notes = append(notes, fmt.Sprintf("no worker is polling task queue %q: start ebb worker", a.Settings.TaskQueue))
	}
	for _, s := range seen.Schedules {
		if s.Standing != schedule.InStep {
			notes = append(notes, fmt.Sprintf("schedule %s is %s: %s", s.Name, s.Standing, s.Remedy()))
		} else if s.Paused {
			notes = append(notes, fmt.Sprintf("schedule %s is paused in Temporal", s.Name))
		}
	}
	return notes
}
