// Package pgtest gives tests real servers: a fresh database each, a Temporal,
// an S3 bucket and DuckDB. A test binary starts each server once, when a test
// first asks for it.
package pgtest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"

	"github.com/ebb/ebb/internal/local"
)

// Main is the body of a TestMain: it runs the tests, stops the servers that
// they used, and exits.
func Main(m *testing.M) {
	for _, variable := range s3Env {
		name, value, _ := strings.Cut(variable, "=")
		if err := os.Setenv(name, value); err != nil {
			panic(err)
		}
	}
	status := m.Run()
	if err := errors.Join(postgres.stop(), temporal.stop(), s3.stop()); err != nil {
		say(err.Error())
		status = max(status, 1)
	}
	os.Exit(status)
}

// MainWithExamples is Main for a package with examples. They find an empty database at
// EBB_DATABASE_URL and, if withTemporal is set, a Temporal at TEMPORAL_ADDRESS.
func MainWithExamples(m *testing.M, withTemporal bool) {
	err := postgres.ensure()
	if err == nil {
		err = os.Setenv("EBB_DATABASE_URL", postgres.server.URL("postgres"))
	}
	if err == nil && withTemporal {
		if err = temporal.ensure(); err == nil {
			err = os.Setenv("TEMPORAL_ADDRESS", temporal.server.Address)
		}
	}
	if err != nil {
		panic(err)
	}
	Main(m)
}

// lazy is a server that the tests of one binary share.
type lazy[S interface{ Stop() error }] struct {
	start   func(context.Context) (S, error)
	once    sync.Once
	server  S
	err     error
	started bool
}

func (l *lazy[S]) ensure() error {
	l.once.Do(func() {
		l.server, l.err = l.start(context.Background())
		l.started = l.err == nil
	})
	return l.err
}

func (l *lazy[S]) get(t testing.TB) S {
	t.Helper()
	require.NoError(t, l.ensure())
	return l.server
}

func (l *lazy[S]) stop() error {
	if !l.started {
		return nil
	}
	return l.server.Stop()
}

var (
	postgres = lazy[*local.Postgres]{start: func(ctx context.Context) (*local.Postgres, error) {
		return startPostgres(ctx, nil)
	}}
	temporal = lazy[*local.Temporal]{start: func(ctx context.Context) (*local.Temporal, error) {
		return local.StartTemporal(ctx, local.TemporalOptions{Headless: true, Say: say})
	}}
	s3 = lazy[*s3Server]{start: startS3}
)

func say(line string) { fmt.Fprintln(os.Stderr, "pgtest:", line) }

func startPostgres(ctx context.Context, settings map[string]string) (*local.Postgres, error) {
	all := map[string]string{
		"fsync":            "off",
		"full_page_writes": "off",
		"wal_level":        "logical",
		"max_connections":  "300",
		"jit":              "off", // the tests' own queries would spend longer on it than on their rows
	}
	maps.Copy(all, settings)
	return local.StartPostgres(ctx, local.PostgresOptions{Settings: all, Say: say})
}

// Server starts a PostgreSQL for this test alone, with settings on top of the
// shared server's.
func Server(t testing.TB, settings map[string]string) *local.Postgres {
	t.Helper()
	server, err := startPostgres(t.Context(), settings)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, server.Stop()) })
	return server
}

// Temporal returns the address of the shared Temporal server. Tests keep apart
// by their task queues and workflow IDs.
func Temporal(t testing.TB) string {
	t.Helper()
	return temporal.get(t).Address
}

// TemporalClient connects to that server until the test ends. The namespace "" is the default one.
func TemporalClient(t testing.TB, namespace string) client.Client {
	t.Helper()
	c, err := client.Dial(client.Options{HostPort: Temporal(t), Namespace: namespace, Logger: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	t.Cleanup(c.Close)
	return c
}

var (
	s3AccessKey, s3SecretKey = rand.Text(), rand.Text()
	// s3Env also keeps the developer's own AWS settings out of the tests.
	s3Env = []string{
		"AWS_ACCESS_KEY_ID=" + s3AccessKey,
		"AWS_SECRET_ACCESS_KEY=" + s3SecretKey,
		"AWS_SESSION_TOKEN=",
		"AWS_PROFILE=",
		"AWS_CONFIG_FILE=" + os.DevNull,
		"AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
		"AWS_EC2_METADATA_DISABLED=true",
	}
)

// S3 returns the URL of a prefix in a fresh bucket, and the environment that a
// child process needs to use it. Main sets the same in this process.
func S3(t testing.TB) (url string, env []string) {
	t.Helper()
	server, bucket := s3.get(t), "test-"+randomName()
	require.NoError(t, server.createBucket(t.Context(), bucket))
	url = fmt.Sprintf("s3://%s/prefix?endpoint=%s&region=%s&use_path_style=true", bucket, server.endpoint, s3Region)
	return url, append(env, s3Env...)
}

func randomName() string { return strings.ToLower(rand.Text()[:12]) }
