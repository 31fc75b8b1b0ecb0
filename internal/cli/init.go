package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"github.com/ebb/ebb/internal/cli/app"
	"github.com/ebb/ebb/internal/ops/draft"
)

func (a commands) initCommand() *cobra.Command {
	var toStdout bool
	var limit int
	cmd := app.Command("init", "Draft a policy for the database's largest tables", func(ctx context.Context) error {
		if limit < 1 {
			return app.BadCallf("--tables must be at least 1")
		}
		pool, err := a.Database(ctx)
		if err != nil {
			return err
		}
		drafted, err := draft.Policy(ctx, pool, limit)
		if err != nil {
			return err
		}
		if toStdout {
			return app.Show(a.App, drafted, func(w io.Writer) { fmt.Fprint(w, drafted.Policy) })
		}
		if err := saveDraft(a.Settings.Policy, drafted.Policy); err != nil {
			return err
		}
		return app.Show(a.App, drafted, func(w io.Writer) {
			fmt.Fprintf(w, "wrote %s, which removes nothing yet: choose the periods and actions in it, then run ebb plan\n", a.Settings.Policy)
		})
	})
	cmd.Long = "Draft a policy for the database's largest tables. The draft removes nothing until you have chosen periods."
	cmd.Flags().BoolVar(&toStdout, "stdout", false, "print the draft, and write no file")
	cmd.Flags().IntVar(&limit, "tables", 20, "how many tables to draft rules for")
	return cmd
}

func saveDraft(path, text string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if errors.Is(err, fs.ErrExist) {
		return app.BadCallf("%s exists already, and stays as it is: print a draft with --stdout, or name a new file with --policy", path)
	}
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	if err = errors.Join(err, file.Close()); err != nil {
		_ = os.Remove(path)
	}
	return err
}
