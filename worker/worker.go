// Package worker serves ebb's jobs for one database.
package worker

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/interceptor"
	temporalworker "go.temporal.io/sdk/worker"

	"github.com/ebb/ebb/activities"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/metrics"
	"github.com/ebb/ebb/internal/policy"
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
	// Passing is for a worker that ends with the one run that it serves. It leaves scheduled runs, the policy's edits,
	// the gauges, the staging pools and the polling for requests to others.
	Passing bool
	// LiveDetails may be nil. Without it, Temporal's Web UI shows a run's number and no counts.
	LiveDetails *LiveDetails
	// ApplySchedules does what ebb schedule apply does, at the start and after each edit of the policy.
	// Set it only if no other worker on the task queue can have another policy.
	ApplySchedules bool
	// TakeOverSchedules is that command's --take-over.
	TakeOverSchedules bool
	// NoGauges keeps the gauges out of OpenTelemetry's global meter. The backlog is still counted, for the ledger and the webhooks.
	NoGauges bool
	// Logger gets the warnings. It defaults to slog.Default().
	Logger *slog.Logger
	// Output gets a line for each schedule that is applied, and each run that this ends. Without it they go to Logger.
	Output io.Writer
}

// Worker is a running worker.
type Worker struct {
	options  Options
	client   client.Client
	temporal temporalworker.Worker
	// Activities use work. Leases and the background loops have connections of their own, so that neither waits behind it.
	work, leases, background *pgxpool.Pool

	loops     sync.WaitGroup
	stopLoops context.CancelFunc
}

// Start connects to the database, creates or upgrades the ledger, upgrades the policy's stores, and starts polling for work.
// The worker runs until Stop, whatever becomes of ctx.
func Start(ctx context.Context, c client.Client, options Options) (*Worker, error) {
	options.TaskQueue = cmp.Or(options.TaskQueue, job.DefaultTaskQueue)
	options.Logger = cmp.Or(options.Logger, slog.Default())
	w := &Worker{options: options, client: c}
	if err := w.start(ctx); err != nil {
		w.disconnect()
		return nil, err
	}
	return w, nil
}

func (w *Worker) start(ctx context.Context) (err error) {
	if err := w.connect(ctx); err != nil {
		return err
	}
	var adopted *policy.Policy
	if !w.options.Passing {
		// This comes before polling, so that a run that has been waiting does not find its policy superseded.
		if adopted, err = w.prepare(ctx); err != nil {
			return err
		}
	}
	w.carryOnOtherVersions(ctx, false)
	w.temporal = w.newTemporalWorker()
	if err := w.temporal.Start(); err != nil {
		return err
	}
	ctx, w.stopLoops = context.WithCancel(w.labelled(context.WithoutCancel(ctx)))
	w.loops.Go(func() { w.watchOtherVersions(ctx) })
	if !w.options.Passing {
		w.loops.Go(func() { w.followPolicy(ctx, adopted) })
		w.loops.Go(func() { w.watchBacklog(ctx) })
		w.loops.Go(func() { w.watchHealth(ctx) })
		w.loops.Go(func() { w.tendQueues(ctx) })
		w.loops.Go(func() { w.takeUpRequests(ctx) })
		w.loops.Go(func() { w.serveRequests(ctx) })
	}
	return nil
}

// labelled makes the metrics name this worker's database, since a process may have workers for several.
func (w *Worker) labelled(ctx context.Context) context.Context {
	return metrics.OfDatabase(ctx, postgres.DatabaseName(w.work), w.options.TaskQueue)
}

func (w *Worker) connect(ctx context.Context) (err error) {
	if w.work, err = postgres.Connect(ctx, w.options.DatabaseURL); err != nil {
		return err
	}
	if w.leases, err = postgres.Beside(ctx, w.work, leaseConnections); err != nil {
		return err
	}
	w.background, err = postgres.Beside(ctx, w.work, w.work.Config().MaxConns)
	return err
}

func (w *Worker) newTemporalWorker() temporalworker.Worker {
	book := ledger.New(w.work)
	if w.options.LiveDetails != nil {
		w.options.LiveDetails.book.Store(book)
	}
	activityContext := w.labelled(context.Background())
	if w.options.Passing {
		activityContext = activities.Passing(activityContext)
	}
	temporal := temporalworker.New(w.client, w.options.TaskQueue, temporalworker.Options{
		WorkerStopTimeout:            stopTimeout,
		MaxHeartbeatThrottleInterval: time.Second, // activities space their heartbeats out by themselves
		BackgroundActivityContext:    activityContext,
		Interceptors:                 []interceptor.WorkerInterceptor{&versionMarker{}, &liveProgress{book: book}},
	})
	workflows.Register(temporal)
	temporal.RegisterActivity(activities.New(w.work, w.leases, w.options.PolicyFile))
	return temporal
}

// Stop ends the worker. Its runs go on where they stopped as soon as another polls the queue.
func (w *Worker) Stop() {
	w.stopLoops()
	w.loops.Wait()
	w.temporal.Stop()
	w.disconnect()
}

func (w *Worker) disconnect() {
	for _, pool := range []*pgxpool.Pool{w.work, w.leases, w.background} {
		if pool != nil {
			pool.Close()
		}
	}
}

// warn logs the failure of a background loop, unless the worker's stop has caused it.
func (w *Worker) warn(ctx context.Context, what string, err error) {
	if err != nil && ctx.Err() == nil {
		w.options.Logger.Warn(what, "error", err)
	}
}

func (w *Worker) say(line string) {
	if w.options.Output == nil {
		w.options.Logger.Info(line)
		return
	}
	fmt.Fprintln(w.options.Output, line)
}
