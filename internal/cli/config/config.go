// Package config reads ebb's settings from the environment.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/kelseyhightower/envconfig"
	"go.temporal.io/sdk/client"
	temporalconfig "go.temporal.io/sdk/contrib/envconfig"
)

// Settings holds the EBB_* variables.
//
// No field may have an envconfig:"NAME" tag. That also reads NAME without the
// prefix, and an application's DATABASE_URL would choose the database to purge.
type Settings struct {
	DatabaseURL string `split_words:"true"`
	Policy      string
	StateDir    string `split_words:"true"`
	TaskQueue   string `split_words:"true"`
	// LocalTemporal is "off" where ebb must not run a Temporal of its own.
	LocalTemporal string `split_words:"true"`
	// The rest is for ebb worker, which has the defaults.
	Listen    string
	LogFormat string `split_words:"true"`
	LogLevel  string `split_words:"true"`
}

// Load reads the settings. A variable that is empty counts as not set.
func Load() (Settings, error) {
	var s Settings
	if err := envconfig.Process("ebb", &s); err != nil {
		return Settings{}, fmt.Errorf("read the environment: %w", err)
	}
	s.Policy = cmp.Or(s.Policy, "ebb.yaml")
	s.TaskQueue = cmp.Or(s.TaskQueue, "ebb")
	return s, nil
}

// TemporalAt is Temporal for a cluster whose address came from elsewhere.
func TemporalAt(address string) (client.Options, error) {
	options, err := temporalconfig.LoadClientOptions(temporalconfig.LoadClientOptionsRequest{DisableFile: homeIsClosed()})
	if err != nil {
		return client.Options{}, fmt.Errorf("read Temporal's settings (TEMPORAL_* and temporal.toml): %w", err)
	}
	options.HostPort = cmp.Or(address, options.HostPort)
	return options, nil
}

// Temporal reads Temporal's own variables and profile. configured is false when
// neither gives an address; the options are then empty, since a namespace or a
// key meant for some cluster would not suit a local server.
func Temporal() (options client.Options, configured bool, err error) {
	if options, err = TemporalAt(""); err != nil || options.HostPort == "" {
		return client.Options{}, false, err
	}
	return options, true, nil
}

// homeIsClosed reports that nobody asked for a profile, and that the usual folder cannot be entered to look for one,
// as under systemd's ProtectHome. A file that is there and cannot be read is still an error.
func homeIsClosed() bool {
	if os.Getenv("TEMPORAL_CONFIG_FILE") != "" || os.Getenv("TEMPORAL_PROFILE") != "" {
		return false
	}
	_, err := os.Stat(temporalconfig.DefaultConfigFilePath())
	return err != nil && !errors.Is(err, fs.ErrNotExist)
}
