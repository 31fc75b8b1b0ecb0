package messagescommand

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/spf13/cobra"

	"github.com/ebb/ebb/internal/cli/app"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/human"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/stores/messages/admin"
	"github.com/ebb/ebb/job"
	"github.com/ebb/ebb/stores/messages"
)

var errFilteredIDs = errors.New("--interface, --from and --to do not apply to IDs: leave them out")

func (a commands) restartCommand() *cobra.Command {
	var flags filterFlags
	var inError bool
	cmd := a.onMessages("restart [ID...]", "Offer messages that are in error or blacklisted to consumers again", cobra.ArbitraryArgs,
		func(ctx context.Context, pool *pgxpool.Pool, ids []string) error {
			filter, err := flags.filter()
			switch {
			case err != nil:
				return err
			case inError == (len(ids) > 0):
				return app.BadCallf("give either IDs or --errors")
			case !inError && filter != job.MessageFilter{}:
				return app.BadCall(errFilteredIDs)
			case !inError:
				return a.stepByHand(ctx, pool, ids, "restarted", messages.Restart)
			}
			result, err := admin.RestartErrors(ctx, pool, filter)
			if err != nil {
				return err
			}
			return showBulk(a, result, result.Busy, func(w io.Writer) { fmt.Fprintf(w, "restarted %d\n", result.Restarted) })
		})
	cmd.Flags().BoolVar(&inError, "errors", false, "all messages in an error that allows a restart")
	flags.addFlags(cmd, "messages accepted")
	return cmd
}

func (a commands) cancelMessagesCommand() *cobra.Command {
	var flags filterFlags
	var inError, notRestartable, blacklisted, withWorker bool
	cmd := a.onMessages("cancel [ID...]", "End messages without delivering them, and have them archived", cobra.ArbitraryArgs,
		func(ctx context.Context, pool *pgxpool.Pool, ids []string) (err error) {
			var request job.CancelRequest
			if request.MessageFilter, err = flags.filter(); err != nil {
				return err
			}
			if inError {
				request.States = append(request.States, "error")
			}
			if inError || notRestartable {
				request.States = append(request.States, "not_restartable")
			}
			if blacklisted {
				request.States = append(request.States, "blacklisted")
			}
			switch {
			case (len(ids) == 0) == (len(request.States) == 0):
				return app.BadCallf("give either IDs, or some of --errors, --not-restartable and --blacklisted")
			case len(ids) == 0:
				return a.cancelInBatches(ctx, pool, request, withWorker)
			case request.MessageFilter != job.MessageFilter{}:
				return app.BadCall(errFilteredIDs)
			}
			reason := "by " + app.Caller()
			return a.stepByHand(ctx, pool, ids, "cancelled", func(ctx context.Context, tx pgx.Tx, id string) error {
				return messages.Cancel(ctx, tx, id, reason)
			})
		})
	cmd.Flags().BoolVar(&inError, "errors", false, "all messages in error, restartable or not")
	cmd.Flags().BoolVar(&notRestartable, "not-restartable", false, "all messages in an error that allows no restart")
	cmd.Flags().BoolVar(&blacklisted, "blacklisted", false, "all blacklisted messages")
	cmd.Flags().BoolVar(&withWorker, "with-worker", false, "serve the job in this process, also on a configured cluster")
	flags.addFlags(cmd, "messages accepted")
	return cmd
}

func (a commands) cancelInBatches(ctx context.Context, pool *pgxpool.Pool, request job.CancelRequest, withWorker bool) (err error) {
	if request.Database, err = ledger.Identity(ctx, pool); err != nil {
		return err
	}
	result, err := app.RunJob[job.CancelReport](ctx, a.App, job.CancelMessages, request, withWorker)
	if err != nil {
		return err
	}
	return showBulk(a, result, result.Busy, func(w io.Writer) { fmt.Fprintf(w, "cancelled %d\n", result.Cancelled) })
}

// showBulk is show for a change that is unfinished if it passed over busy messages.
func showBulk[Result any](a commands, result Result, busy int64, text func(io.Writer)) error {
	if err := app.Show(a.App, result, text); err != nil || busy == 0 {
		return err
	}
	a.Say(human.CountedWith(busy, "more was", "more were") + " locked by other transactions: run again")
	return app.ExitUnfinished
}

func (a commands) finalizeCommand() *cobra.Command {
	var flags filterFlags
	var olderThan string
	var apply bool
	var limit uint16
	cmd := a.onMessages("finalize", "List the messages that wait in vain; with --apply, end them and have them archived", cobra.NoArgs,
		func(ctx context.Context, pool *pgxpool.Pool, _ []string) error {
			filter, err := flags.filter()
			if err != nil {
				return err
			}
			period, err := policy.ParsePeriod(olderThan)
			if err != nil {
				return err
			}
			now, err := admin.Now(ctx, pool)
			if err != nil {
				return err
			}
			result, err := admin.Finalize(ctx, pool, admin.Stuck{MessageFilter: filter, Since: period.Before(now), Listed: int(limit)}, apply)
			if err != nil {
				return err
			}
			return showBulk(a, result, result.Busy, func(w io.Writer) { printFinalization(w, result, period.String()) })
		})
	cmd.Flags().StringVar(&olderThan, "older-than", "1d", "only messages that have not changed for this long")
	cmd.Flags().BoolVar(&apply, "apply", false, "cancel the open ones, and stop waiting for the adapters of the others")
	cmd.Flags().Uint16Var(&limit, "listed", 50, "list this many; --apply takes all")
	flags.addFlags(cmd, "messages accepted")
	return cmd
}

func (a commands) refreshAdaptersCommand() *cobra.Command {
	return a.onMessages("refresh-adapters", "Settle adapter states from the recorded acknowledgements", cobra.NoArgs,
		func(ctx context.Context, pool *pgxpool.Pool, _ []string) error {
			result, err := admin.RefreshAdapters(ctx, pool)
			if err != nil {
				return err
			}
			return showBulk(a, result, result.Busy, func(w io.Writer) { fmt.Fprintf(w, "settled %d\n", result.Settled) })
		})
}
