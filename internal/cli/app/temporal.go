package app

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
	temporalworker "go.temporal.io/sdk/worker"

	"github.com/ebb/ebb/internal/cli/config"
	"github.com/ebb/ebb/internal/local"
	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/internal/telemetry"
	"github.com/ebb/ebb/starter"
	"github.com/ebb/ebb/worker"
)

const DialTimeout = 5 * time.Second

// dialAttempts lets a busy server be slow to answer a command that cannot do without it.
const dialAttempts = 4

// Cluster is a connection to Temporal.
type Cluster struct {
	client.Client
	// Local is nil for a cluster that the user configured.
	Local *local.Temporal

	details *worker.LiveDetails
}

// Lost gets an error if the local Temporal is beyond this process's help. For a configured cluster it gets nothing.
func (c Cluster) Lost() <-chan error {
	if c.Local == nil {
		return nil
	}
	return c.Local.Lost
}

// CheckRoom fails if the disk of the local Temporal is full.
func (c Cluster) CheckRoom() error {
	if c.Local == nil {
		return nil
	}
	return c.Local.CheckRoom()
}

// Temporal connects to the configured cluster, or else to the state folder's local one, which it starts if need be.
func (a *App) Temporal(ctx context.Context) (Cluster, error) { return a.findTemporal(ctx, true) }

var ErrNoLocalTemporal = errors.New("no Temporal address is set, and no ebb worker is running a local one")

// RunningTemporal is Temporal for a command that only looks, and so starts no server.
func (a *App) RunningTemporal(ctx context.Context) (Cluster, error) {
	return a.findTemporal(ctx, false)
}

// TemporalOptions says which cluster is configured, if any. It fails if none is, and a local one is ruled out.
func (a *App) TemporalOptions() (options client.Options, configured bool, err error) {
	options, configured, err = config.Temporal()
	if a.TemporalAddress != "" {
		options, err = config.TemporalAt(a.TemporalAddress)
		configured = true
	}
	switch {
	case err != nil:
		err = BadCall(err)
	case !configured && a.Settings.LocalTemporal == "off":
		err = BadCallf("ebb needs the address of a Temporal server here, since EBB_LOCAL_TEMPORAL is off, as in the container image: set TEMPORAL_ADDRESS to HOST:PORT")
	}
	return options, configured, err
}

func (a *App) findTemporal(ctx context.Context, start bool) (Cluster, error) {
	options, configured, err := a.TemporalOptions()
	if err != nil {
		return Cluster{}, err
	}
	if configured && start {
		return a.dial(ctx, options, nil, dialAttempts)
	}
	if configured {
		return a.dial(ctx, options, nil, 1)
	}
	dir, err := a.stateDir(ctx)
	if err != nil {
		return Cluster{}, err
	}
	if start {
		a.Say("no Temporal address is set, so using a local Temporal with its state in " + dir)
	} else if !local.TemporalRuns(dir) {
		return Cluster{}, ErrNoLocalTemporal
	}
	return a.localTemporal(ctx, dir)
}

func (a *App) localTemporal(ctx context.Context, stateDir string) (Cluster, error) {
	server, err := local.StartTemporal(ctx, local.TemporalOptions{StateDir: stateDir, Heal: true, Say: a.Say})
	if err != nil {
		return Cluster{}, err
	}
	a.AtExit(func() { _ = server.Stop() })
	return a.dial(ctx, client.Options{HostPort: server.Address}, server, dialAttempts)
}

func (a *App) dial(ctx context.Context, options client.Options, server *local.Temporal, attempts int) (Cluster, error) {
	tracing, err := telemetry.Interceptor()
	if err != nil {
		return Cluster{}, err
	}
	options.Interceptors = append(options.Interceptors, tracing)
	details := new(worker.LiveDetails)
	options.ContextPropagators = append(options.ContextPropagators, details)
	options.MetricsHandler = telemetry.TemporalMetrics()
	options.Logger = log.NewStructuredLogger(a.TemporalLog)
	c, err := dialPatiently(ctx, options, attempts)
	if err != nil && server != nil {
		return Cluster{}, cmp.Or(server.CheckRoom(), fmt.Errorf("the local Temporal at %s does not answer: %s: try again", options.HostPort, err.Error()))
	}
	if err != nil {
		return Cluster{}, fmt.Errorf("cannot reach Temporal at %s: %s: check the server and TEMPORAL_ADDRESS, or unset it to have ebb run its own",
			options.HostPort, err.Error())
	}
	a.AtExit(c.Close)
	return Cluster{Client: c, Local: server, details: details}, nil
}

// dialPatiently repeats an attempt that ran out of time, and none that was refused.
func dialPatiently(ctx context.Context, options client.Options, attempts int) (client.Client, error) {
	for attempt := 1; ; attempt++ {
		deadline := time.Now().Add(DialTimeout)
		limited, cancel := context.WithDeadline(ctx, deadline)
		c, err := client.DialContext(limited, options)
		cancel()
		if err == nil || attempt == attempts || time.Until(deadline) > time.Second {
			return c, err
		}
	}
}

// stateDir defaults to a folder for each database, so that no run waits in Temporal for another database's worker.
func (a *App) stateDir(ctx context.Context) (string, error) {
	if a.Settings.StateDir != "" {
		return a.Settings.StateDir, nil
	}
	pool, err := a.Database(ctx)
	if err != nil {
		return "", err
	}
	return a.stateDirOf(pool)
}

// LocalTemporalUI is the address of the Web UI of a database's local Temporal, or "" if none runs.
func (a *App) LocalTemporalUI(pool *pgxpool.Pool) string {
	dir, err := a.stateDirOf(pool)
	if err != nil {
		return ""
	}
	return local.TemporalUI(cmp.Or(a.Settings.StateDir, dir))
}

func (a *App) stateDirOf(pool *pgxpool.Pool) (string, error) {
	base := os.Getenv("XDG_STATE_HOME")
	if base == "" {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", BadCallf("%w: set EBB_STATE_DIR", err)
		}
		base = filepath.Join(home, ".local", "state")
	}
	sum := sha256.Sum256([]byte(postgres.Address(pool)))
	return filepath.Join(base, "ebb", fmt.Sprintf("%x", sum[:6])), nil
}

// StartWorker runs a worker in this process until the command ends. It leaves scheduled runs to ebb worker.
func (a *App) StartWorker(ctx context.Context, c Cluster) error {
	a.Measure(ctx)
	return a.LaunchWorker(ctx, c, worker.Options{Passing: true})
}

// Measure starts collecting metrics, and returns the page that shows them.
func (a *App) Measure(ctx context.Context) http.Handler {
	page, shutdown := telemetry.SetupMetrics(ctx, a.Version, a.Log)
	a.AtExit(func() { shutdown(ctx) })
	return page
}

// LaunchWorker completes the options from the command's settings, and runs a worker until the command ends.
func (a *App) LaunchWorker(ctx context.Context, c Cluster, options worker.Options) error {
	// Otherwise the SDK reads and hashes the whole binary at each start, and panics if it may not.
	temporalworker.SetBinaryChecksum("ebb " + a.Version)
	options.TaskQueue, options.DatabaseURL, options.PolicyFile = a.Settings.TaskQueue, a.Settings.DatabaseURL, a.Settings.Policy
	options.LiveDetails, options.Logger, options.Output = c.details, a.Log, a.Stderr
	w, err := worker.Start(ctx, c.Client, options)
	if err == nil {
		a.AtExit(w.Stop)
	}
	return err
}

// Jobs starts and finds the task queue's jobs.
func (a *App) Jobs(c Cluster) *starter.Starter { return starter.New(c.Client, a.Settings.TaskQueue) }
