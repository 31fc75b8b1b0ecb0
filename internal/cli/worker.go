package cli

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/ebb/ebb/internal/postgres"
)

func init() { commands = append(commands, (*app).workerCommand) }

// whileServing is filled by the files that have work to do for as long as ebb worker serves.
var whileServing []func(*app, context.Context, cluster)

func (a *app) workerCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "worker",
		Short: "Serve jobs until stopped",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return a.serve(cmd.Context()) },
	}
}

func (a *app) serve(ctx context.Context) error {
	if _, err := a.plan(ctx, nil, time.Time{}); err != nil {
		return err
	}
	a.temporalLog = a.log
	c, err := a.temporal(ctx)
	if err != nil {
		return err
	}
	if _, err := a.openLedger(ctx); err != nil {
		return err
	}
	if err := a.startWorker(ctx, c); err != nil {
		return err
	}
	if c.local != nil {
		a.say(fmt.Sprintf("Temporal is at %s, and its Web UI at %s", c.local.Address, c.local.UI))
	}
	a.say(fmt.Sprintf("serving task queue %q for %s", a.settings.TaskQueue, postgres.Address(a.pool)))
	var chores sync.WaitGroup
	defer chores.Wait()
	for _, chore := range whileServing {
		chores.Go(func() { chore(a, ctx, c) })
	}
	<-ctx.Done()
	a.say("stopping; open runs carry on when a worker is back")
	return nil
}
