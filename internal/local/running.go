package local

import (
	"path/filepath"
	"syscall"
)

// TemporalRuns reports whether StartTemporal would join a server in this state folder, and not start one.
func TemporalRuns(stateDir string) bool {
	s := sharing{dir: filepath.Join(stateDir, "temporal")}
	pipe, err := s.openPipe(syscall.O_WRONLY)
	if err != nil {
		return false
	}
	defer pipe.Close()
	return exists(s.path(doorFile))
}
