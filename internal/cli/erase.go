package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/ebb/ebb/internal/archive/erase"
	"github.com/ebb/ebb/internal/cli/app"
	"github.com/ebb/ebb/internal/cli/report"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/resolve"
	"github.com/ebb/ebb/internal/ops/erasures"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/job"
	"github.com/ebb/ebb/starter"
)

// maxReference is the most characters of a reference, as in ebb.request_erasure.
const maxReference = 200

type eraseOptions struct {
	window, reference  string
	notBefore          time.Time
	dryRun, withWorker bool
}

// referenceHas passes over an ID so short that a ticket's number may have it by chance, as ebb.request_erasure does.
func (o eraseOptions) referenceHas(id string) bool {
	return utf8.RuneCountInString(id) >= 7 && strings.Contains(strings.ToLower(o.reference), strings.ToLower(id))
}

func (a commands) eraseCommand() *cobra.Command {
	var file, notBefore string
	var options eraseOptions
	cmd := &cobra.Command{
		Use:   "erase SUBJECT ID...",
		Short: "Erase people from the tables and the archive",
		Long: "Erase people from the tables and the archive, as the policy's subjects say. It cannot be undone.\n\n" +
			"What a hold, a reference or a lock defers, later runs finish. The command and the workers need EBB_KEY.",
		Example: "  ebb erase customer 42 --dry-run\n  ebb erase customer --from-file ids.txt",
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return app.BadCallf("say whom to erase: a subject of the policy, and then IDs or --from-file")
			}
			ids, err := a.idsFor(args[0], args[1:], file)
			if err != nil {
				return err
			}
			if _, err := policy.ParseWindow(options.window); err != nil && cmd.Flags().Changed("window") {
				return app.BadCallf("--window: %v", err)
			}
			if utf8.RuneCountInString(options.reference) > maxReference {
				return app.BadCallf("--reference has more than %d characters: give a short one, such as a ticket's number", maxReference)
			}
			if slices.ContainsFunc(ids, options.referenceHas) {
				return app.BadCallf("--reference has an ID in it, and receipts keep it for good: give another, such as a ticket's number")
			}
			if cmd.Flags().Changed("not-before") {
				if options.notBefore, err = parseNotBefore(notBefore); err != nil {
					return err
				}
			}
			return a.erase(cmd.Context(), args[0], ids, options)
		},
	}
	cmd.Flags().StringVar(&file, "from-file", "", "a file with one ID on each line, or - for standard input")
	cmd.Flags().StringVar(&options.window, "window", "", "stop cleanly after this long, such as 1h; the same command or the next run carries on")
	cmd.Flags().StringVar(&options.reference, "reference", "", "your name for the request, such as a ticket's number; receipts keep it for good")
	cmd.Flags().StringVar(&notBefore, "not-before", "", "only record the request, for a worker or a run to begin after this period, date or time, such as 14d")
	cmd.Flags().BoolVar(&options.dryRun, "dry-run", false, "count, and change nothing")
	cmd.Flags().BoolVar(&options.withWorker, "with-worker", false, "serve the erasure in this process, also on a configured cluster")
	return cmd
}

// parseNotBefore refuses a time that has passed, since a slip in the year would erase at once.
func parseNotBefore(text string) (time.Time, error) {
	var period app.PeriodFlag
	if period.Set(text) == nil && *period.Length > 0 {
		return time.Now().Add(*period.Length), nil
	}
	for _, layout := range []string{time.RFC3339, time.DateOnly} {
		moment, err := time.Parse(layout, text)
		switch {
		case err != nil:
		case moment.Before(time.Now()):
			return moment, app.BadCallf("--not-before has passed: give a later time, or leave it out to erase now")
		default:
			return moment, nil
		}
	}
	return time.Time{}, app.BadCallf("--not-before takes a period such as 14d, a date in UTC such as 2031-05-01, or a time such as 2031-05-01T09:00:00+02:00")
}

func (a commands) scheduleErasure(ctx context.Context, p *policy.Policy, request *erase.Request, notBefore time.Time) error {
	book, err := a.OpenLedger(ctx)
	if err != nil {
		return err
	}
	token, err := request.Schedule(ctx, book, app.Caller(), notBefore)
	if err != nil {
		return err
	}
	scheduled, err := erasures.Named(ctx, book, token)
	if err != nil {
		return err
	}
	a.Say("a worker or a run begins it when it is due; until then, ebb erasures cancel withdraws it")
	return a.showRequests(ctx, p, scheduled)
}

func (a commands) erase(ctx context.Context, subject string, ids []string, options eraseOptions) error {
	p, request, err := a.prepareErasure(ctx, subject, ids)
	if err != nil {
		return err
	}
	request.Reference = options.reference
	dryRun := options.dryRun
	if !dryRun && !options.notBefore.IsZero() {
		return a.scheduleErasure(ctx, p, request, options.notBefore)
	}
	var outcome job.ErasureReport
	if dryRun {
		outcome, err = request.DryRun(ctx)
	} else {
		var c app.Cluster
		if c, err = a.Temporal(ctx); err == nil {
			outcome, err = a.runErasure(ctx, c, p, request, options.window, options.withWorker || c.Local != nil)
		}
		if err == nil {
			a.writeReceipts(ctx, ledger.New(a.Pool), p)
		}
	}
	if err != nil {
		return err
	}
	return app.ShowOutcome(a.App, erasures.Outcome{ErasureReport: outcome, DryRun: dryRun}, outcome.Status, func(w io.Writer) { report.Erasure(w, outcome, dryRun) })
}

func (a commands) prepareErasure(ctx context.Context, subject string, ids []string) (*policy.Policy, *erase.Request, error) {
	p, err := a.LoadPolicy()
	if err != nil {
		return nil, nil, err
	}
	book, err := a.LedgerIfAny(ctx)
	if book != nil {
		err = book.CheckCurrent(ctx, a.Settings.TaskQueue, p)
	}
	if err != nil {
		return nil, nil, err
	}
	request, err := erase.Prepare(ctx, a.Pool, p, subject, ids)
	return p, request, err
}

// runErasure records a request, or finds the equal one that is open, and follows its workflow.
func (a commands) runErasure(ctx context.Context, c app.Cluster, p *policy.Policy, request *erase.Request, window string, ownWorker bool) (none job.ErasureReport, err error) {
	book, err := a.OpenLedger(ctx)
	if err != nil {
		return none, err
	}
	start, joined := job.Ticket{PolicyHash: p.Hash, Window: window}, false
	if start.SearchPath, err = resolve.SearchPath(ctx, a.Pool); err != nil {
		return none, err
	}
	if start.Token, joined, err = request.Record(ctx, book, app.Caller()); err != nil {
		return none, err
	}
	if err := a.Serve(ctx, c, book, ownWorker, "", ""); err != nil {
		return none, err
	}
	if joined {
		a.Say("an erasure of these people is open already, so carrying on with it")
	}
	if other, err := book.OpenJob(ctx, ledger.ErasureKind, ""); err == nil && other != nil && other.Status == ledger.StatusPaused {
		a.Say(fmt.Sprintf("one erasure works at a time, and run %d is paused: this waits for ebb resume or ebb cancel", other.Run))
	}
	a.Say("started workflow " + a.Jobs(c).EraseID(start))
	var result job.ErasureReport
	var failure error
	began := time.Now()
	err = a.Follow(ctx, c, app.Work{
		Waits: "the erasure waits", OwnWorker: ownWorker,
		Leaving: "no longer following, but the erasure stays open: the same command or the next run finishes it",
		Wait: func(ctx context.Context) error {
			result, failure = a.Jobs(c).Erase(ctx, start)
			return nil
		},
		Refresh: func(ctx context.Context, progress *report.Progress) error {
			entry, err := book.ErasureBook.Erasure(ctx, start.Token)
			if err == nil {
				progress.Show(report.ErasureProgress(entry.Report, time.Since(began)), time.Now())
			}
			return err
		},
	})
	if err != nil {
		return none, err
	}
	if failure == nil {
		return result, nil
	}
	entry, err := book.ErasureBook.Erasure(context.WithoutCancel(ctx), start.Token)
	if _, refused := errors.AsType[*starter.Refusal](failure); err == nil && failure != nil && (refused || entry.Report.Status != job.StatusFailed) {
		err = fmt.Errorf("%w; erasure %d stays open, and the same command or the next run carries on", failure, entry.ID)
	}
	return entry.Report, err
}

func (a commands) idsFor(name string, ids []string, file string) ([]string, error) {
	p, err := a.LoadPolicy()
	if err != nil {
		return nil, err
	}
	subject, err := p.Subject(name)
	if err != nil {
		return nil, err
	}
	if ids, err = a.readIDs(ids, file, subject); err != nil {
		return nil, app.BadCall(err)
	}
	return ids, nil
}
