package cli

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"
	"go.opentelemetry.io/otel"
	"go.temporal.io/api/serviceerror"

	"github.com/ebb/ebb/internal/cli/report"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/job"
	"github.com/ebb/ebb/starter"
)

func (a *app) runCommand() *cobra.Command {
	var chosen selection
	var withWorker, keepGoing bool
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
			request, err := a.requestRun(ctx, chosen, keepGoing)
			var c cluster
			if err == nil {
				c, err = a.temporal(ctx)
			}
			if err != nil {
				a.recordFailedStart(ctx, request, err)
				return err
			}
			request.Window = window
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
	cmd.Flags().BoolVar(&keepGoing, "keep-going", false, "fail a rule that no longer fits the database, and run the others")
	cmd.Flags().StringVar(&window, "window", "", "stop cleanly after this long, such as 4h; the next run carries on")
	return cmd
}

// prepareRun is requestRun for a run that a broken rule refuses whole.
func (a *app) prepareRun(ctx context.Context, chosen selection) (job.Request, error) {
	return a.requestRun(ctx, chosen, false)
}

// requestRun checks all that can be checked before Temporal is asked.
func (a *app) requestRun(ctx context.Context, chosen selection, keepGoing bool) (job.Request, error) {
	request := job.Request{Rules: chosen.rules, AsOf: chosen.asOf.Time, StartedBy: caller(), KeepGoing: keepGoing}
	planRules := a.plan
	if keepGoing {
		planRules = a.planEach
	}
	p, err := planRules(ctx, chosen.rules, chosen.asOf.Time)
	if err != nil {
		return request, err
	}
	a.warnOfBroken(p)
	request.PolicyHash = p.policy.Hash
	if err := postgres.RequirePrimary(ctx, a.pool); err != nil {
		return request, err
	}
	book, err := a.ledgerIfAny(ctx)
	if book != nil {
		err = book.CheckCurrent(ctx, a.settings.TaskQueue, p.policy)
	}
	if err != nil {
		return request, err
	}
	if request.SearchPath, err = plan.SearchPath(ctx, a.pool); err != nil {
		return request, err
	}
	request.Database, err = ledger.Identity(ctx, a.pool)
	return request, err
}

// recordFailedStart shows a run that never reached Temporal in the ledger, if there is one that takes writes.
// The user hears the cause in any case, so a failure here adds no second message.
func (a *app) recordFailedStart(ctx context.Context, request job.Request, cause error) {
	_, refused := errors.AsType[*policy.Error](cause)
	if ctx.Err() != nil || a.pool == nil && !refused {
		return
	}
	if book, _ := a.ledgerIfAny(ctx); book != nil {
		_ = book.FailStart(ctx, ledger.Run{
			Job: job.Housekeeping, Execution: "unstarted-" + rand.Text(), StartedBy: request.StartedBy,
			PolicyHash: request.PolicyHash, TaskQueue: a.settings.TaskQueue,
		}, request.Rules, cause.Error())
	}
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
