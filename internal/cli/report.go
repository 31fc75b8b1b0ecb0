package cli

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/ebb/ebb/internal/cli/app"
	"github.com/ebb/ebb/internal/cli/report"
	"github.com/ebb/ebb/internal/ops/status"
)

func (a commands) reportCommand() *cobra.Command {
	var file string
	var limit int
	cmd := app.Command("report --html FILE", "Write one page with charts of size, backlog and removed rows over the runs", func(ctx context.Context) error {
		switch {
		case file == "" && !a.JSON:
			return app.BadCallf("say where the report goes: --html FILE, or --json for its figures")
		case limit < 1:
			return app.BadCallf("--runs must be at least 1")
		}
		q, err := a.statusQuestion(ctx)
		if err != nil {
			return err
		}
		history, err := status.ReadHistory(ctx, a.Pool, q, limit)
		if err == nil && file != "" {
			err = savePage(file, history)
		}
		if err != nil {
			return err
		}
		return app.Show(a.App, history, func(w io.Writer) { fmt.Fprintln(w, "wrote", file) })
	})
	cmd.Flags().StringVar(&file, "html", "", "the file to write")
	cmd.Flags().IntVar(&limit, "runs", 60, "how many of each rule's runs to chart")
	return cmd
}

func savePage(file string, history status.History) error {
	var page bytes.Buffer
	if err := report.HTML(&page, history); err != nil {
		return err
	}
	return os.WriteFile(file, page.Bytes(), 0o644)
}
