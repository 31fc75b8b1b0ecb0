package command

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/ebb/ebb/dbschema"
	"github.com/ebb/ebb/internal/cli/app"
	"github.com/ebb/ebb/internal/cli/report"
	"github.com/ebb/ebb/job"
)

type stageDemo struct {
	Loads   []StageLoad `json:"loads"`
	Cleanup job.Report  `json:"cleanup"`
}

// Demo returns ebb demo stage.
func Demo(a *app.App) *cobra.Command {
	return a.DemoCommand("stage", "Load sample IDocs, compose and publish them, and clean up", StagePolicy, commands{a}.demoStage)
}

func (a commands) demoStage(ctx context.Context, c app.Cluster) error {
	dir := filepath.Dir(a.Settings.Policy)
	if err := os.WriteFile(filepath.Join(dir, "stage.yaml"), []byte(StageModel), 0o640); err != nil {
		return err
	}
	if _, err := a.Pool.Exec(ctx, StageSQL); err != nil {
		return err
	}
	if err := dbschema.Stage.Migrate(ctx, a.Pool); err != nil {
		return err
	}
	var result stageDemo
	request, err := a.RequestRun(ctx, nil, time.Time{}, false)
	if err != nil {
		return err
	}
	if err := a.StartWorker(ctx, c); err != nil {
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
	if result.Cleanup, err = a.Housekeep(ctx, c, request, false); err != nil {
		return err
	}
	return app.ShowOutcome(a.App, result, result.Cleanup.Status, func(w io.Writer) {
		for i, title := range []string{"1. Every material arrives", "2. Some of them change"} {
			fmt.Fprintf(w, "\n%s\n", title)
			result.Loads[i].Print(w)
		}
		fmt.Fprintln(w, "\n3. Cleanup archives what is composed, superseded or finished")
		report.Run(w, result.Cleanup)
		fmt.Fprintf(w, "the policy, the model, the IDocs and the archive are in %s\n", dir)
	})
}

// deliverMaterials writes a file of IDocs, loads it, and waits until its items are published.
func (a commands) deliverMaterials(ctx context.Context, c app.Cluster, file string, after, materials int) (loaded StageLoad, err error) {
	var idocs bytes.Buffer
	if err := WriteMaterials(&idocs, after, materials); err != nil {
		return loaded, err
	}
	if err := os.WriteFile(file, idocs.Bytes(), 0o640); err != nil {
		return loaded, err
	}
	pool, err := a.openPool(ctx, "materials")
	if err != nil {
		return loaded, err
	}
	a.Say("loading " + file)
	if loaded, err = a.loadFiles(ctx, pool, []string{file}); err != nil {
		return loaded, err
	}
	if loaded.StageActions, err = a.awaitActions(ctx, c, true, []int64{loaded.Action}); err != nil {
		return loaded, err
	}
	return loaded, app.ExitFor(loaded.Status)
}
