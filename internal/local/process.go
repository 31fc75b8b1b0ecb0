// Package local runs throwaway servers on loopback, and finds or installs
// their programs. No server outlives the processes that use it.
package local

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"
)

// guardian runs a server and stops it when its standard input ends, which the
// kernel arranges however the holders of the other end die. A line of input
// names a signal to stop it with at once; an empty line announces a new user.
//
// The door is a file that tells newcomers that they may share the server. It
// is taken away before the last look at the input, so whoever opens the input
// and then still finds the door is sure to be seen.
const guardian = `
signal=$1 door=$2
shift 2
exec 9<&0 </dev/null
"$@" 9<&- &
server=$!
(
	while :; do
		if ! read -r order; then
			[ -n "$door" ] && command -p mv "$door" "$door.shut" || break
			read -r order || break
			command -p mv "$door.shut" "$door"
		fi
		[ -z "$order" ] || { signal=$order; break; }
	done <&9
	exec 9<&-
	kill -s "$signal" "$server"
	command -p sleep 20
	kill -s KILL "$server"
) 3>&- &
exec 9<&-
wait "$server"
trap '' TERM
kill -s TERM 0
wait
`

const (
	// startLimit leaves room for crash recovery on a busy machine.
	startLimit = 2 * time.Minute
	// stopLimit is a little over the guardian's patience.
	stopLimit    = 30 * time.Second
	pollInterval = 10 * time.Millisecond
)

var errExited = errors.New("exited while starting")

// launch describes a server to run under a guardian.
type launch struct {
	name    string
	command []string
	env     []string
	log     string
	user    *syscall.Credential
	// signal stops the server once its users have gone.
	signal string
	// hold, if set, stays open for as long as the server runs.
	hold *os.File
	// door and input are set for a server that several processes share.
	door  string
	input *os.File
}

// process is a running guardian.
type process struct {
	name string
	log  string
	// leash is our end of the guardian's input; nil for a shared server.
	leash  *os.File
	exited chan struct{}
}

func (l launch) start() (*process, error) {
	log, err := os.OpenFile(l.log, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()

	p := &process{name: l.name, log: l.log, exited: make(chan struct{})}
	if l.input == nil {
		if l.input, p.leash, err = os.Pipe(); err != nil {
			return nil, err
		}
		defer l.input.Close()
	}
	cmd := exec.Command("/bin/sh", append([]string{"-c", guardian, "ebb-guardian", l.signal, l.door}, l.command...)...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = l.input, log, log
	cmd.Dir, cmd.Env = "/", l.env
	if l.hold != nil {
		cmd.ExtraFiles = []*os.File{l.hold}
	}
	// A session of its own keeps Ctrl-C away from the server, and confines
	// the guardian's "kill 0" to what the guardian started.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Credential: l.user}
	if err := cmd.Start(); err != nil {
		_ = p.leash.Close()
		return nil, fmt.Errorf("start %s: %w", l.name, err)
	}
	go func() {
		_ = cmd.Wait() // the log says more than the guardian's status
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
	_, _ = io.WriteString(p.leash, signal+"\n") // fails only if it has ended already
	_ = p.leash.Close()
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

// environWithout is our environment less the variables that start with one of
// the prefixes: the user set those for their own servers, not for ours.
func environWithout(prefixes ...string) []string {
	return slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(variable, prefix) })
	})
}

func tell(say func(string), format string, args ...any) {
	if say != nil {
		say(fmt.Sprintf(format, args...))
	}
}
