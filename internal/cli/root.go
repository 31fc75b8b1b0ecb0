// Package cli is ebb's command line, with one file for each command.
package cli

import (
	"context"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/ebb/ebb/internal/cli/config"
	"github.com/ebb/ebb/internal/telemetry"
)

// Main runs one command and returns its exit status.
func Main(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// The first signal asks for a clean end, and the second is not caught.
	context.AfterFunc(ctx, stop)

	a := &app{stdin: stdin, stdout: stdout, stderr: stderr, temporalLog: slog.New(slog.DiscardHandler)}
	a.log = slog.New(slog.NewTextHandler(stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))
	defer func() {
		for _, cleanUp := range slices.Backward(a.cleanUps) {
			cleanUp()
		}
	}()
	var err error
	if a.settings, err = config.Load(); err != nil {
		return a.exit(badCall{err})
	}
	root := a.rootCommand()
	root.SetArgs(args)
	if err = root.ExecuteContext(ctx); err != nil && !a.parsed {
		err = badCall{err}
	}
	return a.exit(err)
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "ebb",
		Short: "Keep busy PostgreSQL tables small",
		Long: "ebb deletes expired rows, or archives them, proves the archive and then deletes them,\n" +
			"as a policy file says and while the application keeps running.\n\n" +
			"Exit status: 0 done; 1 failed; 2 bad call or policy, nothing touched; 3 unfinished, so run again.",
		SilenceUsage:  true,
		SilenceErrors: true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			// Cobra would check these only after this hook.
			if err := cmd.ValidateRequiredFlags(); err != nil {
				return err
			}
			if err := cmd.ValidateFlagGroups(); err != nil {
				return err
			}
			a.parsed = true
			shutdown := telemetry.Setup(cmd.Context(), version(), a.log)
			a.atExit(func() { shutdown(context.Background()) })
			return nil
		},
	}
	root.SetIn(a.stdin)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	flags := root.PersistentFlags()
	flags.StringVar(&a.settings.DatabaseURL, "database-url", a.settings.DatabaseURL, "the database (EBB_DATABASE_URL, else the PG* variables)")
	flags.Lookup("database-url").DefValue = "" // help must not print a password
	flags.StringVar(&a.settings.Policy, "policy", a.settings.Policy, "the policy file (EBB_POLICY)")
	flags.StringVar(&a.settings.StateDir, "state-dir", a.settings.StateDir, "where a local Temporal keeps its state (EBB_STATE_DIR)")
	flags.StringVar(&a.settings.TaskQueue, "task-queue", a.settings.TaskQueue, "Temporal's task queue, one for each database (EBB_TASK_QUEUE)")
	flags.StringVar(&a.temporalAddress, "temporal-address", "", "a Temporal cluster (TEMPORAL_ADDRESS); without one, ebb runs its own")
	flags.BoolVar(&a.json, "json", false, "print the result as JSON")
	addGroup(root, "Housekeeping", a.initCommand(), a.planCommand(), a.doctorCommand(), a.runCommand(), a.workerCommand(), a.scheduleCommand())
	addGroup(root, "Watching and steering", a.statusCommand(), a.runsCommand(), a.reportCommand(), a.pauseCommand(), a.resumeCommand(), a.cancelCommand())
	addGroup(root, "The archive", a.archiveCommand(), a.restoreCommand(), a.holdCommand())
	addGroup(root, "The stores", a.messagesCommand(), a.callsCommand(), a.stageCommand())
	root.AddCommand(a.demoCommand(), a.migrateCommand(), a.versionCommand())
	a.completeRuleFlags(root)
	return root
}

// addGroup adds commands that help lists under one title.
func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
	for _, cmd := range commands {
		cmd.GroupID = title
	}
	root.AddCommand(commands...)
}
