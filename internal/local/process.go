// Package local runs throwaway servers on loopback, and finds or installs
// their programs. No server outlives the processes that use it.
package local

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

//go:embed supervise.sh
var supervisorScript string

const (
	// startLimit leaves room for crash recovery on a busy machine.
	startLimit = 2 * time.Minute
	// stopLimit is a little over the 20 seconds after which the supervisor kills.
	stopLimit    = 30 * time.Second
	pollInterval = 10 * time.Millisecond
)

var errExited = errors.New("exited while starting")

// Command is a server that keeps nothing, and so can be killed at any time.
type Command struct {
	Args, Env []string
	// Ready returns nil once the server can be used.
	Ready func(context.Context) error
	// Leftovers are files that the server makes outside its folder.
	Leftovers []string
}

// StartTemporary runs a server in a temporary folder until stop is called or this process dies.
// It calls prepare again if the server loses one of its ports to another process.
func StartTemporary(ctx context.Context, name string, prepare func(dir string) (Command, error)) (stop func() error, err error) {
	folder, err := newScratch(os.TempDir(), name)
	if err != nil {
		return nil, err
	}
	var server *process
	stop = func() error { return errors.Join(server.stop("KILL"), folder.remove()) }
	err = retryPorts(func() error {
		command, err := prepare(folder.dir)
		if err != nil {
			return err
		}
		if err := folder.alsoRemove(command.Leftovers); err != nil {
			return err
		}
		server, err = launch{name: name, command: command.Args, env: command.Env,
			log: filepath.Join(folder.dir, name+".log"), signal: "KILL", hold: folder.hold}.start()
		if err != nil {
			return err
		}
		return server.await(ctx, command.Ready)
	})
	if err != nil {
		return nil, errors.Join(err, stop())
	}
	return stop, nil
}

// launch describes a server to run under a supervisor.
type launch struct {
	name    string
	command []string
	env     []string
	log     string
	user    *syscall.Credential
	// signal stops the server once its users have gone.
	signal string
	// hold stays open for as long as the server runs.
	hold *os.File
	// marker and input are set for a server that several processes share.
	marker string
	input  *os.File
}

// process is a running supervisor.
type process struct {
	name string
	log  string
	// control is our end of the supervisor's input.
	control *os.File
	exited  chan struct{}
}

func (l launch) start() (*process, error) {
	log, err := os.OpenFile(l.log, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()

	p := &process{name: l.name, log: l.log, exited: make(chan struct{})}
	if l.input == nil {
		if l.input, p.control, err = os.Pipe(); err != nil {
			return nil, err
		}
		defer l.input.Close()
	}
	cmd := exec.Command("/bin/sh", append([]string{"-c", supervisorScript, "ebb-supervisor", l.signal, l.marker}, l.command...)...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = l.input, log, log
	cmd.Dir, cmd.Env = "/", l.env
	cmd.ExtraFiles = []*os.File{l.hold}
	// A session of its own keeps Ctrl-C away from the server, and confines
	// the supervisor's "kill 0" to what the supervisor started.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Credential: l.user}
	if err := cmd.Start(); err != nil {
		_ = p.control.Close()
		return nil, fmt.Errorf("start %s: %w", l.name, err)
	}
	go func() {
		_ = cmd.Wait() // the log says more than the supervisor's status
		close(p.exited)
	}()
	return p, nil
}

// await polls until ready succeeds or the server exits.
func (p *process) await(ctx context.Context, ready func(context.Context) error) error {
	limit := time.Now().Add(startLimit)
	for {
		attempt, cancel := context.WithTimeout(ctx, 5*time.Second)
		err := ready(attempt)
		cancel()
		if err == nil {
			return nil
		}
		if time.Now().After(limit) {
			return fmt.Errorf("%s not ready after %s: %w\n%s", p.name, startLimit, err, logTail(p.log))
		}
		select {
		case <-p.exited:
			return fmt.Errorf("%s %w:\n%s", p.name, errExited, logTail(p.log))
		case <-ctx.Done():
			return fmt.Errorf("start %s: %w", p.name, ctx.Err())
		case <-time.After(pollInterval):
		}
	}
}

// stop ends the server with the named signal and waits for it.
func (p *process) stop(signal string) error {
	if p == nil {
		return nil
	}
	_, _ = io.WriteString(p.control, signal+"\n") // fails only if it has ended already
	_ = p.control.Close()
	select {
	case <-p.exited:
		return nil
	case <-time.After(stopLimit):
		return fmt.Errorf("%s still runs after %s: see %s", p.name, stopLimit, p.log)
	}
}

// retryPorts calls start again when the server lost a port to another process
// between our choosing it and its binding it.
func retryPorts(start func() error) error {
	for attempt := 1; ; attempt++ {
		err := start()
		if attempt == 3 || !errors.Is(err, errExited) || !strings.Contains(strings.ToLower(err.Error()), "already in use") {
			return err
		}
	}
}

func logTail(path string) string {
	text, err := os.ReadFile(path)
	if err != nil {
		return err.Error()
	}
	return lastLines(text)
}

func lastLines(text []byte) string {
	lines := strings.Split(strings.TrimSpace(string(text)), "\n")
	return strings.Join(lines[max(0, len(lines)-8):], "\n")
}

// EnvironWithout is our environment less the variables that start with one of
// the prefixes: the user set those for their own servers, not for ours.
func EnvironWithout(prefixes ...string) []string {
	return slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(variable, prefix) })
	})
}

func notify(say func(string), format string, args ...any) {
	if say != nil {
		say(fmt.Sprintf(format, args...))
	}
}
