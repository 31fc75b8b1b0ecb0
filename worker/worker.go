// Package worker serves ebb's jobs for one database.
package worker

import (
	"cmp"
	"context"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/interceptor"
	temporalworker "go.temporal.io/sdk/worker"

	"github.com/ebb/ebb/activities"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/job"
	"github.com/ebb/ebb/workflows"
)

// stopTimeout is how long Stop waits for activities to roll back and hand their work over.
const stopTimeout = 5 * time.Second

// leaseConnections leaves one free while another waits for a batch's commit.
const leaseConnections = 2

// Options says what a worker serves.
type Options struct {
	// TaskQueue defaults to job.DefaultTaskQueue. Each database needs its own.
	TaskQueue string
	// DatabaseURL defaults to the PG* variables.
	DatabaseURL string
	// PolicyFile is read again as work goes on. A run stops, unfinished, if its meaning changes.
	PolicyFile string
	// Passing is for a worker that ends with the one run that it serves. It leaves scheduled runs to others.
	Passing bool
	// LiveDetails may be nil. Without it, Temporal's Web UI shows a run's number and no counts.
	LiveDetails *LiveDetails
}

// Worker is a running worker.
type Worker struct {
	temporal       temporalworker.Worker
	pool, leases   *pgxpool.Pool
	stopCarryingOn func()
}

// Start connects to the database and starts polling for work.
func Start(ctx context.Context, c client.Client, options Options) (*Worker, error) {
	pool, err := postgres.Connect(ctx, options.DatabaseURL)
	if err != nil {
		return nil, err
	}
	leases, err := postgres.Beside(ctx, pool, leaseConnections)
	if err != nil {
		pool.Close()
		return nil, err
	}
	if options.LiveDetails != nil {
		options.LiveDetails.book.Store(ledger.New(pool))
	}
	background := context.Background()
	if options.Passing {
		background = activities.Passing(background)
	}
	w := temporalworker.New(c, cmp.Or(options.TaskQueue, job.DefaultTaskQueue), temporalworker.Options{
		WorkerStopTimeout:            stopTimeout,
		MaxHeartbeatThrottleInterval: time.Second, // activities space their heartbeats out by themselves
		BackgroundActivityContext:    background,
		Interceptors:                 []interceptor.WorkerInterceptor{&versionMarker{}, &liveProgress{book: ledger.New(pool)}},
	})
	workflows.Register(w)
	w.RegisterActivity(activities.New(pool, leases, options.PolicyFile))
	stopCarryingOn := carryOnOtherVersions(ctx, c, pool, cmp.Or(options.TaskQueue, job.DefaultTaskQueue))
	if err := w.Start(); err != nil {
		stopCarryingOn()
		pool.Close()
		leases.Close()
		return nil, err
	}
	return &Worker{temporal: w, pool: pool, leases: leases, stopCarryingOn: stopCarryingOn}, nil
}

// Stop ends the worker. Its runs go on where they stopped as soon as another polls the queue.
func (w *Worker) Stop() {
	w.stopCarryingOn()
	w.temporal.Stop()
	w.pool.Close()
	w.leases.Close()
}
