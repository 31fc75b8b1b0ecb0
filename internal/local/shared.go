package local

import (
	"cmp"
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
	incompleteFile = "state.unborn"  // there until the state's schema is complete
	damagedFile    = "state.damaged" // there once a running server has found its state unusable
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
	turn, err := s.takeTurn(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock(turn)
	if s.users, err = lock(ctx, s.path(usersLock), syscall.LOCK_SH); err != nil {
		return nil, err
	}
	joined, err := s.joinOrStart(ctx, options)
	if err != nil {
		unlock(s.users)
		return nil, err
	}
	lost, stopHealing := make(chan error, 1), func() {}
	t := s.ports.temporal(func() error {
		stopHealing()
		return s.leave()
	})
	t.Shared, t.Lost, t.dir = joined, lost, dir
	if options.Heal {
		stopHealing = s.heal(ctx, options, lost)
	}
	return t, nil
}

func (s *sharing) takeTurn(ctx context.Context) (*os.File, error) {
	return lock(ctx, s.path(turnLock), syscall.LOCK_EX)
}

// joinOrStart needs the turn.
func (s *sharing) joinOrStart(ctx context.Context, options TemporalOptions) (joined bool, err error) {
	if ports, err := os.ReadFile(s.path(portsFile)); err == nil {
		_ = json.Unmarshal(ports, &s.ports) // damaged ports are chosen afresh
	}
	if !exists(s.path(damagedFile)) && s.join() {
		return true, nil
	}
	return false, s.start(ctx, options)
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
	if err := checkRoom(s.dir); err != nil {
		return err
	}
	try := func() error {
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
	err = errDamaged
	if !exists(s.path(damagedFile)) {
		if err = try(); errors.Is(err, errExited) {
			err = try() // a server that was killed once says nothing about its state
		}
	}
	if err == nil {
		return nil
	}
	stateAtFault := errors.Is(err, errDamaged) || errors.Is(err, errExited) && !exists(s.path(incompleteFile))
	switch full := checkRoom(s.dir); {
	case full != nil || ctx.Err() != nil:
		return cmp.Or(full, err)
	case stateAtFault:
		return s.startAnew(try, err, options.Say)
	case !exists(s.path(incompleteFile)):
		return fmt.Errorf("%w\nif this happens again, remove %s: runs carry on from the ledger", err, s.dir)
	}
	return err
}

// startAnew sets the state aside, since the ledger has all that runs need. If a new state does no better, the old one was
// not at fault, and goes back.
func (s *sharing) startAnew(try func() error, cause error, say func(string)) error {
	aside := s.path(setAsideFolder)
	if err := errors.Join(moveState(s.dir, aside), os.RemoveAll(s.path(damagedFile))); err != nil {
		return fmt.Errorf("the local Temporal cannot use its state (%w), which cannot be set aside (%w): remove %s", cause, err, s.dir)
	}
	if err := try(); err != nil {
		return errors.Join(err, moveState(aside, s.dir), os.RemoveAll(s.path(incompleteFile)))
	}
	notify(say, "the local Temporal could not use its state, which is now in %s: %v\n"+
		"made a new one: runs carry on from the ledger, and ebb worker applies the schedules again", aside, cause)
	return nil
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
		stale = append(stale, stateFiles...)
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
		name: "temporal",
		command: append(command.Args, "--db-filename", s.path(stateFile), "--sqlite-pragma", "journal_mode=WAL",
			"--log-level", "error"), // only the log tells of a damaged state
		env: command.Env, log: s.path(logFile), signal: temporalStopSignal,
		hold: held, marker: s.path(joinableFile), input: input,
	}.start()
	if err != nil {
		return errors.Join(err, s.pipe.Close())
	}
	server.control = s.pipe
	var damage error
	err = server.await(ctx, func(ctx context.Context) error {
		err := command.Ready(ctx)
		if damage = s.damage(err); damage != nil {
			return nil //nolint:nilerr // waiting would not help
		}
		return err
	})
	if err = cmp.Or(damage, s.damage(nil), err); err == nil {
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
	turn, err := s.takeTurn(ctx)
	if err == nil {
		defer unlock(turn)
	}
	defer unlock(s.users)
	_ = s.pipe.Close() // a restart that failed has closed it
	if err != nil {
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
