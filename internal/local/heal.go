package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"
)

const (
	watchInterval = time.Second
	// probeInterval is how often a server that runs is asked for an answer, and silenceLimit how long it may give none.
	probeInterval = 10 * time.Second
	silenceLimit  = 2 * time.Minute
	// longestLog keeps a server that runs for months from filling its disk with errors.
	longestLog = 4 << 20
)

// watch starts the server again whenever it ends. It returns once ctx ends, or with an error if this process has to start
// afresh: its clients know only the one address, and a new state has none of its schedules and workflows.
func (s *sharing) watch(ctx context.Context, options TemporalOptions) error {
	state, _ := os.Stat(s.path(stateFile))
	port, probed, answered, wasFull := s.ports.GRPC, time.Now(), time.Now(), false
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(watchInterval):
		}
		full := checkRoom(s.dir)
		if full != nil && !wasFull {
			notify(options.Say, "%v", full)
		}
		wasFull = full != nil
		if _, err := s.pipe.WriteString("\n"); err != nil { // no supervisor reads it
			notify(options.Say, "the local Temporal has ended, so starting it again")
			if err := s.rejoin(ctx, options); err != nil {
				return fmt.Errorf("the local Temporal ended, and cannot be started again: %w", err)
			}
			if now, _ := os.Stat(s.path(stateFile)); !os.SameFile(state, now) || s.ports.GRPC != port {
				return errors.New("the local Temporal came back with a new state or address: start this command again, and it carries on")
			}
			answered = time.Now()
		}
		if time.Since(probed) < probeInterval {
			continue
		}
		attempt, cancel := context.WithTimeout(ctx, probeInterval)
		silence := s.ports.answers(attempt)
		cancel()
		if probed = time.Now(); silence == nil {
			answered = probed
		}
		if damage := s.damage(silence); damage != nil {
			err := os.WriteFile(s.path(damagedFile), nil, 0o600)
			s.kill()
			return errors.Join(fmt.Errorf("the local Temporal cannot use its state in %s: %w: start this command again, and it makes a new one", s.dir, damage), err)
		}
		if log, err := os.Stat(s.path(logFile)); err == nil && log.Size() > longestLog {
			_ = os.Truncate(s.path(logFile), 0) // the next probe tries again
		}
		if time.Since(answered) > silenceLimit {
			notify(options.Say, "the local Temporal has not answered for %s: %v", silenceLimit, cmp.Or(full, silence))
			s.kill()
		}
	}
}

// kill ends the server for all its users.
func (s *sharing) kill() {
	_, _ = s.pipe.WriteString(temporalStopSignal + "\n") // fails only if it has ended already
}

func (s *sharing) rejoin(ctx context.Context, options TemporalOptions) error {
	turn, err := s.takeTurn(ctx)
	if err != nil {
		return err
	}
	defer unlock(turn)
	_ = s.pipe.Close()
	_, err = s.joinOrStart(ctx, options)
	return err
}

// heal watches the server until the returned function is called, and sends to lost if it gives up.
func (s *sharing) heal(ctx context.Context, options TemporalOptions, lost chan<- error) (stop func()) {
	// An interrupted command still needs its server, to cancel the run.
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	done := make(chan struct{})
	go func() {
		defer close(done)
		if err := s.watch(ctx, options); ctx.Err() == nil {
			lost <- err
		}
	}()
	return func() {
		cancel()
		<-done
	}
}
