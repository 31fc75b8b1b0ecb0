package ebbtest

import (
	"runtime"
	"syscall"
)

// PeakMemory is the most memory, in bytes, that a command which has ended ever had resident.
func (p *Process) PeakMemory() int64 {
	p.Status()
	peak := p.cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss
	if runtime.GOOS == "darwin" {
		return peak
	}
	return peak << 10
}
