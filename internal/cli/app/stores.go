package app

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgxpool"
	"go.temporal.io/sdk/client"

	"github.com/ebb/ebb/dbschema"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/starter"
)

// StoreDatabase connects, and refuses a database in which the store is not migrated.
func (a *App) StoreDatabase(ctx context.Context, store dbschema.Set) (*pgxpool.Pool, error) {
	pool, err := a.Database(ctx)
	if err != nil {
		return nil, err
	}
	err = store.RequireCurrent(ctx, pool)
	if _, ok := errors.AsType[dbschema.NotMigrated](err); ok {
		err = BadCall(err)
	}
	return pool, err
}

// CheckStores refuses a policy with a store that is not migrated, and passes the stores' warnings on.
func (a *App) CheckStores(ctx context.Context, p *policy.Policy) error {
	for _, store := range dbschema.Stores() {
		if p.Store(store.Name()) == nil {
			continue
		}
		if _, err := a.StoreDatabase(ctx, store); err != nil {
			return err
		}
	}
	for _, store := range p.Stores {
		for _, warning := range store.Warnings {
			a.Say("warning: " + warning)
		}
	}
	return nil
}

// RunJob runs a store's workflow to its end. An interrupt cancels it.
func RunJob[Report, Request any](ctx context.Context, a *App, workflow string, request Request, withWorker bool) (report Report, err error) {
	c, err := a.Temporal(ctx)
	if err != nil {
		return report, err
	}
	id := fmt.Sprintf("%s-%s-%s", a.Settings.TaskQueue, strings.ToLower(workflow), strings.ToLower(rand.Text()[:8]))
	if withWorker || c.Local != nil {
		// On a queue of its own, the worker wakes no run that an earlier command left behind.
		a.Settings.TaskQueue = id
		if err := a.StartWorker(ctx, c); err != nil {
			return report, err
		}
	} else if served, err := a.Jobs(c).HasWorkers(ctx); err == nil && !served {
		a.Say("no worker is polling task queue " + a.Settings.TaskQueue + ", so the job waits: start ebb worker, or add --with-worker")
	}
	run, err := c.ExecuteWorkflow(ctx, client.StartWorkflowOptions{ID: id, TaskQueue: a.Settings.TaskQueue}, workflow, request)
	if err != nil {
		return report, err
	}
	a.Say("started workflow " + run.GetID())
	err = run.Get(ctx, &report)
	if ctx.Err() != nil {
		lasting, cancel := context.WithTimeout(context.WithoutCancel(ctx), DialTimeout)
		defer cancel()
		return report, errors.Join(ctx.Err(), c.CancelWorkflow(lasting, run.GetID(), run.GetRunID()))
	}
	return report, starter.Cause(err)
}
