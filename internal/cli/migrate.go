package cli

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ebb/ebb/dbschema"
	"github.com/ebb/ebb/internal/cli/app"
	"github.com/ebb/ebb/internal/postgres"
)

func (a commands) migrateCommand() *cobra.Command {
	var printOnly bool
	var store string
	cmd := &cobra.Command{
		Use:   "migrate",
		Short: "Create or upgrade the ledger, or a store's tables",
		Long:  "Create or upgrade the ledger. Any command that needs it does the same, if its role may.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if !cmd.Flags().Changed("store") {
				return a.migrate(cmd.Context(), dbschema.Ledger, printOnly)
			}
			var known []string
			for _, set := range dbschema.Stores() {
				known = append(known, set.Name())
				if set.Name() == store {
					return a.migrate(cmd.Context(), set, printOnly)
				}
			}
			return app.BadCallf("there is no store %q: name one of %s", store, strings.Join(known, ", "))
		},
	}
	cmd.Flags().StringVar(&store, "store", "", "this store's tables instead of the ledger")
	cmd.Flags().BoolVar(&printOnly, "print", false, "print the SQL for a DBA to apply, and change nothing")
	return cmd
}

type migration struct {
	Schema string `json:"schema"`
	From   int64  `json:"from"`
	To     int64  `json:"to"`
	SQL    string `json:"sql,omitempty"`
}

func (a commands) migrate(ctx context.Context, set dbschema.Set, printOnly bool) error {
	pool, err := a.Database(ctx)
	if err != nil {
		return err
	}
	result := migration{Schema: set.Schema(), To: set.Latest()}
	if result.From, err = set.Version(ctx, pool); err != nil {
		return err
	}
	if printOnly {
		if result.SQL, err = set.Script(result.From); err != nil {
			return err
		}
		return app.Show(a.App, result, func(w io.Writer) { fmt.Fprint(w, result.SQL) })
	}
	if err := postgres.RequirePrimary(ctx, pool); err != nil {
		return err
	}
	if err := set.Migrate(ctx, pool); err != nil {
		return err
	}
	return app.Show(a.App, result, func(w io.Writer) { fmt.Fprintf(w, "schema %s is at version %d\n", result.Schema, result.To) })
}
