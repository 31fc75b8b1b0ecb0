package campaign

import (
	"context"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/local"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

const (
	clusterNamespace = "ebb"
	clusterPatience  = time.Minute
)

// clusterConfig is for one process with all four services. Each has a port for requests and one for membership.
const clusterConfig = `
log: {stdout: true, level: error}
persistence:
  defaultStore: temporal
  visibilityStore: visibility
  numHistoryShards: 4
  datastores:
    temporal: {sql: {databaseName: temporal, %[1]s}}
    visibility: {sql: {databaseName: visibility, %[1]s}}
global:
  membership: {maxJoinDuration: 30s, broadcastAddress: 127.0.0.1}
services:
  frontend: {rpc: {bindOnLocalHost: true, grpcPort: %[2]d, membershipPort: %[3]d}}
  history: {rpc: {bindOnLocalHost: true, grpcPort: %[4]d, membershipPort: %[5]d}}
  matching: {rpc: {bindOnLocalHost: true, grpcPort: %[6]d, membershipPort: %[7]d}}
  worker: {rpc: {bindOnLocalHost: true, grpcPort: %[8]d, membershipPort: %[9]d}}
clusterMetadata:
  failoverVersionIncrement: 10
  masterClusterName: active
  currentClusterName: active
  clusterInformation:
    active: {enabled: true, initialFailoverVersion: 1, rpcName: frontend, rpcAddress: "127.0.0.1:%[2]d"}
`

// temporalServer is a Temporal that has been started. Stop kills it.
type temporalServer struct {
	address string
	stop    func() error
}

// cluster is Temporal's production server on a PostgreSQL of its own, from the programs that testdata/cluster builds.
type cluster struct {
	programs string
	store    *pgtest.DB
	ports    [8]int
}

func (tr *trial) newCluster(programs string) *cluster {
	c := &cluster{programs: programs, store: pgtest.On(tr.t, pgtest.Server(tr.t, nil))}
	for i := range c.ports {
		require.NoError(tr.t, local.ChoosePorts(&c.ports[i]))
	}
	return c
}

// startTemporal starts the trial's Temporal, with the state that it had or with none.
func (tr *trial) startTemporal(empty bool) {
	if tr.cluster != nil {
		tr.temporal.Store(tr.startCluster(empty))
		return
	}
	if empty {
		require.NoError(tr.t, os.RemoveAll(tr.Path("temporal")))
	}
	server, err := local.StartTemporal(tr.t.Context(), local.TemporalOptions{StateDir: tr.Path("temporal"), Headless: true})
	require.NoError(tr.t, err)
	tr.temporal.Store(&temporalServer{server.Address, server.Stop})
}

func (tr *trial) startCluster(empty bool) *temporalServer {
	c, ctx := tr.cluster, tr.t.Context()
	store, err := url.Parse(c.store.URL)
	require.NoError(tr.t, err)
	password, _ := store.User.Password()
	if empty {
		for _, database := range []string{"temporal", "visibility"} {
			c.store.Exec("DROP DATABASE IF EXISTS " + database + " WITH (FORCE)")
			c.store.Exec("CREATE DATABASE " + database)
			tool := []string{filepath.Join(c.programs, "sql"), "--plugin", "postgres12", "--endpoint", store.Hostname(), "--port", store.Port(),
				"--user", store.User.Username(), "--password", password, "--database", database}
			require.NoError(tr.t, runProgram(ctx, tool, "setup-schema", "--version", "0.0"))
			require.NoError(tr.t, runProgram(ctx, tool, "update-schema", "--schema-name", "postgresql/v12/"+database))
		}
	}

	connection := fmt.Sprintf("pluginName: postgres12, connectProtocol: tcp, connectAddr: %q, user: %s, password: %s, maxConns: 10, maxIdleConns: 10",
		store.Host, store.User.Username(), password)
	p := c.ports
	config := fmt.Sprintf(clusterConfig, connection, p[0], p[1], p[2], p[3], p[4], p[5], p[6], p[7])
	server := &temporalServer{address: net.JoinHostPort("127.0.0.1", strconv.Itoa(p[0]))}
	cli := []string{pgtest.Program(tr.t, "temporal"), "--address", server.address, "--namespace", clusterNamespace}
	server.stop, err = local.StartTemporary(ctx, "cluster", func(dir string) (local.Command, error) {
		file := filepath.Join(dir, "config.yaml")
		return local.Command{
			Args: []string{filepath.Join(c.programs, "server"), "--config-file", file, "--allow-no-auth", "start"},
			Env:  append(local.EnvironWithout("TEMPORAL_", "OTEL_"), "TEMPORAL_VERSION_CHECK_DISABLED=1"),
			Ready: func(ctx context.Context) error {
				if empty {
					return runProgram(ctx, cli, "operator", "namespace", "create", "--retention", "90d")
				}
				return runProgram(ctx, cli, "task-queue", "describe", "--task-queue", tr.Queue)
			},
		}, os.WriteFile(file, []byte(config), 0o600)
	})
	require.NoError(tr.t, err)
	if empty {
		// A new namespace takes some seconds to reach each service.
		within(clusterPatience, func() bool {
			err = runProgram(ctx, cli, "operator", "search-attribute", "create",
				"--name", "EbbRule", "--type", "KeywordList", "--name", "EbbOutcome", "--type", "Keyword", "--name", "EbbStartedBy", "--type", "Keyword")
			return err == nil
		})
		require.NoError(tr.t, err)
	}
	return server
}

// checkCluster requires the cluster's visibility store to know a run by ebb's search attributes.
func (tr *trial) checkCluster() {
	var found []byte
	list := func() bool {
		found, _ = exec.CommandContext(tr.t.Context(), pgtest.Program(tr.t, "temporal"), "--address", tr.temporal.Load().address, "--namespace", clusterNamespace,
			"workflow", "list", "--query", `EbbRule="orders" AND EbbOutcome="completed"`).Output()
		return len(found) > 0
	}
	if !within(clusterPatience, list) {
		tr.violation("the cluster finds no completed run by its rule", nil)
	}
}

func runProgram(ctx context.Context, program []string, args ...string) error {
	cmd := exec.CommandContext(ctx, program[0], slices.Concat(program[1:], args)...)
	cmd.Env = local.EnvironWithout("TEMPORAL_")
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%v: %w: %s", args, err, output)
	}
	return nil
}
