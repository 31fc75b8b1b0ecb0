package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/ebb/ebb/internal/cli/app"
	"github.com/ebb/ebb/internal/cli/report"
	"github.com/ebb/ebb/internal/ops/schedule"
	"github.com/ebb/ebb/internal/policy"
)

func (a commands) scheduleCommand() *cobra.Command {
	cmd := app.Command("schedule", "Keep Temporal's Schedules in step with the policy", func(ctx context.Context) error {
		return app.BadCallf("say what to do: ebb schedule apply, or ebb schedule list")
	})
	var takeOver bool
	apply := app.Command("apply", "Make this the current policy, and create, update and remove the schedules to match it", func(ctx context.Context) error { return a.applySchedules(ctx, takeOver) })
	apply.Flags().BoolVar(&takeOver, "take-over", false, "treat all of the task queue's schedules as this database's, which has taken another's place")
	cmd.AddCommand(apply, app.Command("list", "Show each schedule's next and last run", a.listSchedules))
	return cmd
}

// schedules returns the keeper of this database's schedules. With an error, it can list them but not tell whose they are.
func (a commands) schedules(ctx context.Context, c app.Cluster) (schedule.Keeper, error) {
	keeper := schedule.Keeper{Client: c.ScheduleClient(), TaskQueue: a.Settings.TaskQueue}
	pool, err := a.Database(ctx)
	if err == nil {
		err = keeper.Identify(ctx, pool)
	}
	return keeper, err
}

// ownsAllSchedules reports whether Temporal is the local one in the default state folder.
// Each database address has such a folder, so all its schedules belong to the database that is now at that address.
func (a commands) ownsAllSchedules(c app.Cluster) bool {
	return c.Local != nil && a.Settings.StateDir == ""
}

func (a commands) applySchedules(ctx context.Context, takeOver bool) error {
	p, err := a.PlanEach(ctx)
	if err != nil {
		return err
	}
	if len(p.Broken) > 0 && len(p.Broken) == len(p.Policy.Rules) {
		// A file of which no rule fits is likely another database's, and must not supersede this one's policy.
		return p.Broken[p.Policy.Rules[0].Name]
	}
	a.WarnOfBroken(p)
	c, err := a.Temporal(ctx)
	if err != nil {
		return err
	}
	keeper := schedule.Keeper{Client: c.ScheduleClient(), TaskQueue: a.Settings.TaskQueue, TakeOver: takeOver || a.ownsAllSchedules(c)}
	applied, err := keeper.ApplyPolicy(ctx, a.Pool, p.Policy, a.Say)
	if err != nil {
		return err
	}
	served, err := a.Jobs(c).HasWorkers(ctx)
	if err == nil && !served && len(applied.Schedules) > 0 {
		a.Say(fmt.Sprintf("no worker is polling task queue %q, so nothing will run: start ebb worker", a.Settings.TaskQueue))
	}
	return a.showSchedules(applied)
}

func (a commands) listSchedules(ctx context.Context) error {
	p, err := a.LoadPolicy()
	if err != nil {
		return err
	}
	c, err := a.Temporal(ctx)
	if err != nil {
		return err
	}
	keeper, err := a.schedules(ctx, c)
	if err != nil {
		a.Say("warning: the list cannot tell whose the schedules are: " + err.Error())
	}
	states, err := keeper.List(ctx, p)
	if err != nil {
		return err
	}
	return a.showSchedules(schedule.Listing{Schedules: states})
}

func (a commands) showSchedules(listing schedule.Listing) error {
	return app.Show(a.App, listing, func(w io.Writer) { report.Schedules(w, listing) })
}

// askTemporal looks at the workers and the schedules.
func (a commands) askTemporal(ctx context.Context, p *policy.Policy) schedule.Cluster {
	seen := schedule.Cluster{TaskQueue: a.Settings.TaskQueue}
	c, err := a.RunningTemporal(ctx)
	seen.Absent = errors.Is(err, app.ErrNoLocalTemporal)
	ctx, cancel := context.WithTimeout(ctx, 4*app.DialTimeout)
	defer cancel()
	if err == nil {
		seen.Served, err = a.Jobs(c).HasWorkers(ctx)
	}
	if err == nil {
		keeper, _ := a.schedules(ctx, c) // the caller meets an unreadable ledger itself, and tells of it
		seen.Schedules, err = keeper.List(ctx, p)
	}
	seen.Err = err
	return seen
}
