package local

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
)

// sweep removes its argument and the paths that it reads, at an empty line or
// the end of its input.
const sweep = `
while read -r path && [ -n "$path" ]; do set -- "$@" "$path"; done
command -p rm -rf -- "$@"
`

// scratch is a temporary folder that goes away even if this process is killed:
// a shell removes it once every copy of hold is closed. Programs that write to
// the folder inherit a copy, so it never goes from under them.
type scratch struct {
	dir    string
	hold   *os.File
	remove func() error
}

func newScratch(parent, name string) (*scratch, error) {
	parent, err := filepath.Abs(parent)
	if err != nil {
		return nil, err
	}
	input, hold, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer input.Close()
	dir, err := os.MkdirTemp(parent, "ebb-"+name+"-")
	if err != nil {
		_ = hold.Close()
		return nil, fmt.Errorf("make a folder for %s: %w", name, err)
	}
	sweeper := exec.Command("/bin/sh", "-c", sweep, "ebb-sweeper", dir)
	sweeper.Stdin, sweeper.Dir = input, "/"
	sweeper.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := sweeper.Start(); err != nil {
		_ = hold.Close()
		_ = os.Remove(dir)
		return nil, err
	}
	remove := sync.OnceValue(func() error {
		_, _ = hold.WriteString("\n") // do not wait for the other copies
		_ = hold.Close()
		if err := sweeper.Wait(); err != nil {
			return fmt.Errorf("remove %s: %w", dir, err)
		}
		return nil
	})
	return &scratch{dir: dir, hold: hold, remove: remove}, nil
}

// alsoRemove has files elsewhere removed along with the folder.
func (s *scratch) alsoRemove(paths []string) error {
	for _, path := range paths {
		if _, err := s.hold.WriteString(path + "\n"); err != nil {
			return err
		}
	}
	return nil
}
