package local

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const ownerVariable = "EBB_TEST_OWNER"

func TestMain(m *testing.M) {
	if kind := os.Getenv(ownerVariable); kind != "" {
		if err := own(kind, os.Args[1]); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		return
	}
	os.Exit(m.Run())
}

// own plays a command that starts a server and survives Ctrl-C.
func own(kind, stateDir string) error {
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt)
	var address string
	if kind == "postgres" {
		p, err := StartPostgres(context.Background(), PostgresOptions{})
		if err != nil {
			return err
		}
		defer func() { _ = p.Stop() }()
		address = p.URL("postgres")
	} else {
		t, err := StartTemporal(context.Background(), TemporalOptions{StateDir: stateDir, Headless: true})
		if err != nil {
			return err
		}
		defer func() { _ = t.Stop() }()
		address = t.Address
	}
	go func() {
		for range interrupts {
			fmt.Println(address)
		}
	}()
	fmt.Println(address)
	_, err := io.Copy(io.Discard, os.Stdin) // ends with the test binary, at the latest
	return err
}

// owner is a process in own, in a process group of its own like a shell's job.
type owner struct {
	cmd    *exec.Cmd
	output *bufio.Reader
	tmp    string
}

func startOwner(t *testing.T, kind, stateDir string) *owner {
	self, err := os.Executable()
	require.NoError(t, err)
	o := &owner{cmd: exec.Command(self, stateDir), tmp: openTempDir(t)}
	o.cmd.Env = append(os.Environ(), ownerVariable+"="+kind, "TMPDIR="+o.tmp,
		// Settings for the user's own servers, which ours must ignore.
		"TEMPORAL_ADDRESS=127.0.0.1:1", "TEMPORAL_PROFILE=missing", "TEMPORAL_TLS=true", "TEMPORAL_ENV=missing",
		"PGPORT=1", "PGDATA=/missing", "PGSSLMODE=require", "PGOPTIONS=-c missing=1", "LC_ALL=missing")
	o.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	o.cmd.Stderr = os.Stderr
	_, err = o.cmd.StdinPipe()
	require.NoError(t, err)
	output, err := o.cmd.StdoutPipe()
	require.NoError(t, err)
	o.output = bufio.NewReader(output)
	require.NoError(t, o.cmd.Start())
	t.Cleanup(o.kill)
	return o
}

func (o *owner) address(t *testing.T) string {
	line, err := o.output.ReadString('\n')
	require.NoError(t, err)
	return strings.TrimSpace(line)
}

func (o *owner) kill() {
	_ = o.cmd.Process.Kill()
	_ = o.cmd.Wait()
}

// openTempDir is t.TempDir for a folder that PostgreSQL's user must enter.
func openTempDir(t *testing.T) string {
	dir, err := os.MkdirTemp("/tmp", "ebb-test-")
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, os.RemoveAll(dir)) })
	require.NoError(t, os.Chmod(dir, 0o755))
	return dir
}

// processesIn lists the command lines that mention dir.
func processesIn(t require.TestingT, dir string) []string {
	out, err := exec.Command("ps", "-A", "-ww", "-o", "args=").Output()
	require.NoError(t, err)
	var found []string
	for line := range strings.Lines(string(out)) {
		if strings.Contains(line, dir) {
			found = append(found, line)
		}
	}
	return found
}

func eventually(t *testing.T, check func(require.TestingT)) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) { check(c) }, time.Minute, 20*time.Millisecond)
}

func requireNoTrace(t *testing.T, dir string) {
	t.Helper()
	eventually(t, func(t require.TestingT) {
		require.Empty(t, processesIn(t, dir))
		entries, err := os.ReadDir(dir)
		require.NoError(t, err)
		require.Empty(t, entries)
	})
}

func TestServerSurvivesCtrlCButNotItsOwner(t *testing.T) {
	t.Parallel()
	for kind, use := range map[string]func(t *testing.T, address string){
		"postgres": func(t *testing.T, url string) { require.Equal(t, "1", query(t, url, "SELECT '1'")) },
		"temporal": func(t *testing.T, address string) { startWorkflow(t, address, "after-ctrl-c") },
	} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			o := startOwner(t, kind, "")
			o.address(t)
			// A server that got the signal might still answer for a while.
			group, err := exec.Command("pgrep", "-g", strconv.Itoa(o.cmd.Process.Pid)).Output()
			require.NoError(t, err)
			require.Len(t, strings.Fields(string(group)), 1, "only the owner is in the terminal's reach")
			require.NoError(t, syscall.Kill(-o.cmd.Process.Pid, syscall.SIGINT))
			use(t, o.address(t))
			require.NotEmpty(t, processesIn(t, o.tmp))
			o.kill()
			requireNoTrace(t, o.tmp)
		})
	}
}

func TestOwnerKilledDuringInitdbLeavesNothing(t *testing.T) {
	t.Parallel()
	o := startOwner(t, "postgres", "")
	eventually(t, func(t require.TestingT) { require.NotEmpty(t, processesIn(t, o.tmp)) })
	o.kill()
	requireNoTrace(t, o.tmp)
}

func TestSharedTemporalLastsUntilItsLastUserIsKilled(t *testing.T) {
	t.Parallel()
	state := t.TempDir()
	first := startOwner(t, "temporal", state)
	address := first.address(t)
	second := startOwner(t, "temporal", state)
	require.Equal(t, address, second.address(t))

	first.kill()
	startWorkflow(t, address, "after-the-first")
	third := startTemporal(t, TemporalOptions{StateDir: state})
	require.True(t, third.Shared)
	require.NoError(t, third.Stop())
	startWorkflow(t, address, "after-the-third")

	second.kill()
	// A newcomer races the dying server, and must end up with a live one.
	last := startOwner(t, "temporal", state)
	requireWorkflow(t, last.address(t), "after-the-third")
	last.kill()
	eventually(t, func(t require.TestingT) { require.Empty(t, processesIn(t, state)) })
}
