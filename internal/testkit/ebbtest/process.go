package ebbtest

import (
	"cmp"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// waitLimit is how long a test waits for anything. It only has to tell a stall from a busy machine.
const waitLimit = 3 * time.Minute

// Result is what a command printed.
type Result struct {
	Stdout, Stderr string
}

// Process is a running command. It is killed when the test ends.
type Process struct {
	t              testing.TB
	cmd            *exec.Cmd
	stdout, stderr output
	ended          chan struct{}
}

type output struct {
	mu   sync.Mutex
	text strings.Builder
}

func (o *output) Write(data []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(data)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// Start starts a command in the project's folder.
func (p *Project) Start(args ...string) *Process {
	p.t.Helper()
	return p.StartWithInput("", args...)
}

// StartWithInput is Start with text on standard input.
func (p *Project) StartWithInput(input string, args ...string) *Process {
	p.t.Helper()
	self, err := os.Executable()
	require.NoError(p.t, err)
	process := &Process{t: p.t, cmd: exec.Command(cmp.Or(p.Program, self), args...), ended: make(chan struct{})}
	cmd := process.cmd
	cmd.Dir, cmd.Env, cmd.WaitDelay = p.Dir, p.Env, time.Second
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(input), &process.stdout, &process.stderr
	require.NoError(p.t, cmd.Start())
	go func() {
		_ = cmd.Wait() // Wait reads the status
		close(process.ended)
	}()
	p.t.Cleanup(process.Kill)
	return process
}

// Output is what the command has printed so far.
func (p *Process) Output() Result { return Result{p.stdout.String(), p.stderr.String()} }

// Ended reports whether the command has ended.
func (p *Process) Ended() bool {
	select {
	case <-p.ended:
		return true
	default:
		return false
	}
}

// Status waits for the command's end, and returns its exit status.
func (p *Process) Status() int {
	p.t.Helper()
	select {
	case <-p.ended:
	case <-time.After(waitLimit):
		require.FailNow(p.t, "the command stalled", "%v\n%+v", p.cmd.Args[1:], p.Output())
	}
	return p.cmd.ProcessState.ExitCode()
}

// Wait waits for the command's end, and requires this exit status.
func (p *Process) Wait(status int) Result {
	p.t.Helper()
	actual := p.Status()
	require.Equal(p.t, status, actual, "exit status of %v\n%+v", p.cmd.Args[1:], p.Output())
	return p.Output()
}

// AwaitStderr waits until the command has printed this to standard error.
func (p *Process) AwaitStderr(text string) {
	p.t.Helper()
	for deadline := time.Now().Add(waitLimit); ; time.Sleep(10 * time.Millisecond) {
		ended := p.Ended()
		if strings.Contains(p.stderr.String(), text) {
			return
		}
		if ended || time.Now().After(deadline) {
			require.FailNow(p.t, "the command never said "+text, "%v\n%+v", p.cmd.Args[1:], p.Output())
		}
	}
}

// Signal sends a signal to the command.
func (p *Process) Signal(signal os.Signal) {
	p.t.Helper()
	require.NoError(p.t, p.cmd.Process.Signal(signal))
}

// Kill ends the command with SIGKILL, unless it has ended already.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill()
	<-p.ended
}

// PID is the command's process ID.
func (p *Process) PID() int { return p.cmd.Process.Pid }
