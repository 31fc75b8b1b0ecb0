package cli

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/ebb/ebb/internal/archive/receipt"
	"github.com/ebb/ebb/internal/archive/secret"
	"github.com/ebb/ebb/internal/cli/app"
)

type newKey struct {
	Key string `json:"key"`
}

type publicKey struct {
	PublicKey string `json:"public_key"`
}

func (a commands) keyCommand() *cobra.Command {
	create := app.Command("new", "Print a new secret for "+secret.Variable, func(context.Context) error {
		key := secret.New()
		return app.Show(a.App, newKey{key}, func(w io.Writer) { fmt.Fprintln(w, key) })
	})
	create.Long = "Print a new secret for " + secret.Variable + ". ebb stores it nowhere, so keep it as safe as the database's backups,\nand apart from them."
	public := app.Command("public", "Print the public key that verifies the receipts signed under "+secret.Variable, func(context.Context) error {
		key, err := secret.FromEnv()
		if err != nil {
			return app.BadCall(err)
		}
		text := receipt.PublicKey(key)
		return app.Show(a.App, publicKey{text}, func(w io.Writer) { fmt.Fprintln(w, text) })
	})
	return app.Group("key", "Make the secret that protects the list of erasures and signs receipts", create, public)
}
