package cli

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/ebb/ebb/dbschema"
	"github.com/ebb/ebb/internal/cli/app"
	"github.com/ebb/ebb/internal/version"
)

type versions struct {
	Version string `json:"version"`
	Ledger  int64  `json:"ledger"`
}

func (a commands) versionCommand() *cobra.Command {
	return app.Command("version", "Print ebb's version, and that of its ledger", func(ctx context.Context) error {
		result := versions{Version: version.String(), Ledger: dbschema.Ledger.Latest()}
		return app.Show(a.App, result, func(w io.Writer) { fmt.Fprintf(w, "ebb %s, ledger version %d\n", result.Version, result.Ledger) })
	})
}
