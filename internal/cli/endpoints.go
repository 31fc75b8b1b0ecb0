package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/ebb/ebb/internal/cli/app"
	"github.com/ebb/ebb/internal/postgres"
)

const (
	defaultListen = "127.0.0.1:9464"
	readyTimeout  = 3 * time.Second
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
	switch writable, err := postgres.TakesWrites(ctx, a.Pool); {
	case err != nil:
		return fault("the database does not answer", err)
	case !writable:
		return errors.New("the database is read-only")
	}
	if err := c.CheckRoom(); err != nil {
		return fault("the disk of the local Temporal is full", err)
	}
	// Temporal's health check passes even if it cannot hand out a task.
	if _, err := a.Jobs(c).HasWorkers(ctx); err != nil {
		return fault("no answer comes from Temporal", err)
	}
	return nil
}
