package local

import (
	"context"
	"os"
	"os/exec"
	"os/user"
	"strconv"
	"syscall"
)

// postgresUser is who PostgreSQL runs as: nil for ourselves, or "nobody" when
// we are root, which PostgreSQL refuses to be.
func postgresUser() *syscall.Credential {
	if os.Geteuid() != 0 {
		return nil
	}
	uid, gid := 65534, 65534
	if nobody, err := user.Lookup("nobody"); err == nil {
		u, uErr := strconv.Atoi(nobody.Uid)
		g, gErr := strconv.Atoi(nobody.Gid)
		if uErr == nil && gErr == nil {
			uid, gid = u, g
		}
	}
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
}

// postgresCommand prepares a command to run as postgresUser.
func postgresCommand(ctx context.Context, path string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Dir, cmd.Env = "/", postgresEnv()
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Credential: postgresUser()}
	// Unlike a kill, this lets initdb end its children and clear up.
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = stopLimit
	return cmd
}

// postgresEnv fixes the locale, since PostgreSQL will not start in one that is
// missing.
func postgresEnv() []string {
	return append(EnvironWithout("PG", "LC_", "LANG"), "LC_ALL=C")
}

func postgresCanEnter(ctx context.Context, dir string) bool {
	return postgresUser() == nil || postgresCommand(ctx, "/bin/sh", "-c", `cd "$1"`, "sh", dir).Run() == nil
}

func giveToPostgres(path string) error {
	if owner := postgresUser(); owner != nil {
		return os.Chown(path, int(owner.Uid), int(owner.Gid))
	}
	return nil
}
