package cli

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
	temporalworker "go.temporal.io/sdk/worker"

	"github.com/ebb/ebb/internal/cli/config"
	"github.com/ebb/ebb/internal/local"
	"github.com/ebb/ebb/internal/ops/doctor"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/internal/telemetry"
	"github.com/ebb/ebb/starter"
	"github.com/ebb/ebb/worker"
)

const dialTimeout = 5 * time.Second

// cluster is a connection to Temporal.
type cluster struct {
	client.Client
	// local is nil for a cluster that the user configured.
	local *local.Temporal
}

// temporal connects to the configured cluster, or else to the state folder's local one, which it starts if need be.
func (a *app) temporal(ctx context.Context) (cluster, error) { return a.findTemporal(ctx, true) }

var errNoLocalTemporal = errors.New("no Temporal address is set, and no ebb worker is running a local one")

// runningTemporal is temporal for a command that only looks, and so starts no server.
func (a *app) runningTemporal(ctx context.Context) (cluster, error) {
	return a.findTemporal(ctx, false)
}

func (a *app) findTemporal(ctx context.Context, start bool) (cluster, error) {
	options, configured, err := config.Temporal()
	if a.temporalAddress != "" {
		options, err = config.TemporalAt(a.temporalAddress)
		configured = true
	}
	if err != nil {
		return cluster{}, badCall{err}
	}
	if configured {
		return a.dial(ctx, options, nil)
	}
	dir, err := a.stateDir(ctx)
	if err != nil {
		return cluster{}, err
	}
	if start {
		a.say("no Temporal address is set, so using a local Temporal with its state in " + dir)
	} else if !local.TemporalRuns(dir) {
		return cluster{}, errNoLocalTemporal
	}
	return a.localTemporal(ctx, dir)
}

// survey looks at the workers and the schedules.
func (a *app) survey(ctx context.Context, p *policy.Policy) doctor.Cluster {
	seen := doctor.Cluster{TaskQueue: a.settings.TaskQueue}
	c, err := a.runningTemporal(ctx)
	seen.Absent = errors.Is(err, errNoLocalTemporal)
	ctx, cancel := context.WithTimeout(ctx, 4*dialTimeout)
	defer cancel()
	if err == nil {
		seen.Served, err = starter.New(c.Client, a.settings.TaskQueue).HasWorkers(ctx)
	}
	if err == nil {
		keeper, _ := a.schedules(ctx, c) // the caller meets an unreadable ledger itself, and tells of it
		seen.Schedules, err = keeper.List(ctx, p)
	}
	seen.Err = err
	return seen
}

func (a *app) localTemporal(ctx context.Context, stateDir string) (cluster, error) {
	server, err := local.StartTemporal(ctx, local.TemporalOptions{StateDir: stateDir, Say: a.say})
	if err != nil {
		return cluster{}, err
	}
	a.atExit(func() { _ = server.Stop() })
	return a.dial(ctx, client.Options{HostPort: server.Address}, server)
}

func (a *app) dial(ctx context.Context, options client.Options, server *local.Temporal) (cluster, error) {
	tracing, err := telemetry.Interceptor()
	if err != nil {
		return cluster{}, err
	}
	options.Interceptors = append(options.Interceptors, tracing)
	options.MetricsHandler = telemetry.TemporalMetrics()
	options.Logger = log.NewStructuredLogger(a.temporalLog)
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	c, err := client.DialContext(ctx, options)
	if err != nil {
		return cluster{}, fmt.Errorf("cannot reach Temporal at %s: %s: check the server and TEMPORAL_ADDRESS, or unset it to have ebb run its own",
			options.HostPort, err.Error())
	}
	a.atExit(c.Close)
	return cluster{Client: c, local: server}, nil
}

// stateDir defaults to a folder for each database, so that no run waits in Temporal for another database's worker.
func (a *app) stateDir(ctx context.Context) (string, error) {
	if a.settings.StateDir != "" {
		return a.settings.StateDir, nil
	}
	pool, err := a.database(ctx)
	if err != nil {
		return "", err
	}
	base := os.Getenv("XDG_STATE_HOME")
	if base == "" {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", badCallf("%w: set EBB_STATE_DIR", err)
		}
		base = filepath.Join(home, ".local", "state")
	}
	sum := sha256.Sum256([]byte(postgres.Address(pool)))
	return filepath.Join(base, "ebb", fmt.Sprintf("%x", sum[:6])), nil
}

// startWorker runs a worker in this process until the command ends. It leaves scheduled runs to ebb worker.
func (a *app) startWorker(ctx context.Context, c cluster) error {
	a.measure(ctx)
	return a.launchWorker(ctx, c, true)
}

// measure starts collecting metrics, and returns the page that shows them.
func (a *app) measure(ctx context.Context) http.Handler {
	page, shutdown := telemetry.SetupMetrics(ctx, version(), a.log)
	a.atExit(func() { shutdown(ctx) })
	return page
}

func (a *app) launchWorker(ctx context.Context, c cluster, passing bool) error {
	// Otherwise the SDK reads and hashes the whole binary at each start, and panics if it may not.
	temporalworker.SetBinaryChecksum("ebb " + version())
	w, err := worker.Start(ctx, c.Client, worker.Options{
		TaskQueue: a.settings.TaskQueue, DatabaseURL: a.settings.DatabaseURL, PolicyFile: a.settings.Policy, Passing: passing,
	})
	if err == nil {
		a.atExit(w.Stop)
	}
	return err
}
