package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"
	"go.opentelemetry.io/otel"
	"go.temporal.io/api/serviceerror"

	"github.com/ebb/ebb/internal/ledger"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/internal/report"
	"github.com/ebb/ebb/job"
	"github.com/ebb/ebb/starter"
)

func (a *app) runCommand() *cobra.Command {
	var chosen selection
	var withWorker bool
	var window string
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Delete or archive the due rows, and follow the run",
		Long: "Delete or archive the due rows, and follow the run.\n\n" +
			"Ctrl-C cancels a run that this command's own worker serves, and leaves one on a cluster's workers running.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, span := otel.Tracer("ebb").Start(cmd.Context(), "ebb run")
			defer span.End()
			if _, err := policy.ParseWindow(window); err != nil && cmd.Flags().Changed("window") {
				return badCallf("--window: %v", err)
			}
			request, err := a.prepareRun(ctx, chosen)
			if err != nil {
				return err
			}
			request.Window = window
			c, err := a.temporal(ctx)
			if err != nil {
				return err
			}
			result, err := a.housekeep(ctx, c, request, withWorker || c.local != nil)
			if err != nil {
				return err
			}
			if err := show(a, result, func(w io.Writer) { report.Run(w, result) }); err != nil {
				return err
			}
			return exitFor(result.Status)
		},
	}
	chosen.addFlags(cmd)
	cmd.Flags().BoolVar(&withWorker, "with-worker", false, "serve the run in this process, also on a configured cluster")
	cmd.Flags().StringVar(&window, "window", "", "stop cleanly after this long, such as 4h; the next run carries on")
	return cmd
}

// prepareRun checks all that can be checked before Temporal is asked.
func (a *app) prepareRun(ctx context.Context, chosen selection) (request job.Request, err error) {
	p, err := a.plan(ctx, chosen.rules, chosen.asOf.Time)
	if err != nil {
		return request, err
	}
	if err := postgres.RequirePrimary(ctx, a.pool); err != nil {
		return request, err
	}
	request = job.Request{Rules: chosen.rules, AsOf: chosen.asOf.Time, PolicyHash: p.policy.Hash, StartedBy: caller()}
	request.Database, err = ledger.Identity(ctx, a.pool)
	return request, err
}

// housekeep starts a Housekeeping run, or joins the one that is open, and follows it to its end.
func (a *app) housekeep(ctx context.Context, c cluster, request job.Request, ownWorker bool) (job.Report, error) {
	book, err := a.openLedger(ctx)
	if err != nil {
		return job.Report{}, err
	}
	jobs := starter.New(c.Client, a.settings.TaskQueue)
	if c.local != nil && !c.local.Shared {
		if err := a.endLeftovers(ctx, c, book, jobs.WorkflowID(job.Housekeeping, request), request.PolicyHash); err != nil {
			return job.Report{}, err
		}
	}
	if ownWorker {
		if err := a.startWorker(ctx, c); err != nil {
			return job.Report{}, err
		}
	}
	run, err := jobs.Start(ctx, job.Housekeeping, request)
	if err != nil {
		return job.Report{}, err
	}
	if run.Joined {
		a.say(fmt.Sprintf("workflow %s is open already, so joined it; it keeps its own cutoff", run.WorkflowID))
	} else {
		a.say("started workflow " + run.WorkflowID)
	}
	// A joined run that others serve is theirs to cancel.
	owns := ownWorker && (!run.Joined || c.local != nil && !c.local.Shared)
	f := follower{app: a, book: book, jobs: jobs, run: run, ownWorker: ownWorker, cancels: owns}
	return f.follow(ctx)
}

// endLeftovers ends the runs that a killed command left in the local Temporal, except the one that
// this command is about to join. They would wake up under its worker, and run rules that nobody asked for.
func (a *app) endLeftovers(ctx context.Context, c cluster, book *ledger.Ledger, workflowID, policyHash string) error {
	open, err := book.OpenRuns(ctx)
	if err != nil {
		return err
	}
	const reason = "it was interrupted, and a run with other rules or another policy followed"
	for _, run := range open {
		if run.WorkflowID == workflowID && run.PolicyHash == policyHash {
			continue
		}
		err := c.TerminateWorkflow(ctx, run.WorkflowID, run.Execution, reason)
		if _, elsewhere := errors.AsType[*serviceerror.NotFound](err); elsewhere {
			continue
		}
		if err != nil {
			return err
		}
		if err := book.End(ctx, run.ID, job.StatusUnfinished, reason); err != nil {
			return err
		}
		a.say(fmt.Sprintf("ended the interrupted run %d, which had other rules or another policy; planning afresh", run.ID))
	}
	return nil
}
