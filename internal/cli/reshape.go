package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/ebb/ebb/internal/cli/app"
	"github.com/ebb/ebb/internal/cli/report"
	"github.com/ebb/ebb/internal/engine/convert"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/tableswitch"
	"github.com/ebb/ebb/internal/ops/reshapes"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/job"
	"github.com/ebb/ebb/starter"
)

// maxAhead bounds the partitions that the swap's transaction makes.
const maxAhead = 50

func (a commands) partitionCommand() *cobra.Command {
	var by, every string
	var ahead int
	var widenKey, dryRun, withWorker bool
	cmd := &cobra.Command{
		Use:   "partition TABLE --by COLUMN --every N",
		Short: "Turn a live table into a partitioned one, without copying it",
		Long: "Turn a live table into a partitioned one. No row is copied: the table becomes the first partition, which the rules thin and at last drop.\n\n" +
			"Its views, keys, triggers, policies, grants and publications go to the new table. The application waits twice, for a moment.\n" +
			"Partition by the id where that grows with the age, since the primary key then stays as it is.",
		Example: "  ebb partition orders --by id --every 1000000 --dry-run\n  ebb partition page_views --by viewed_at --every 1mo --widen-key",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			width, err := policy.ParseEvery(every)
			if err != nil {
				return app.BadCallf("--every: %w", err)
			}
			column, err := policy.ParseTableName(by, policy.Position{})
			if err != nil || column.Schema != "" {
				return app.BadCallf("--by %q is not a column's name: name one, as in SQL", by)
			}
			if ahead < 0 || ahead > maxAhead {
				return app.BadCallf("--ahead must be from 0 to %d", maxAhead)
			}
			p, request, err := a.nameTable(ctx, args[0])
			if err != nil {
				return err
			}
			request.Key, request.Every, request.Ahead, request.WidenKey = column.Name, width, ahead, widenKey
			if dryRun {
				preview, err := convert.Check(ctx, a.Pool, p, request)
				if err != nil {
					return err
				}
				return app.Show(a.App, preview, func(w io.Writer) { report.Conversion(w, preview) })
			}
			return a.showReshape(ctx, ledger.PartitionKind, p, request, withWorker)
		},
	}
	cmd.Flags().StringVar(&by, "by", "", "the column whose ranges make the partitions: an integer, a timestamp or a date")
	cmd.Flags().StringVar(&every, "every", "", "a partition's width: a count of ids such as 1000000, or a period such as 1mo")
	cmd.Flags().IntVar(&ahead, "ahead", 3, "how many empty partitions to make, besides the last, which is open")
	cmd.Flags().BoolVar(&widenKey, "widen-key", false, "add the column to the primary key, which lets duplicate ids in")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "print each statement with its lock, and what the application must know")
	cmd.Flags().BoolVar(&withWorker, "with-worker", false, "serve the job in this process, also on a configured cluster")
	_ = cmd.MarkFlagRequired("by")
	_ = cmd.MarkFlagRequired("every")
	return cmd
}

func (a commands) compactCommand() *cobra.Command {
	var dryRun, withWorker bool
	cmd := &cobra.Command{
		Use:   "compact TABLE",
		Short: "Give a bloated table's disk back, while the application keeps writing",
		Long: "Give a bloated table's disk back, while the application keeps writing. It is a table switch with nothing due:\n" +
			"every row is copied to a twin, which is compared with the table and then takes its place.",
		Example: "  ebb compact orders --dry-run\n  ebb compact orders",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			p, request, err := a.nameTable(ctx, args[0])
			if err != nil {
				return err
			}
			if dryRun {
				estimate, err := tableswitch.CheckCompaction(ctx, a.Pool, p, request)
				if err != nil {
					return err
				}
				return app.Show(a.App, estimate, func(w io.Writer) { report.Compaction(w, estimate) })
			}
			return a.showReshape(ctx, ledger.CompactKind, p, request, withWorker)
		},
	}
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "check the table and estimate its size afterwards, and change nothing")
	cmd.Flags().BoolVar(&withWorker, "with-worker", false, "serve the job in this process, also on a configured cluster")
	return cmd
}

func (a commands) nameTable(ctx context.Context, table string) (p *policy.Policy, request ledger.ReshapeRequest, err error) {
	if p, err = a.LoadPolicy(); err != nil {
		return nil, request, err
	}
	pool, err := a.Database(ctx)
	if err == nil {
		request, err = reshapes.Name(ctx, pool, table)
	}
	return p, request, err
}

func (a commands) showReshape(ctx context.Context, kind ledger.Kind, p *policy.Policy, request ledger.ReshapeRequest, withWorker bool) error {
	book, token, err := a.askToReshape(ctx, kind, p, request)
	if err != nil {
		return err
	}
	c, err := a.Temporal(ctx)
	if err != nil {
		return err
	}
	result, err := a.reshape(ctx, c, book, kind, request, token, withWorker || c.Local != nil)
	if err != nil {
		return err
	}
	return app.ShowOutcome(a.App, result, result.Status, func(w io.Writer) { report.Reshape(w, kind, request, result) })
}

// askToReshape returns the token of an equal request that has not ended. If there is none, it checks the table.
func (a commands) askToReshape(ctx context.Context, kind ledger.Kind, p *policy.Policy, request ledger.ReshapeRequest) (book *ledger.Ledger, token string, err error) {
	if book, err = a.LedgerIfAny(ctx); err != nil {
		return nil, "", err
	}
	if token, err = reshapes.Unended(ctx, book, kind, request); err != nil || token != "" {
		return book, token, err
	}
	if book != nil {
		a.clearReshapes(ctx, book)
	}
	if kind == ledger.PartitionKind {
		_, err = convert.Check(ctx, a.Pool, p, request)
	} else {
		_, err = tableswitch.CheckCompaction(ctx, a.Pool, p, request)
	}
	if err == nil {
		book, err = a.OpenLedger(ctx)
	}
	return book, "", err
}

// reshape records a request unless it has a token, and follows its workflow.
func (a commands) reshape(ctx context.Context, c app.Cluster, book *ledger.Ledger, kind ledger.Kind, request ledger.ReshapeRequest, token string, ownWorker bool) (none job.ReshapeReport, err error) {
	if err := a.Serve(ctx, c, book, ownWorker, "", ""); err != nil {
		return none, err
	}
	if token != "" {
		a.Say("that job has not ended, so joined it")
	} else if token, err = book.BeginReshape(ctx, kind, request, app.Caller()); err != nil {
		return none, err
	}
	jobs, ticket := a.Jobs(c), job.Ticket{Token: token}
	var failure error
	work := app.Work{
		Waits: "the job waits", OwnWorker: ownWorker,
		Leaving: "no longer following, but the job goes on: the same command joins it again, and ebb cancel ends it",
		Wait: func(ctx context.Context) error {
			_, failure = jobs.Reshape(ctx, kind.Job, ticket)
			return nil
		},
		Refresh: showPhase(book, token),
	}
	if ownWorker {
		work.Cancel = func(ctx context.Context, _ *report.Progress) error {
			asked, err := ledger.EndReshape(ctx, book, token, job.StatusCancelled, "it was interrupted")
			if err == nil {
				err = book.End(ctx, asked.Run, job.StatusCancelled, "it was interrupted")
				_ = c.CancelWorkflow(ctx, jobs.ReshapeID(ticket), "") // the ledger stops it in any case
			}
			return err
		}
	}
	if err := a.Follow(ctx, c, work); err != nil {
		return none, err
	}
	if _, refused := errors.AsType[*starter.Refusal](failure); refused {
		return none, failure
	}
	asked, err := book.Reshape(context.WithoutCancel(ctx), token)
	if err == nil && asked.Report.Status == job.StatusRunning {
		err = fmt.Errorf("the job's workflow ended early (%w): the same command carries on", failure)
	}
	return asked.Report, err
}

// showPhase prints what a job is doing, whenever that changes.
func showPhase(book *ledger.Ledger, token string) func(context.Context, *report.Progress) error {
	var said string
	return func(ctx context.Context, progress *report.Progress) error {
		asked, err := book.Reshape(ctx, token)
		if err != nil {
			return err
		}
		states, err := book.States(ctx, asked.Report.Run)
		for _, state := range states {
			if doing := state.Progress().Waiting; doing != said && doing != "" && state.Status == job.StatusRunning {
				progress.PrintLine(fmt.Sprintf("run %d: %s", asked.Report.Run, report.Printable(doing)))
				said = doing
			}
		}
		return err
	}
}

// clearReshapes does not wait for a worker, since none may be left.
func (a commands) clearReshapes(ctx context.Context, book *ledger.Ledger) {
	if err := postgres.RetryOnLockTimeout(ctx, func() error { return reshapes.Tidy(ctx, a.Pool, book, "") }); err != nil {
		a.Say("warning: left for the next run: " + err.Error())
	}
}
