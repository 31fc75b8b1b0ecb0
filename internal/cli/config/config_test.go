package config_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/cli/config"
)

// isolate hides the developer's own settings, and returns the profile's path.
func isolate(t *testing.T) string {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "EBB_") || strings.HasPrefix(name, "TEMPORAL_") {
			t.Setenv(name, "")
			require.NoError(t, os.Unsetenv(name))
		}
	}
	profile := filepath.Join(t.TempDir(), "temporal.toml")
	t.Setenv("TEMPORAL_CONFIG_FILE", profile)
	return profile
}

func TestLoad(t *testing.T) {
	isolate(t)
	t.Setenv("EBB_DATABASE_URL", "postgres:///shop")
	t.Setenv("EBB_POLICY", "shop.yaml")
	t.Setenv("EBB_STATE_DIR", "state")
	t.Setenv("EBB_TASK_QUEUE", "shop")
	settings, err := config.Load()
	require.NoError(t, err)
	require.Equal(t, config.Settings{DatabaseURL: "postgres:///shop", Policy: "shop.yaml", StateDir: "state", TaskQueue: "shop"}, settings)
}

func TestBareAndEmptyVariablesLeaveTheDefaults(t *testing.T) {
	isolate(t)
	for _, name := range []string{"DATABASE_URL", "DATABASEURL", "POLICY", "STATE_DIR", "TASK_QUEUE"} {
		t.Setenv(name, "the application's")
	}
	t.Setenv("EBB_TASK_QUEUE", "")
	settings, err := config.Load()
	require.NoError(t, err)
	require.Equal(t, config.Settings{Policy: "ebb.yaml", TaskQueue: "ebb"}, settings)
}

func TestTemporal(t *testing.T) {
	profile := isolate(t)
	t.Setenv("TEMPORAL_NAMESPACE", "shop")
	options, configured, err := config.Temporal()
	require.NoError(t, err)
	require.False(t, configured)
	require.Empty(t, options.Namespace)

	require.NoError(t, os.WriteFile(profile, []byte("[profile.default]\naddress = '127.0.0.1:1'\n"), 0o600))
	options, configured, err = config.Temporal()
	require.NoError(t, err)
	require.True(t, configured)
	require.Equal(t, "127.0.0.1:1", options.HostPort)
	require.Equal(t, "shop", options.Namespace)

	t.Setenv("TEMPORAL_ADDRESS", "127.0.0.1:2")
	options, _, err = config.Temporal()
	require.NoError(t, err)
	require.Equal(t, "127.0.0.1:2", options.HostPort)

	t.Setenv("TEMPORAL_PROFILE", "missing")
	_, _, err = config.Temporal()
	require.ErrorContains(t, err, "missing")
}

// A home that is a file fails each look-up below it, as ProtectHome does, and does so for root too.
func TestAClosedHomeMattersOnlyIfAProfileIsWanted(t *testing.T) {
	isolate(t)
	for name, value := range map[string]string{"HOME": os.DevNull, "XDG_CONFIG_HOME": "", "TEMPORAL_CONFIG_FILE": "", "TEMPORAL_ADDRESS": "127.0.0.1:1"} {
		t.Setenv(name, value)
	}
	options, _, err := config.Temporal()
	require.NoError(t, err)
	require.Equal(t, "127.0.0.1:1", options.HostPort)

	t.Setenv("TEMPORAL_PROFILE", "cloud")
	_, _, err = config.Temporal()
	require.ErrorContains(t, err, "not a directory")
}
