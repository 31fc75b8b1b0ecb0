package cli

import (
	"github.com/spf13/cobra"

	"github.com/ebb/ebb/internal/cli/app"
)

func (a commands) archiveCommand() *cobra.Command {
	return app.Group("archive", "Search, verify and look after the archive", append(a.upkeepCommands(), a.archiveSearchCommand(), a.archiveSQLCommand(), a.archiveRewriteCommand())...)
}
