// Package ebbtest runs the ebb command in tests, as a user would: in its own process, with a
// policy file, a real PostgreSQL and a real Temporal.
package ebbtest

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/cli"
	"github.com/ebb/ebb/internal/cli/app"
	"github.com/ebb/ebb/internal/ops/dryrun"
	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/internal/testkit/pgtest"
	"github.com/ebb/ebb/job"
)

const (
	// asEbb makes the test binary act as the ebb command, which saves building one.
	asEbb = "EBBTEST_AS_EBB"
	// LockRetryLimit names a variable for Setenv. Its duration replaces postgres.LockRetryLimit.
	LockRetryLimit = "EBBTEST_LOCK_RETRY_LIMIT"
	// Caller names a variable for Setenv. Its text replaces the account and the host in what ebb records.
	Caller = "EBBTEST_CALLER"
)

// Main is the TestMain of an end-to-end package. With -short it runs no test, and go test says so.
func Main(m *testing.M) {
	if os.Getenv(asEbb) != "" {
		if limit, err := time.ParseDuration(os.Getenv(LockRetryLimit)); err == nil {
			postgres.LockRetryLimit = limit
		}
		if name := os.Getenv(Caller); name != "" {
			app.Caller = func() string { return name }
		}
		os.Exit(cli.Main(os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
	}
	flag.Parse()
	if testing.Short() {
		fmt.Println("-short leaves out this package's end-to-end tests")
		_ = flag.Set("test.run", "^$") // package testing has declared the flag
	}
	pgtest.Main(m)
}

// Project is a database, a folder with a policy, and a task queue of their own.
type Project struct {
	*pgtest.DB
	Dir   string
	Queue string
	// Env is the environment of each command, on top of PATH, HOME and the like. Later entries win.
	Env []string
	// Program is the path of another ebb to run in place of this build.
	Program string

	t     testing.TB
	gates int
}

// New makes a project on a fresh database, runs the SQL there, and writes the policy.
func New(t testing.TB, sql, policy string) *Project {
	t.Helper()
	return On(t, pgtest.New(t), sql, policy)
}

// On is New for a database that the test has made.
func On(t testing.TB, db *pgtest.DB, sql, policy string) *Project {
	t.Helper()
	p := &Project{DB: db, Dir: t.TempDir(), Queue: db.Name, t: t}
	for _, entry := range os.Environ() {
		if !strings.HasPrefix(entry, "EBB_") && !strings.HasPrefix(entry, "TEMPORAL_") && !strings.HasPrefix(entry, "OTEL_") && !strings.HasPrefix(entry, "PG") ||
			strings.HasPrefix(entry, "EBB_POSTGRES_BIN=") {
			p.Env = append(p.Env, entry)
		}
	}
	p.Env = append(p.Env, asEbb+"=1", "EBB_DATABASE_URL="+db.URL, "EBB_TASK_QUEUE="+p.Queue,
		"EBB_STATE_DIR="+p.Path("state"), "TEMPORAL_ADDRESS="+pgtest.Temporal(t))
	if sql != "" {
		db.Exec(sql)
	}
	p.WritePolicy(policy)
	return p
}

// Path is a path inside the project's folder.
func (p *Project) Path(parts ...string) string {
	return filepath.Join(append([]string{p.Dir}, parts...)...)
}

// WritePolicy replaces ebb.yaml in one step.
func (p *Project) WritePolicy(text string) {
	p.t.Helper()
	require.NoError(p.t, os.WriteFile(p.Path("ebb.yaml.new"), []byte(text), 0o600))
	require.NoError(p.t, os.Rename(p.Path("ebb.yaml.new"), p.Path("ebb.yaml")))
}

// Setenv sets a variable for later commands. An empty TEMPORAL_ADDRESS makes them run a local Temporal.
func (p *Project) Setenv(name, value string) { p.Env = append(p.Env, name+"="+value) }

// Ebb runs a command to its end, and requires this exit status.
func (p *Project) Ebb(status int, args ...string) Result {
	p.t.Helper()
	return p.Start(args...).Wait(status)
}

// Run runs ebb run with a worker of its own, and requires this exit status.
func (p *Project) Run(status int, args ...string) job.Report {
	p.t.Helper()
	return Decode[job.Report](p.t, p.StartRun(args...).Wait(status))
}

// StartRun starts ebb run --json with a worker of its own.
func (p *Project) StartRun(args ...string) *Process {
	p.t.Helper()
	return p.Start(append([]string{"run", "--with-worker", "--json"}, args...)...)
}

// Plan runs ebb plan, which must succeed.
func (p *Project) Plan(args ...string) dryrun.Plan {
	p.t.Helper()
	return Decode[dryrun.Plan](p.t, p.Ebb(0, append([]string{"plan", "--json"}, args...)...))
}

// Worker starts ebb worker, and waits until it serves.
func (p *Project) Worker(args ...string) *Process {
	p.t.Helper()
	worker := p.Start(append([]string{"worker"}, args...)...)
	worker.AwaitStderr("serving task queue")
	return worker
}

// Decode reads a command's JSON.
func Decode[Value any](t testing.TB, result Result) (value Value) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(result.Stdout), &value), "stdout: %s\nstderr: %s", result.Stdout, result.Stderr)
	return value
}
