package ebbtest

import (
	"runtime"
	"syscall"
	"time"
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

// ProcessorTime is what a command that has ended used, in user and system mode together.
func (p *Process) ProcessorTime() time.Duration {
	p.Status()
	return p.cmd.ProcessState.UserTime() + p.cmd.ProcessState.SystemTime()
}
