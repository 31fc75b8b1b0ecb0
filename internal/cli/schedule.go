package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/report"
	"github.com/ebb/ebb/internal/schedule"
	"github.com/ebb/ebb/starter"
)

func (a *app) scheduleCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "schedule",
		Short: "Keep Temporal's Schedules in step with the policy",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return badCallf("say what to do: ebb schedule apply, or ebb schedule list")
		},
	}
	cmd.AddCommand(&cobra.Command{
		Use:   "apply",
		Short: "Create, update and remove this task queue's schedules to match the policy",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return a.applySchedules(cmd.Context()) },
	}, &cobra.Command{
		Use:   "list",
		Short: "Show each schedule's next and last run",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return a.listSchedules(cmd.Context()) },
	})
	return cmd
}

func (a *app) schedules(c cluster) schedule.Keeper {
	return schedule.Keeper{Client: c.ScheduleClient(), TaskQueue: a.settings.TaskQueue}
}

func (a *app) applySchedules(ctx context.Context) error {
	p, err := a.plan(ctx, nil, time.Time{})
	if err != nil {
		return err
	}
	c, err := a.temporal(ctx)
	if err != nil {
		return err
	}
	states, err := a.schedules(c).Apply(ctx, p.policy)
	if err != nil {
		return err
	}
	served, err := starter.New(c.Client, a.settings.TaskQueue).HasWorkers(ctx)
	if err == nil && !served && len(states) > 0 {
		a.say(fmt.Sprintf("no worker is polling task queue %q, so nothing will run: start ebb worker", a.settings.TaskQueue))
	}
	return a.showSchedules(states)
}

func (a *app) listSchedules(ctx context.Context) error {
	p, err := policy.Load(a.settings.Policy)
	if err != nil {
		return err
	}
	c, err := a.temporal(ctx)
	if err != nil {
		return err
	}
	states, err := a.schedules(c).List(ctx, p)
	if err != nil {
		return err
	}
	return a.showSchedules(states)
}

func (a *app) showSchedules(states []schedule.State) error {
	return show(a, struct {
		Schedules []schedule.State `json:"schedules"`
	}{states}, func(w io.Writer) {
		if len(states) == 0 {
			fmt.Fprintln(w, "the policy has no schedules")
			return
		}
		table := report.NewTable("schedule", "when", "next run", "last run", "state")
		for _, s := range states {
			var next, last string
			if len(s.NextRuns) > 0 {
				next = report.Moment(s.NextRuns[0])
			}
			if !s.LastRun.IsZero() {
				last = report.Moment(s.LastRun)
			}
			state := cmp.Or(s.Change, string(s.Standing))
			if s.Paused {
				state += ", paused"
			}
			if s.Running {
				state += ", running"
			}
			table.Add(s.Name, s.Cron+" "+s.TimeZone, next, last, state)
		}
		table.Print(w)
	})
}
