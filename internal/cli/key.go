package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ebb/ebb/internal/archive/erase"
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
	return app.Group("key", "Make the secret that protects the list of erasures and signs receipts", create, public, a.keyRotateCommand())
}

// newKeyVariable has the new key, since an argument would show in the list of processes.
const newKeyVariable = "EBB_NEW_KEY"

func (a commands) keyRotateCommand() *cobra.Command {
	cmd := app.Command("rotate", "Replace "+secret.Variable+" by the key in "+newKeyVariable, a.rotateKey)
	cmd.Long = cmd.Short + ".\n\nIt encrypts the erasures anew, in the ledger and in the archive, and leaves a receipt that both keys sign.\n" +
		"If it is interrupted, the same command carries on. Afterwards, give the new key to every worker."
	// The usual message would repeat the argument, which may be a key.
	cmd.Args = func(_ *cobra.Command, args []string) error {
		if len(args) > 0 {
			return app.BadCallf("ebb key rotate takes no argument: put the new key into %s", newKeyVariable)
		}
		return nil
	}
	return cmd
}

func (a commands) rotateKey(ctx context.Context) (err error) {
	rotation := erase.Rotation{By: app.Caller()}
	if strings.TrimSpace(os.Getenv(secret.Variable)) == "" {
		return app.BadCallf("%s is not set: set it to the key that is in use", secret.Variable)
	}
	if rotation.Old, err = secret.FromEnv(); err != nil {
		return app.BadCall(err)
	}
	if rotation.New, err = secret.Parse(os.Getenv(newKeyVariable)); err != nil {
		return app.BadCallf("%s is not set, or has fewer than %d bytes: make a key with ebb key new, keep it safe, and put it there", newKeyVariable, secret.Size)
	}
	if rotation.Policy, err = a.LoadPolicy(); err != nil {
		return err
	}
	if rotation.Book, err = a.OpenLedger(ctx); err != nil {
		return err
	}
	change, err := rotation.Do(ctx)
	if err != nil {
		return err
	}
	return app.Show(a.App, change, func(w io.Writer) {
		fmt.Fprintf(w, "key %s is replaced by %s, whose public key is %s\n", change.OldKey, change.NewKey, change.NewPublicKey)
		fmt.Fprintf(w, "set %s to the new key everywhere, and restart each worker; keep the old key for as long as the backups from before now\n", secret.Variable)
	})
}
