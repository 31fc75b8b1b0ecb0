package storage

import (
	"os"

	"golang.org/x/sys/unix"
)

// forgetCached drops a synced file from the page cache, so that reading it back asks the disk.
func forgetCached(file *os.File) {
	_ = unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_DONTNEED) // only advice
}
