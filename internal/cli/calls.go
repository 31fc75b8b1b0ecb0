package cli

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/ebb/ebb/dbschema"
	"github.com/ebb/ebb/internal/cli/report"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/stores/calls/rotation"
	"github.com/ebb/ebb/job"
)

func (a *app) callsCommand() *cobra.Command {
	status := &cobra.Command{
		Use:   "status",
		Short: "Show each table pair, and when it rotates",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return a.showPairs(cmd.Context()) },
	}
	var request job.RotateRequest
	var withWorker bool
	rotate := &cobra.Command{
		Use:   "rotate",
		Short: "Rotate the pairs whose turn has come, and create new clients' tables",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return a.rotatePairs(cmd.Context(), request, withWorker) },
	}
	rotate.Flags().StringVar(&request.Client, "client", "", "only this client")
	rotate.Flags().StringVar(&request.Kind, "kind", "", "only responses, or only ids")
	rotate.Flags().BoolVar(&request.Wait, "wait", false, "wait for each pair's turn, however long that takes")
	rotate.Flags().BoolVar(&withWorker, "with-worker", false, "serve the job in this process, also on a configured cluster")
	return storeGroup("calls", "Look after the tables of exactly-once calls", status, rotate)
}

// callsPolicy reads a policy that has the requested pairs.
func (a *app) callsPolicy(request job.RotateRequest) (*policy.Policy, error) {
	p, err := policy.Load(a.settings.Policy)
	if err == nil {
		_, err = rotation.Choose(p, request)
	}
	return p, err
}

func (a *app) showPairs(ctx context.Context) error {
	p, err := a.callsPolicy(job.RotateRequest{})
	if err != nil {
		return err
	}
	pool, err := a.storeDatabase(ctx, dbschema.Calls)
	if err != nil {
		return err
	}
	status, err := rotation.ReadStatus(ctx, pool, p.Stores.Calls)
	if err != nil {
		return err
	}
	return show(a, status, func(w io.Writer) { report.Pairs(w, status) })
}

func (a *app) rotatePairs(ctx context.Context, request job.RotateRequest, withWorker bool) error {
	p, err := a.callsPolicy(request)
	if err != nil {
		return err
	}
	if err := a.checkStores(ctx, p); err != nil {
		return err
	}
	result, err := runStoreJob[job.RotateReport](ctx, a, job.RotateJob, request, withWorker)
	if err != nil {
		return err
	}
	return show(a, result, func(w io.Writer) { report.Rotations(w, result) })
}
