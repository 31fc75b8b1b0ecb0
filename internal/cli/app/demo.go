package app

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/ebb/ebb/internal/local"
	"github.com/ebb/ebb/job"
)

// DemoCommand makes a command that plays a demo under a policy of its own.
func (a *App) DemoCommand(use, short, policyText string, play func(context.Context, Cluster) error) *cobra.Command {
	return &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
		stay, _ := cmd.Flags().GetBool("stay") // ebb demo has the flag
		return a.inDemo(cmd.Context(), policyText, stay, play)
	}}
}

// RunAll runs every rule, on a worker of its own.
func (a *App) RunAll(ctx context.Context, c Cluster) (job.Report, error) {
	request, err := a.RequestRun(ctx, nil, time.Time{}, false)
	if err != nil {
		return job.Report{}, err
	}
	return a.Housekeep(ctx, c, request, true)
}

// inDemo points the app at throwaway servers and a policy in a new folder, whatever the
// environment names, and plays a demo there.
func (a *App) inDemo(ctx context.Context, policyText string, stay bool, play func(context.Context, Cluster) error) error {
	if err := os.MkdirAll("ebb-demo", 0o750); err != nil {
		return err
	}
	// Each demo has a new database, and so needs an archive of its own.
	dir, err := os.MkdirTemp("ebb-demo", time.Now().Format("20060102-150405-"))
	if err != nil {
		return err
	}
	a.Settings.Policy, a.Settings.TaskQueue = filepath.Join(dir, "ebb.yaml"), job.DefaultTaskQueue
	if err := os.WriteFile(a.Settings.Policy, []byte(policyText), 0o640); err != nil {
		return err
	}
	a.Writes = true
	a.Say("starting PostgreSQL and Temporal")
	server, err := local.StartPostgres(ctx, local.PostgresOptions{Say: a.Say})
	if err != nil {
		return err
	}
	a.AtExit(func() { _ = server.Stop() })
	a.Settings.DatabaseURL = server.URL("postgres")
	if _, err := a.Database(ctx); err != nil {
		return err
	}
	c, err := a.localTemporal(ctx, "")
	if err != nil {
		return err
	}
	if err := play(ctx, c); err != nil || !stay {
		return err
	}
	return a.stayUp(ctx, c, dir)
}

func (a *App) stayUp(ctx context.Context, c Cluster, dir string) error {
	// The URL has a password, so it goes into a file of the user's own and not onto the screen.
	settings := filepath.Join(dir, "env")
	text := fmt.Sprintf("export EBB_DATABASE_URL='%s'\nexport EBB_POLICY='%s'\nexport TEMPORAL_ADDRESS='%s'\n",
		a.Settings.DatabaseURL, a.Settings.Policy, c.Local.Address)
	if err := os.WriteFile(settings, []byte(text), 0o600); err != nil {
		return err
	}
	a.AtExit(func() { _ = os.Remove(settings) })
	a.Say("Temporal's Web UI is at " + c.Local.UI)
	a.Say(fmt.Sprintf("to try other commands, run . %s in another shell; Ctrl-C stops the servers", settings))
	<-ctx.Done()
	return nil
}
