package cli

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ebb/ebb/dbschema"
	"github.com/ebb/ebb/internal/cli/app"
	"github.com/ebb/ebb/internal/ops/migrate"
	"github.com/ebb/ebb/internal/stores"
)

func (a commands) migrateCommand() *cobra.Command {
	var printOnly, subscribersReady bool
	var store string
	cmd := &cobra.Command{
		Use:   "migrate",
		Short: "Create or upgrade the ledger, or a store's tables",
		Long: "Create or upgrade the ledger, and upgrade those of the policy's stores that are installed. " +
			"A command or a worker that writes to them does the same, if its role may.\n\nOnly --store installs a store.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if p, _ := a.LoadPolicy(); subscribersReady || p != nil && p.Replication.ConsumersCope {
				cmd.SetContext(dbschema.SubscribersReady(cmd.Context()))
			}
			if !cmd.Flags().Changed("store") {
				return a.migrate(cmd.Context(), dbschema.Ledger, a.storesOfPolicy(), printOnly)
			}
			var known []string
			for _, set := range dbschema.Stores() {
				known = append(known, set.Name())
				if set.Name() == store {
					return a.migrate(cmd.Context(), set, nil, printOnly)
				}
			}
			return app.BadCallf("there is no store %q: name one of %s", store, strings.Join(known, ", "))
		},
	}
	cmd.Flags().StringVar(&store, "store", "", "this store's tables instead of the ledger")
	cmd.Flags().BoolVar(&printOnly, "print", false, "print the SQL for a DBA to apply, and change nothing")
	cmd.Flags().BoolVar(&subscribersReady, "subscribers-ready", false, "go on, since each logical subscriber has had the statements that ebb printed")
	return cmd
}

// storesOfPolicy returns none where there is no sound policy, since the ledger needs none.
func (a commands) storesOfPolicy() []dbschema.Set {
	p, _ := a.LoadPolicy()
	if p == nil {
		return nil
	}
	return stores.Schemas(p)
}

func (a commands) migrate(ctx context.Context, set dbschema.Set, ifInstalled []dbschema.Set, printOnly bool) error {
	pool, err := a.Database(ctx)
	if err != nil {
		return err
	}
	result, err := migrate.Plan(ctx, pool, set, ifInstalled)
	if err == nil && printOnly {
		err = result.Script(ctx, pool)
	} else if err == nil {
		err = result.Apply(ctx, pool)
	}
	if err != nil {
		return err
	}
	return app.Show(a.App, result, func(w io.Writer) {
		for _, step := range result.Steps() {
			if printOnly {
				fmt.Fprint(w, step.SQL)
			} else {
				fmt.Fprintf(w, "schema %s is at version %d\n", step.Schema, step.To)
			}
		}
	})
}
