package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"

	"go.temporal.io/sdk/client"

	"github.com/ebb/ebb/internal/cli/app"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/pace"
	"github.com/ebb/ebb/internal/metrics"
	"github.com/ebb/ebb/internal/ops/status"
	"github.com/ebb/ebb/internal/telemetry"
)

const (
	defaultListen = "127.0.0.1:9464"
	readyTimeout  = 3 * time.Second
	// backlogInterval is how often the gauges are read afresh, and runPoll how soon after a run.
	backlogInterval = 5 * time.Minute
	runPoll         = 2 * time.Second
	// countingShare bounds the share of its time that a worker spends on counting: one part in this many.
	countingShare = 20
)

// listen opens the port for metrics and health, or returns nil if there is to be none.
func (a commands) listen() (listener net.Listener, err error) {
	switch address := a.Settings.Listen; address {
	case "off":
		return nil, nil
	case "":
		if listener, err = net.Listen("tcp", defaultListen); err != nil {
			listener, err = net.Listen("tcp", "127.0.0.1:0") // another worker on this machine has the port
		}
	default:
		if _, err := strconv.Atoi(address); err == nil {
			address = "127.0.0.1:" + address
		}
		listener, err = net.Listen("tcp", address)
	}
	if err != nil {
		return nil, app.BadCallf("cannot serve metrics and health (%v): give --listen a free HOST:PORT, or off", err)
	}
	a.AtExit(func() { _ = listener.Close() })
	return listener, nil
}

func (a commands) serveEndpoints(serving context.Context, listener net.Listener, c app.Cluster, metricsPage http.Handler) {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", metricsPage)
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if err := a.ready(serving, c); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ready")
	})
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = server.Serve(listener) }() // until the listener closes, after the worker has stopped
	a.Say(fmt.Sprintf("metrics are at http://%s/metrics, beside /healthz and /readyz", listener.Addr()))
}

// ready says what keeps the worker from serving a run. The details go to the log only, since the port asks for no password.
func (a commands) ready(serving context.Context, c app.Cluster) error {
	if serving.Err() != nil {
		return errors.New("the worker is stopping")
	}
	ctx, cancel := context.WithTimeout(serving, readyTimeout)
	defer cancel()
	fault := func(what string, err error) error {
		a.Log.Warn(what, "error", err)
		return errors.New(what)
	}
	if _, err := a.LoadPolicy(); err != nil {
		return fault("the policy cannot be read", err)
	}
	if err := a.Pool.Ping(ctx); err != nil {
		return fault("the database does not answer", err)
	}
	if _, err := c.CheckHealth(ctx, &client.CheckHealthRequest{}); err != nil {
		return fault("no answer comes from Temporal", err)
	}
	return nil
}

func expectMetrics(ctx context.Context, p app.Planned) {
	for name := range p.Broken {
		metrics.Expect(ctx, name, false, nil)
	}
	for _, rule := range p.Rules {
		metrics.Expect(ctx, rule.Name, rule.Archives(), rule.TableNames())
	}
}

// watchBacklog keeps the gauges fresh: at the start, after each run, and every backlogInterval.
func (a commands) watchBacklog(ctx context.Context, book *ledger.Ledger) {
	if a.Settings.Listen == "off" && !telemetry.SendsMetrics() {
		return
	}
	var latest atomic.Pointer[status.Status]
	var failedStarts atomic.Int64
	if err := errors.Join(status.Publish(&latest), status.PublishFailedStarts(a.Settings.TaskQueue, &failedStarts)); err != nil {
		a.Log.Warn("some gauges are missing", "error", err)
	}
	quiet := commands{&app.App{Settings: a.Settings, Pool: a.Pool, Stderr: io.Discard}} // the policy's warnings have been said once
	var read, lastEnd time.Time
	for rest := time.Duration(0); pace.Sleep(ctx, rest) == nil; {
		rest = runPoll
		ended, err := book.LastEnd(ctx)
		if err != nil || ended.Equal(lastEnd) && time.Since(read) < backlogInterval {
			continue // /readyz tells of a database that is away
		}
		read, lastEnd = time.Now(), ended
		// A policy that cannot be read has no status, and is the likeliest reason for a failed start.
		if failed, err := book.FailedStarts(ctx); err == nil {
			failedStarts.Store(int64(len(failed)))
		}
		p, now, err := quiet.readStatus(ctx, nil)
		if err == nil {
			expectMetrics(ctx, p)
			latest.Store(&now)
		} else if ctx.Err() == nil {
			a.Log.Warn("the backlog was not read", "error", err)
		}
		rest = min(max(runPoll, countingShare*time.Since(read)), 2*backlogInterval)
	}
}
