package app

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"

	"go.temporal.io/sdk/client"

	"github.com/ebb/ebb/starter"
)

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
