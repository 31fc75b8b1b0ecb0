package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/ebb/ebb/internal/cli/report"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/ops/schedule"
	"github.com/ebb/ebb/internal/policy"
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
	var takeOver bool
	apply := &cobra.Command{
		Use:   "apply",
		Short: "Make this the current policy, and create, update and remove the schedules to match it",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return a.applySchedules(cmd.Context(), takeOver) },
	}
	apply.Flags().BoolVar(&takeOver, "take-over", false, "treat all of the task queue's schedules as this database's, which has taken another's place")
	cmd.AddCommand(apply, &cobra.Command{
		Use:   "list",
		Short: "Show each schedule's next and last run",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return a.listSchedules(cmd.Context()) },
	})
	return cmd
}

// schedules returns the keeper of this database's schedules.
func (a *app) schedules(ctx context.Context, c cluster) (keeper schedule.Keeper, err error) {
	keeper = schedule.Keeper{Client: c.ScheduleClient(), TaskQueue: a.settings.TaskQueue}
	if keeper.Ledger, err = a.ledgerIfAny(ctx); err != nil {
		return keeper, err
	}
	keeper.Database, err = ledger.LastingIdentity(ctx, a.pool)
	return keeper, err
}

// applyPolicy makes the policy the current one, and then brings the schedules into step.
func (a *app) applyPolicy(ctx context.Context, c cluster, p *policy.Policy, takeOver bool) ([]schedule.State, error) {
	keeper, err := a.schedules(ctx, c)
	if err != nil {
		return nil, err
	}
	// The default state folder goes by the database's address, so its schedules are those of whatever answers there.
	keeper.TakeOver = takeOver || c.local != nil && a.settings.StateDir == ""
	states, err := keeper.List(ctx, p)
	if err != nil {
		return nil, err
	}
	if err := schedule.CheckOwn(states); err != nil {
		return nil, err
	}
	book, err := a.openLedger(ctx)
	if err != nil {
		return nil, err
	}
	searchPath, err := plan.SearchPath(ctx, a.pool)
	if err != nil {
		return nil, err
	}
	ended, err := book.Apply(ctx, a.settings.TaskQueue, p, searchPath, keeper.Database)
	if err != nil {
		return nil, err
	}
	for _, run := range ended {
		a.say(fmt.Sprintf("ended run %d, which had an earlier policy; the next run carries on", run))
	}
	return keeper.Apply(ctx, states)
}

func (a *app) applySchedules(ctx context.Context, takeOver bool) error {
	p, err := a.planEach(ctx, nil, time.Time{})
	if err != nil {
		return err
	}
	if len(p.broken) > 0 && len(p.broken) == len(p.policy.Rules) {
		// A file of which no rule fits is likely another database's, and must not supersede this one's policy.
		return p.broken[p.policy.Rules[0].Name]
	}
	a.warnOfBroken(p)
	c, err := a.temporal(ctx)
	if err != nil {
		return err
	}
	states, err := a.applyPolicy(ctx, c, p.policy, takeOver)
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
	keeper, err := a.schedules(ctx, c)
	if err != nil {
		a.say("warning: the list cannot tell whose the schedules are: " + err.Error())
	}
	states, err := keeper.List(ctx, p)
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
