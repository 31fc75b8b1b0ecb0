package cli

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/spf13/cobra"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"github.com/ebb/ebb/dbschema"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/job"
	"github.com/ebb/ebb/starter"
)

// storeDatabase connects, and refuses a database in which the store is not migrated.
func (a *app) storeDatabase(ctx context.Context, store dbschema.Set) (*pgxpool.Pool, error) {
	pool, err := a.database(ctx)
	if err != nil {
		return nil, err
	}
	err = store.RequireCurrent(ctx, pool)
	if _, ok := errors.AsType[dbschema.NotMigrated](err); ok {
		err = badCall{err}
	}
	return pool, err
}

// checkStores refuses a policy with a store that is not migrated, and passes the stores' warnings on.
func (a *app) checkStores(ctx context.Context, p *policy.Policy) error {
	used := map[string]bool{"messages": p.Stores.Messages != nil, "calls": p.Stores.Calls != nil, "stage": p.Stores.Stage != nil}
	for _, store := range dbschema.Stores() {
		if !used[store.Name()] {
			continue
		}
		if _, err := a.storeDatabase(ctx, store); err != nil {
			return err
		}
	}
	if p.Stores.Messages != nil && p.Archive.URL == "" {
		a.say("warning: the policy has no archive.url, so messages stamped ARCH stay in the database")
	}
	if p.Stores.Calls != nil {
		for _, warning := range p.Stores.Calls.Warnings {
			a.say("warning: " + warning)
		}
	}
	return nil
}

// storeGroup is a command that only has subcommands, and refuses a name that is none of them.
func storeGroup(use, short string, subcommands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() }}
	cmd.AddCommand(subcommands...)
	return cmd
}

// runStoreJob runs a store's workflow to its end. An interrupt cancels it.
func runStoreJob[Report, Request any](ctx context.Context, a *app, workflow string, request Request, withWorker bool) (report Report, err error) {
	c, err := a.temporal(ctx)
	if err != nil {
		return report, err
	}
	id := fmt.Sprintf("%s-%s-%s", a.settings.TaskQueue, strings.ToLower(workflow), strings.ToLower(rand.Text()[:8]))
	if withWorker || c.local != nil {
		// On a queue of its own, the worker wakes no run that an earlier command left behind.
		a.settings.TaskQueue = id
		if err := a.startWorker(ctx, c); err != nil {
			return report, err
		}
	} else if served, err := starter.New(c.Client, a.settings.TaskQueue).HasWorkers(ctx); err == nil && !served {
		a.say("no worker is polling task queue " + a.settings.TaskQueue + ", so the job waits: start ebb worker, or add --with-worker")
	}
	run, err := c.ExecuteWorkflow(ctx, client.StartWorkflowOptions{ID: id, TaskQueue: a.settings.TaskQueue}, workflow, request)
	if err != nil {
		return report, err
	}
	a.say("started workflow " + run.GetID())
	err = run.Get(ctx, &report)
	if ctx.Err() != nil {
		lasting, cancel := context.WithTimeout(context.WithoutCancel(ctx), dialTimeout)
		defer cancel()
		return report, errors.Join(ctx.Err(), c.CancelWorkflow(lasting, run.GetID(), run.GetRunID()))
	}
	if failed, ok := errors.AsType[*temporal.ApplicationError](err); ok {
		err = errors.New(failed.Message())
		if failed.Type() == job.ErrorRefused {
			err = badCall{err}
		}
	}
	return report, err
}
