package local

import (
	"encoding/json"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"
	"golang.org/x/sync/errgroup"
)

func startTemporal(t *testing.T, options TemporalOptions) *Temporal {
	t.Helper()
	server, err := StartTemporal(t.Context(), options)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, server.Stop()) })
	return server
}

func dial(t *testing.T, address string) client.Client {
	t.Helper()
	c, err := client.DialContext(t.Context(), client.Options{HostPort: address, Logger: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	t.Cleanup(c.Close)
	return c
}

func startWorkflow(t *testing.T, address, id string) {
	t.Helper()
	_, err := dial(t, address).ExecuteWorkflow(t.Context(), client.StartWorkflowOptions{ID: id, TaskQueue: "test"}, "Test")
	require.NoError(t, err)
}

func requireWorkflow(t *testing.T, address, id string) {
	t.Helper()
	_, err := dial(t, address).DescribeWorkflow(t.Context(), id, "")
	require.NoError(t, err)
}

func TestTemporalServesItsWebUI(t *testing.T) {
	t.Parallel()
	server := startTemporal(t, TemporalOptions{})
	startWorkflow(t, server.Address, "first")
	eventually(t, func(t require.TestingT) {
		response, err := http.Get(server.UI + "/api/v1/settings")
		require.NoError(t, err)
		defer response.Body.Close()
		var settings struct{ NotifyOnNewVersion bool }
		require.Equal(t, http.StatusOK, response.StatusCode)
		require.NoError(t, json.NewDecoder(response.Body).Decode(&settings))
		require.False(t, settings.NotifyOnNewVersion)
	})
}

func TestSimultaneousStartsShareOneTemporal(t *testing.T) {
	t.Parallel()
	options := TemporalOptions{StateDir: filepath.Join(t.TempDir(), "it's a folder"), Headless: true}
	servers := make([]*Temporal, 4)
	var starts errgroup.Group
	for i := range servers {
		starts.Go(func() (err error) {
			servers[i], err = StartTemporal(t.Context(), options)
			return err
		})
	}
	require.NoError(t, starts.Wait())
	starters := 0
	for i, server := range servers {
		if !server.Shared {
			starters++
		}
		require.Equal(t, servers[0].Address, server.Address)
		startWorkflow(t, server.Address, string(rune('a'+i)))
		require.NoError(t, server.Stop())
	}
	require.Equal(t, 1, starters)
	require.True(t, portFree(readPorts(t, options.StateDir).GRPC), "the last Stop waits for the server")

	again := startTemporal(t, options)
	require.False(t, again.Shared)
	require.Equal(t, servers[0].Address, again.Address)
	requireWorkflow(t, again.Address, "d")
}

func readPorts(t *testing.T, stateDir string) (ports temporalPorts) {
	text, err := os.ReadFile(filepath.Join(stateDir, "temporal", portsFile))
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(text, &ports))
	return ports
}

func TestTemporalReplacesAStateCutOffAtBirth(t *testing.T) {
	t.Parallel()
	state := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(state, "temporal"), 0o700))
	for _, name := range []string{stateFile, incompleteFile, portsFile} {
		require.NoError(t, os.WriteFile(filepath.Join(state, "temporal", name), []byte("half"), 0o600))
	}
	startWorkflow(t, startTemporal(t, TemporalOptions{StateDir: state, Headless: true}).Address, "first")
}
