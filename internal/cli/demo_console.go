package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/ebb/ebb/internal/cli/app"
	"github.com/ebb/ebb/internal/cli/console"
	"github.com/ebb/ebb/internal/cli/demofleet"
	"github.com/ebb/ebb/internal/fleet"
)

func (a commands) demoConsoleCommand() *cobra.Command {
	return a.DemoCommand("console", "Open the console on three sample databases, until Ctrl-C", "", a.demoConsole)
}

func (a commands) demoConsole(ctx context.Context, c app.Cluster) error {
	// Each of the databases has a policy of its own.
	if err := os.Remove(a.Settings.Policy); err != nil {
		return err
	}
	a.Say("filling three databases, running their policies, and making up the 45 nights before")
	fleet.ClearEnvironment()
	fleetFile, envFile, err := demofleet.Start(ctx, a.App, c, filepath.Dir(a.Settings.Policy))
	if err != nil {
		return err
	}
	databases, err := fleet.Load(fleetFile)
	if err != nil {
		return err
	}
	a.AtExit(databases.Close)
	opening, err := console.Exposure{Listen: "127.0.0.1:0"}.Check()
	if err != nil {
		return err
	}
	a.Say(fmt.Sprintf("look up the orders of shop's customer 42; to try the commands that the pages give, run . %s in another shell", envFile))
	return a.serveConsole(ctx, opening, console.Options{Fleet: databases})
}
