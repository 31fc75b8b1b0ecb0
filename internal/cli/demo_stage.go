package cli

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/ebb/ebb/dbschema"
	"github.com/ebb/ebb/internal/cli/demo"
	"github.com/ebb/ebb/internal/cli/report"
	"github.com/ebb/ebb/job"
)

func (a *app) demoStageCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "stage",
		Short: "Load sample IDocs, compose and publish them, and clean up",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			stay, err := cmd.Flags().GetBool("stay")
			if err != nil {
				return err
			}
			return a.inDemo(cmd.Context(), demo.StagePolicy, stay, a.demoStage)
		},
	}
}

type stageDemo struct {
	Loads   []report.StageLoad `json:"loads"`
	Cleanup job.Report         `json:"cleanup"`
}

func (a *app) demoStage(ctx context.Context, c cluster) error {
	dir := filepath.Dir(a.settings.Policy)
	if err := os.WriteFile(filepath.Join(dir, "stage.yaml"), []byte(demo.StageModel), 0o640); err != nil {
		return err
	}
	if _, err := a.pool.Exec(ctx, demo.StageSQL); err != nil {
		return err
	}
	if err := dbschema.Stage.Migrate(ctx, a.pool); err != nil {
		return err
	}
	var result stageDemo
	request, err := a.prepareRun(ctx, selection{})
	if err != nil {
		return err
	}
	if err := a.startWorker(ctx, c); err != nil {
		return err
	}
	const all, changed = 5000, 1000
	for _, delivery := range []struct {
		file             string
		after, materials int
	}{{"all-materials.xml", 0, all}, {"changes.xml", all, changed}} {
		loaded, err := a.deliverMaterials(ctx, c, filepath.Join(dir, delivery.file), delivery.after, delivery.materials)
		if err != nil {
			return err
		}
		result.Loads = append(result.Loads, loaded)
	}
	if result.Cleanup, err = a.housekeep(ctx, c, request, false); err != nil {
		return err
	}
	err = show(a, result, func(w io.Writer) {
		for i, title := range []string{"1. Every material arrives", "2. Some of them change"} {
			fmt.Fprintf(w, "\n%s\n", title)
			result.Loads[i].Print(w)
		}
		fmt.Fprintln(w, "\n3. Cleanup archives what is composed, superseded or finished")
		report.Run(w, result.Cleanup)
		fmt.Fprintf(w, "the policy, the model, the IDocs and the archive are in %s\n", dir)
	})
	if err != nil {
		return err
	}
	return exitFor(result.Cleanup.Status)
}

// deliverMaterials writes a file of IDocs, loads it, and waits until its items are published.
func (a *app) deliverMaterials(ctx context.Context, c cluster, file string, after, materials int) (loaded report.StageLoad, err error) {
	var idocs bytes.Buffer
	if err := demo.WriteMaterials(&idocs, after, materials); err != nil {
		return loaded, err
	}
	if err := os.WriteFile(file, idocs.Bytes(), 0o640); err != nil {
		return loaded, err
	}
	pool, err := a.openPool(ctx, "materials")
	if err != nil {
		return loaded, err
	}
	a.say("loading " + file)
	if loaded, err = a.loadFiles(ctx, pool, []string{file}); err != nil {
		return loaded, err
	}
	if loaded.StageActions, err = a.awaitActions(ctx, c, true, []int64{loaded.Action}); err != nil {
		return loaded, err
	}
	return loaded, exitFor(loaded.Status)
}
