package cli

import (
	"fmt"
	"io"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/ebb/ebb/dbschema"
	"github.com/ebb/ebb/internal/cli/app"
)

// released is set by the linker in a release's binaries.
var released string

func version() string {
	if released != "" {
		return released
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

func (a commands) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print ebb's version, and that of its ledger",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			result := struct {
				Version string `json:"version"`
				Ledger  int64  `json:"ledger"`
			}{version(), dbschema.Ledger.Latest()}
			return app.Show(a.App, result, func(w io.Writer) { fmt.Fprintf(w, "ebb %s, ledger version %d\n", result.Version, result.Ledger) })
		},
	}
}
