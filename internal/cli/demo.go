package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/ebb/ebb/internal/cli/demo"
	"github.com/ebb/ebb/internal/cli/report"
	"github.com/ebb/ebb/internal/local"
	"github.com/ebb/ebb/job"
)

func (a *app) demoCommand() *cobra.Command {
	var stay bool
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Run a sample policy on a throwaway PostgreSQL and Temporal",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.inDemo(cmd.Context(), demo.ShopPolicy, stay, a.demoShop)
		},
	}
	cmd.PersistentFlags().BoolVar(&stay, "stay", false, "keep the servers up afterwards, until Ctrl-C")
	cmd.AddCommand(a.demoMessagesCommand(), a.demoStageCommand())
	return cmd
}

// inDemo points the app at throwaway servers and a policy in a new folder, whatever the
// environment names, and plays a demo there.
func (a *app) inDemo(ctx context.Context, policyText string, stay bool, play func(context.Context, cluster) error) error {
	if err := os.MkdirAll("ebb-demo", 0o750); err != nil {
		return err
	}
	// Each demo has a new database, and so needs an archive of its own.
	dir, err := os.MkdirTemp("ebb-demo", time.Now().Format("20060102-150405-"))
	if err != nil {
		return err
	}
	a.settings.Policy, a.settings.TaskQueue = filepath.Join(dir, "ebb.yaml"), job.DefaultTaskQueue
	if err := os.WriteFile(a.settings.Policy, []byte(policyText), 0o640); err != nil {
		return err
	}
	a.say("starting PostgreSQL and Temporal")
	server, err := local.StartPostgres(ctx, local.PostgresOptions{Say: a.say})
	if err != nil {
		return err
	}
	a.atExit(func() { _ = server.Stop() })
	a.settings.DatabaseURL = server.URL("postgres")
	if _, err := a.database(ctx); err != nil {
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

func (a *app) stayUp(ctx context.Context, c cluster, dir string) error {
	// The URL has a password, so it goes into a file of the user's own and not onto the screen.
	settings := filepath.Join(dir, "env")
	text := fmt.Sprintf("export EBB_DATABASE_URL='%s'\nexport EBB_POLICY='%s'\nexport TEMPORAL_ADDRESS='%s'\n",
		a.settings.DatabaseURL, a.settings.Policy, c.local.Address)
	if err := os.WriteFile(settings, []byte(text), 0o600); err != nil {
		return err
	}
	a.atExit(func() { _ = os.Remove(settings) })
	a.say("Temporal's Web UI is at " + c.local.UI)
	a.say(fmt.Sprintf("to try other commands, run . %s in another shell; Ctrl-C stops the servers", settings))
	<-ctx.Done()
	return nil
}

func (a *app) demoShop(ctx context.Context, c cluster) error {
	a.say("filling sample tables")
	if _, err := a.pool.Exec(ctx, demo.ShopSQL); err != nil {
		return err
	}
	request, err := a.prepareRun(ctx, selection{})
	if err != nil {
		return err
	}
	result, err := a.housekeep(ctx, c, request, true)
	if err != nil {
		return err
	}
	archive := filepath.Join(filepath.Dir(a.settings.Policy), "archive")
	err = show(a, struct {
		job.Report
		Archive string `json:"archive"`
	}{result, archive}, func(w io.Writer) {
		report.Run(w, result)
		fmt.Fprintf(w, "the policy is %s, and the archive is in %s\n", a.settings.Policy, archive)
	})
	if err != nil {
		return err
	}
	return exitFor(result.Status)
}
