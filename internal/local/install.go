package local

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"
)

// software is a program and the ways to come by it.
type software struct {
	program string
	conda   string
	// pins, unless nil, has the one build to install on each GOOS/GOARCH, and rules out the other platforms.
	pins   map[string]pin
	remedy string
}

// install returns the program's path in the cache, putting it there if need be.
// Conda's packages cannot be moved, so they are installed in place and count
// only once a marker says that they are whole.
func (s software) install(ctx context.Context, cache string, say func(string)) (string, error) {
	prefix := filepath.Join(cache, s.conda)
	path, marker := filepath.Join(prefix, "bin", s.program), filepath.Join(prefix, ".installed")
	installed := func() bool { return exists(marker) && executable(path) }
	if installed() {
		return path, nil
	}
	build, pinned := s.pins[platform]
	if s.pins != nil && !pinned {
		return "", fmt.Errorf("%s not found, and ebb has no checksum by which to install it on %s: %s", s.program, platform, s.remedy)
	}
	conda := findConda()
	if conda == "" {
		return "", fmt.Errorf("%s not found: %s, or install micromamba so that ebb can fetch it", s.program, s.remedy)
	}
	failed := func(err error) (string, error) {
		return "", fmt.Errorf("%s not found, and installing it failed: %s\n%w", s.program, s.remedy, err)
	}

	if err := makeOpenDir(cache); err != nil {
		return failed(err)
	}
	held, err := lock(ctx, prefix+".lock", syscall.LOCK_EX)
	if err != nil {
		return failed(err)
	}
	defer unlock(held)
	if installed() {
		return path, nil
	}

	notify(say, "%s not found: installing it once from conda-forge into %s", s.program, prefix)
	if err := os.RemoveAll(prefix); err != nil {
		return failed(err)
	}
	if err := s.condaCreate(ctx, conda, prefix, s.conda+build.version, held); err != nil {
		return failed(err)
	}
	if !executable(path) {
		return failed(fmt.Errorf("conda-forge did not provide %s", path))
	}
	if pinned {
		if err := build.verify(path); err != nil {
			return failed(errors.Join(err, os.RemoveAll(prefix)))
		}
	}
	if err := os.WriteFile(marker, nil, 0o644); err != nil {
		return failed(err)
	}
	return path, nil
}

func findConda() string {
	for _, name := range []string{"micromamba", "mamba", "conda"} {
		if path := findProgram(name); path != "" {
			return path
		}
	}
	return ""
}

func (s software) condaCreate(ctx context.Context, conda, prefix, spec string, held *os.File) error {
	// The umask lets PostgreSQL's user read what root installs.
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", `umask 022; exec "$@"`, "sh",
		conda, "create", "--yes", "--quiet", "--prefix", prefix, "--override-channels", "--channel", "conda-forge", spec)
	// If we are killed, the next installer must wait for this one to end.
	cmd.ExtraFiles = []*os.File{held}
	cmd.WaitDelay = time.Second
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", filepath.Base(conda), err, lastLines(out))
	}
	return nil
}

// makeOpenDir makes a folder that other users may enter, whatever the umask.
// One that exists is left as it is.
func makeOpenDir(dir string) error {
	if exists(dir) {
		return nil
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	return os.Chmod(dir, 0o755)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
