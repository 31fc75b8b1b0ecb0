// Package cli is ebb's command line, with one file for each command.
package cli

import (
	"context"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/ebb/ebb/internal/cli/app"
	"github.com/ebb/ebb/internal/cli/callscommand"
	"github.com/ebb/ebb/internal/cli/config"
	"github.com/ebb/ebb/internal/cli/messagescommand"
	"github.com/ebb/ebb/internal/cli/stagecommand"
	"github.com/ebb/ebb/internal/stores"
	"github.com/ebb/ebb/internal/telemetry"
	"github.com/ebb/ebb/internal/version"
)

// commands has a method for each command.
type commands struct{ *app.App }

// Main runs one command and returns its exit status.
func Main(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// The first signal asks for a clean end, and the second is not caught.
	context.AfterFunc(ctx, stop)

	a := commands{&app.App{Version: version.String(), Stdin: stdin, Stdout: stdout, Stderr: stderr, TemporalLog: slog.New(slog.DiscardHandler)}}
	a.Log = slog.New(slog.NewTextHandler(stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))
	defer a.Close()
	var err error
	if a.Settings, err = config.Load(); err != nil {
		return a.Exit(app.BadCall(err))
	}
	root := a.rootCommand()
	root.SetArgs(args)
	if err = root.ExecuteContext(ctx); err != nil && !a.Parsed {
		err = app.BadCall(err)
	}
	if a.Writes {
		err = withRoleRemedy(err)
	}
	return a.Exit(err)
}

func (a commands) rootCommand() *cobra.Command {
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
			a.Parsed, a.Writes = true, writes(cmd)
			if a.Writes {
				p, _ := a.LoadPolicy() // a command that needs the policy tells of its mistakes
				cmd.SetContext(stores.Migrating(cmd.Context(), p))
			}
			shutdown := telemetry.Setup(cmd.Context(), version.String(), a.Log)
			a.AtExit(func() { shutdown(context.Background()) })
			return nil
		},
	}
	root.SetIn(a.Stdin)
	root.SetOut(a.Stdout)
	root.SetErr(a.Stderr)
	flags := root.PersistentFlags()
	flags.StringVar(&a.Settings.DatabaseURL, "database-url", a.Settings.DatabaseURL, "the database (EBB_DATABASE_URL, else the PG* variables)")
	flags.Lookup("database-url").DefValue = "" // help must not print a password
	flags.StringVar(&a.Settings.Policy, "policy", a.Settings.Policy, "the policy file (EBB_POLICY)")
	flags.StringVar(&a.Settings.StateDir, "state-dir", a.Settings.StateDir, "where a local Temporal keeps its state (EBB_STATE_DIR)")
	flags.StringVar(&a.Settings.TaskQueue, "task-queue", a.Settings.TaskQueue, "Temporal's task queue, one for each database (EBB_TASK_QUEUE)")
	flags.StringVar(&a.TemporalAddress, "temporal-address", "", "a Temporal cluster (TEMPORAL_ADDRESS); without one, ebb runs its own")
	flags.BoolVar(&a.JSON, "json", false, "print the result as JSON")
	addGroup(root, "Housekeeping", a.initCommand(), a.checkCommand(), a.planCommand(), a.doctorCommand(), a.runCommand(), a.workerCommand(), a.scheduleCommand())
	addGroup(root, "Large tables", a.partitionCommand(), a.compactCommand())
	addGroup(root, "Watching and steering", a.statusCommand(), a.runsCommand(), a.reportCommand(), a.consoleCommand(), a.notifyCommand(),
		a.approveCommand(), a.pauseCommand(), a.resumeCommand(), a.cancelCommand())
	addGroup(root, "The archive", a.archiveCommand(), a.restoreCommand(), a.undoCommand(), a.holdCommand(), a.receiptsCommand())
	addGroup(root, "Personal data", a.eraseCommand(), a.erasuresCommand(), a.exportCommand(), a.keyCommand())
	addGroup(root, "The stores", messagescommand.New(a.App), callscommand.New(a.App), stagecommand.New(a.App))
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
