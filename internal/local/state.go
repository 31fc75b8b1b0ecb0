package local

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"syscall"
)

// setAsideFolder keeps the last state that could not be used.
const setAsideFolder = "set-aside"

// leastRoom is about what a new state and its first checkpoint take. Only tests change it.
var leastRoom uint64 = 8 << 20

var stateFiles = []string{stateFile, stateFile + "-journal", stateFile + "-wal", stateFile + "-shm"}

var errDamaged = errors.New("it is damaged, or from another version of temporal")

// damageSigns are SQLite's words. Temporal never upgrades a file's schema, so that of another version lacks tables or columns.
var damageSigns = regexp.MustCompile(`SQL logic error: (no such (table|column): \w+|table \w+ has no column)|database disk image is malformed|file is not a database`)

// damage looks for proof of an unusable state in the server's log, and in its last answer, which may be nil.
// A server that is only slow keeps its state.
func (s *sharing) damage(answer error) error {
	sign := damageSigns.FindString(fmt.Sprint(answer) + "\n" + endOf(s.path(logFile)))
	if sign == "" {
		return nil
	}
	return fmt.Errorf("%w (%s)", errDamaged, sign)
}

func endOf(path string) string {
	const size = 256 << 10
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	_, _ = file.Seek(-size, io.SeekEnd) // a shorter file is read from its start
	text, _ := io.ReadAll(file)
	return string(text)
}

// moveState replaces the state in one folder with that of another.
func moveState(from, to string) error {
	if err := os.MkdirAll(to, 0o700); err != nil {
		return err
	}
	for _, name := range stateFiles {
		if err := os.RemoveAll(filepath.Join(to, name)); err != nil {
			return err
		}
		if err := os.Rename(filepath.Join(from, name), filepath.Join(to, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// checkRoom names a full disk, which Temporal reports only as a timeout.
func checkRoom(dir string) error {
	var disk syscall.Statfs_t
	if syscall.Statfs(dir, &disk) != nil || disk.Blocks == 0 {
		return nil //nolint:nilerr // a disk that cannot be measured may well have room
	}
	free := disk.Bavail
	if os.Geteuid() == 0 {
		free = disk.Bfree // root may use the reserve
	}
	if free*uint64(disk.Bsize) >= leastRoom {
		return nil
	}
	return fmt.Errorf("the disk of the local Temporal's state, %s, is full: make room on it, or set EBB_STATE_DIR to another", dir)
}
