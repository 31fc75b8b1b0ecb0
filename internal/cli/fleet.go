package cli

import (
	"cmp"
	"context"
	"io"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/ebb/ebb/internal/cli/app"
	"github.com/ebb/ebb/internal/cli/console"
	"github.com/ebb/ebb/internal/cli/report"
	"github.com/ebb/ebb/internal/fleet"
	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/job"
)

// fleetFlags are those of a command that can read many databases.
type fleetFlags struct {
	cmd     *cobra.Command
	file    string
	timeout time.Duration
}

func (f *fleetFlags) addTo(cmd *cobra.Command, timeoutUsage string) {
	f.cmd = cmd
	cmd.Flags().StringVar(&f.file, "fleet", "", "a file that lists databases, to read in place of the one")
	cmd.Flags().DurationVar(&f.timeout, "timeout", fleet.DefaultTimeout, timeoutUsage)
}

const countingTimeoutUsage = "with --fleet: how long a database may take to answer, and again to count its backlog"

// given is true also of an empty --fleet, as an unset variable leaves it. That must not pass for the one database.
func (f *fleetFlags) given() bool { return f.cmd.Flags().Changed("fleet") }

func (a commands) openFleet(f fleetFlags) (databases fleet.Fleet, err error) {
	if f.timeout <= 0 {
		return nil, app.BadCallf("--timeout must be more than 0, such as 10s")
	}
	if f.given() {
		for _, flag := range []string{"database-url", "policy", "task-queue"} {
			if f.cmd.Flags().Changed(flag) {
				return nil, app.BadCallf("--%s is for one database, and the fleet's file gives each its own: leave one of the two out", flag)
			}
		}
		if f.file == "" {
			return nil, app.BadCallf("--fleet is empty: give the path of the fleet's file")
		}
		fleet.ClearEnvironment()
		databases, err = fleet.Load(f.file)
	} else {
		databases, err = a.fleetOfOne(f.cmd)
	}
	for _, db := range databases {
		db.Timeout = f.timeout
	}
	a.AtExit(databases.Close)
	return databases, err
}

func (a commands) fleetOfOne(cmd *cobra.Command) (fleet.Fleet, error) {
	config, err := pgconn.ParseConfig(a.Settings.DatabaseURL)
	if err != nil {
		return nil, postgres.ErrBadURL
	}
	name := cmp.Or(config.Database, config.User)
	policyFile, err := filepath.Abs(a.Settings.Policy)
	if err != nil {
		return nil, err
	}
	flags := []string{"--policy", policyFile}
	if a.Settings.TaskQueue != job.DefaultTaskQueue {
		flags = append(flags, "--task-queue", a.Settings.TaskQueue)
	}
	if cmd.Flags().Changed("database-url") {
		// The environment may name another database. The role and its password stay out.
		address := url.URL{Scheme: "postgres", Host: net.JoinHostPort(config.Host, strconv.Itoa(int(config.Port))), Path: "/" + name}
		if filepath.IsAbs(config.Host) {
			address.Host, address.RawQuery = "", url.Values{"host": {config.Host}, "port": {strconv.Itoa(int(config.Port))}}.Encode()
		}
		flags = append(flags, "--database-url", address.String())
	}
	if a.TemporalAddress != "" {
		flags = append(flags, "--temporal-address", a.TemporalAddress)
	}
	return fleet.Fleet{fleet.Single(name, a.Settings.DatabaseURL, policyFile, a.Settings.TaskQueue, flags)}, nil
}

func (a commands) fleetStatus(ctx context.Context, f fleetFlags, allow *time.Duration, check bool) error {
	databases, err := a.openFleet(f)
	if err != nil {
		return err
	}
	readings := databases.Read(ctx, fleet.Count(allow))
	if ctx.Err() != nil {
		return ctx.Err()
	}
	file, isFile := a.Stdout.(*os.File)
	colour := isFile && term.IsTerminal(int(file.Fd())) && os.Getenv("NO_COLOR") == ""
	err = app.Show(a.App, console.FleetSummaryOf(readings), func(w io.Writer) { report.Fleet(w, readings, colour) })
	if err == nil && check && readings[0].Health != fleet.Sound {
		return app.ExitFailed
	}
	return err
}
