package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/ebb/ebb/internal/cli/app"
	"github.com/ebb/ebb/internal/cli/report"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/resolve"
	"github.com/ebb/ebb/internal/human"
	"github.com/ebb/ebb/internal/ops/doctor"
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

// schedules returns the keeper of this database's schedules.
func (a commands) schedules(ctx context.Context, c app.Cluster) (keeper schedule.Keeper, err error) {
	keeper = schedule.Keeper{Client: c.ScheduleClient(), TaskQueue: a.Settings.TaskQueue}
	keeper.Ledger, err = a.LedgerIfAny(ctx)
	if _, keeper.OlderLedger = errors.AsType[ledger.Outdated](err); err != nil && !keeper.OlderLedger {
		return keeper, err
	}
	keeper.Database, err = ledger.LastingIdentity(ctx, a.Pool)
	return keeper, err
}

// applyPolicy makes the policy the current one, and then brings the schedules into step.
func (a commands) applyPolicy(ctx context.Context, c app.Cluster, p *policy.Policy, takeOver bool) ([]schedule.State, error) {
	keeper, err := a.schedules(ctx, c)
	if err != nil {
		return nil, err
	}
	// The default state folder goes by the database's address, so its schedules are those of whatever answers there.
	keeper.TakeOver = takeOver || c.Local != nil && a.Settings.StateDir == ""
	states, err := keeper.List(ctx, p)
	if err != nil {
		return nil, err
	}
	if err := schedule.CheckOwn(states); err != nil {
		return nil, err
	}
	book, err := a.OpenLedger(ctx)
	if err != nil {
		return nil, err
	}
	searchPath, err := resolve.SearchPath(ctx, a.Pool)
	if err != nil {
		return nil, err
	}
	ended, err := book.Apply(ctx, a.Settings.TaskQueue, p, searchPath, keeper.Database)
	if err != nil {
		return nil, err
	}
	for _, run := range ended {
		a.Say(fmt.Sprintf("ended run %d, which had an earlier policy; the next run carries on", run))
	}
	return keeper.Apply(ctx, states)
}

func (a commands) applySchedules(ctx context.Context, takeOver bool) error {
	p, err := a.PlanEach(ctx, nil, time.Time{})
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
	states, err := a.applyPolicy(ctx, c, p.Policy, takeOver)
	if err != nil {
		return err
	}
	served, err := a.Jobs(c).HasWorkers(ctx)
	if err == nil && !served && len(states) > 0 {
		a.Say(fmt.Sprintf("no worker is polling task queue %q, so nothing will run: start ebb worker", a.Settings.TaskQueue))
	}
	return a.showSchedules(states)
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
	return a.showSchedules(states)
}

func (a commands) showSchedules(states []schedule.State) error {
	return app.Show(a.App, map[string][]schedule.State{"schedules": states}, func(w io.Writer) {
		if len(states) == 0 {
			fmt.Fprintln(w, "the policy has no schedules")
			return
		}
		table := report.NewTable("schedule", "when", "next run", "last run", "state")
		for _, s := range states {
			var next, last string
			if len(s.NextRuns) > 0 {
				next = human.Moment(s.NextRuns[0])
			}
			if !s.LastRun.IsZero() {
				last = human.Moment(s.LastRun)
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

// survey looks at the workers and the schedules.
func (a commands) survey(ctx context.Context, p *policy.Policy) doctor.Cluster {
	seen := doctor.Cluster{TaskQueue: a.Settings.TaskQueue}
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
