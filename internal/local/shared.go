package local

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// The files through which processes share the Temporal of one state folder.
const (
	turnLock       = "turn.lock"   // held while one process starts, joins or leaves
	serverLock     = "server.lock" // held by the server
	usersLock      = "users.lock"  // shared by its users
	usersPipe      = "users.pipe"  // the supervisor's input, held open by each user
	joinableFile   = "door"        // there while the server takes new users
	portsFile      = "ports.json"
	logFile        = "temporal.log"
	stateFile      = "state.db"
	incompleteFile = "state.unborn" // there until the state's schema is complete
)

// sharing is one user's part in a shared server.
type sharing struct {
	dir   string
	pipe  *os.File
	users *os.File
	ports temporalPorts
}

func shareTemporal(ctx context.Context, options TemporalOptions) (*Temporal, error) {
	dir, err := filepath.Abs(filepath.Join(options.StateDir, "temporal"))
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("make the state folder: %w", err)
	}
	s := &sharing{dir: dir}
	turn, err := lock(ctx, s.path(turnLock), syscall.LOCK_EX)
	if err != nil {
		return nil, err
	}
	defer unlock(turn)
	if s.users, err = lock(ctx, s.path(usersLock), syscall.LOCK_SH); err != nil {
		return nil, err
	}
	if ports, err := os.ReadFile(s.path(portsFile)); err == nil {
		_ = json.Unmarshal(ports, &s.ports) // damaged ports are chosen afresh
	}
	joined := s.join()
	if !joined {
		if err := s.start(ctx, options); err != nil {
			unlock(s.users)
			return nil, err
		}
	}
	t := s.ports.temporal(s.leave)
	t.Shared = joined
	return t, nil
}

// TemporalRuns reports whether StartTemporal would join a server in this state folder, and not start one.
func TemporalRuns(stateDir string) bool {
	s := sharing{dir: filepath.Join(stateDir, "temporal")}
	pipe, err := s.openPipe(syscall.O_WRONLY)
	if err != nil {
		return false
	}
	defer pipe.Close()
	return exists(s.path(joinableFile))
}

func (s *sharing) path(name string) string { return filepath.Join(s.dir, name) }

// join becomes a user of the running server, if there is one. The order of its
// steps is what the supervisor relies on.
func (s *sharing) join() bool {
	pipe, err := s.openPipe(syscall.O_WRONLY)
	if err != nil {
		return false // no supervisor reads it
	}
	if _, err := pipe.WriteString("\n"); err != nil || !exists(s.path(joinableFile)) || s.ports.GRPC == 0 {
		_ = pipe.Close()
		return false
	}
	s.pipe = pipe
	return true
}

// openPipe does not wait for the other end, but returns a file that blocks, as
// the supervisor's shell needs.
func (s *sharing) openPipe(mode int) (*os.File, error) {
	path := s.path(usersPipe)
	fd, err := syscall.Open(path, mode|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	if err := syscall.SetNonblock(fd, false); err != nil {
		return nil, errors.Join(err, syscall.Close(fd))
	}
	return os.NewFile(uintptr(fd), path), nil
}

func (s *sharing) start(ctx context.Context, options TemporalOptions) error {
	program, err := Program(ctx, "temporal", options.Say)
	if err != nil {
		return err
	}
	held, err := s.awaitNoServer(ctx)
	if err != nil {
		return err
	}
	defer held.Close() // not unlock: the server has the lock from here on
	return retryPorts(func() (err error) {
		if s.ports, err = chooseTemporalPorts(s.ports, options.Headless); err != nil {
			return err
		}
		if err := s.removeStaleFiles(); err != nil {
			return err
		}
		return s.serve(ctx, program, held)
	})
}

func (s *sharing) awaitNoServer(ctx context.Context) (*os.File, error) {
	limited, cancel := context.WithTimeout(ctx, stopLimit)
	defer cancel()
	held, err := lock(limited, s.path(serverLock), syscall.LOCK_EX)
	if limited.Err() != nil && ctx.Err() == nil && err != nil {
		return nil, fmt.Errorf("an earlier temporal server still uses %s: end it, or choose another state folder", s.dir)
	}
	return held, err
}

// removeStaleFiles keeps only the last server's state. Temporal creates its schema
// only in a new file, so a state whose first start was interrupted goes too.
func (s *sharing) removeStaleFiles() error {
	stale := []string{joinableFile, usersPipe, logFile}
	if exists(s.path(incompleteFile)) || !exists(s.path(stateFile)) {
		if err := os.WriteFile(s.path(incompleteFile), nil, 0o600); err != nil {
			return err
		}
		stale = append(stale, stateFile, stateFile+"-journal", stateFile+"-wal", stateFile+"-shm")
	}
	for _, name := range stale {
		if err := os.Remove(s.path(name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if err := syscall.Mkfifo(s.path(usersPipe), 0o600); err != nil {
		return fmt.Errorf("make a named pipe in %s: %w: choose a state folder on a local disk", s.dir, err)
	}
	return nil
}

func (s *sharing) serve(ctx context.Context, program string, held *os.File) error {
	input, err := s.openPipe(syscall.O_RDONLY)
	if err != nil {
		return err
	}
	defer input.Close()
	if s.pipe, err = s.openPipe(syscall.O_WRONLY); err != nil {
		return err
	}
	command := temporalCommand(ctx, program, s.dir, s.ports)
	server, err := launch{
		name:    "temporal",
		command: append(command.Args, "--db-filename", s.path(stateFile), "--sqlite-pragma", "journal_mode=WAL"),
		env:     command.Env, log: s.path(logFile), signal: temporalStopSignal,
		hold: held, marker: s.path(joinableFile), input: input,
	}.start()
	if err != nil {
		return errors.Join(err, s.pipe.Close())
	}
	server.control = s.pipe
	if err = server.await(ctx, command.Ready); err == nil {
		err = s.admitUsers()
	}
	if err != nil {
		return errors.Join(err, server.stop(temporalStopSignal))
	}
	return nil
}

func (s *sharing) admitUsers() error {
	ports, err := json.Marshal(s.ports)
	if err != nil {
		return err
	}
	if err := os.WriteFile(s.path(portsFile), ports, 0o600); err != nil {
		return err
	}
	if err := os.RemoveAll(s.path(incompleteFile)); err != nil {
		return err
	}
	return os.WriteFile(s.path(joinableFile), nil, 0o600)
}

// leave lets go of the server. The last user waits for it to end.
func (s *sharing) leave() error {
	ctx, cancel := context.WithTimeout(context.Background(), startLimit)
	defer cancel()
	turn, err := lock(ctx, s.path(turnLock), syscall.LOCK_EX)
	if err == nil {
		defer unlock(turn)
	}
	defer unlock(s.users)
	if err := errors.Join(err, s.pipe.Close()); err != nil {
		return err
	}
	if last := syscall.Flock(int(s.users.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil; !last {
		return nil
	}
	held, err := s.awaitNoServer(ctx)
	if err != nil {
		return err
	}
	unlock(held)
	return nil
}
