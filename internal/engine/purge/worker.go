// Package purge removes due rows in short transactions.
package purge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/pace"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/engine/survey"
	"github.com/ebb/ebb/internal/metrics"
	"github.com/ebb/ebb/internal/postgres"
)

const (
	// BatchTimeout bounds each statement of a batch. It is twenty times the target, so that a hiccup wastes no work.
	BatchTimeout = 20 * pace.Target
	// AloneTimeout is for one unit that did not finish within BatchTimeout.
	AloneTimeout = 5 * time.Minute
)

// skippingBatches is how many batches skip busy rows after one had to wait for a lock. Locking
// first makes a batch about two thirds dearer, and a lock timeout wastes all of it.
const skippingBatches = 10

// followingBatches is how many batches follow ties after one has found a shared row, and rolled back for it.
const followingBatches = 20

// maxTries bounds how often one batch starts over because its rows changed.
const maxTries = 50

// ErrTooLarge means that one unit could not be removed even within the longer timeout.
var ErrTooLarge = errors.New("one unit cannot be removed in time")

// Locked means that a worker gave up waiting for a lock.
type Locked struct{ ledger.Unfinished }

func (l Locked) Unwrap() error { return l.Unfinished }

// errAgain rolls back a batch whose rows changed under it.
var errAgain = errors.New("the batch's rows changed")

// overflow rolls back a batch that removed more rows than batch_rows.
type overflow struct{ rows int64 }

func (o overflow) Error() string { return fmt.Sprintf("%d rows are too many for one batch", o.rows) }

// Worker is one attempt's work as one of a rule's connections.
type Worker struct {
	Pool *pgxpool.Pool
	Rule *plan.Rule
	Lane *ledger.Lane
	Lag  *pace.Lag
	// MayGoOn, if set, is asked before each batch, and stops the work with its error.
	MayGoOn func() error
	// Size carries over from the lane's earlier work.
	Size pace.Size

	skipBusy, followTies, rejections int
	// order changes for good once a trigger has tripped over the usual one.
	order plan.Order
	// holds are those of the last batch, and query is the rule's SQL under them.
	holds []ledger.HoldCondition
	query *plan.Query
}

// Batch runs work in a transaction, and commits its removals, counts and cursor together. It
// calls work again, with a smaller or a more careful batch, for as long as that can help.
func (w *Worker) Batch(ctx context.Context, rowBytes int64, work func(*Batch) error) error {
	return w.cutBatch(ctx, rowBytes, func(*Batch) error { return nil }, work)
}

// cutBatch is Batch with a first part that needs no Query, and so can travel with BEGIN.
func (w *Worker) cutBatch(ctx context.Context, rowBytes int64, cut, work func(*Batch) error) error {
	if err := w.AwaitTurn(ctx); err != nil {
		return err
	}
	timeout, maxRows := BatchTimeout, pace.MaxRows(w.Rule.Pace, rowBytes)
	for tries := 0; ; tries++ {
		var batch *Batch
		var pause, took time.Duration
		err := w.RetryOnLockTimeout(ctx, func() (err error) {
			batch = &Batch{Units: w.Size.Units(maxRows), skipBusy: w.skipBusy > 0, followTies: w.followTies > 0, order: w.order}
			start := time.Now()
			pause, err = w.transact(ctx, timeout, batch, cut, work)
			took = time.Since(start)
			if postgres.IsLockTimeout(err) {
				w.skipBusy = skippingBatches
			}
			return err
		})
		tooMany, overflowed := errors.AsType[overflow](err)
		switch {
		case err == nil:
			w.skipBusy, w.followTies = max(0, w.skipBusy-1), max(0, w.followTies-1)
			w.Size.Observe(batch.units(), batch.rows(), took-batch.Query.Following)
			metrics.Batch(ctx, w.Rule.Name, took)
			if w.Rule.Redacts() {
				metrics.Redacted(ctx, w.Rule.Name, w.Rule.Table().Display, batch.units())
			} else {
				metrics.Removed(ctx, w.Rule.Name, w.Rule.Archives(), w.Rule.TableNames(), batch.Counts.Done)
			}
			metrics.Waited(ctx, w.Rule.Name, metrics.Pace, pause)
			return pace.Sleep(ctx, pause)
		case ctx.Err() != nil:
			return err
		case errors.Is(err, plan.ErrAgesTie) && w.Size.Grow(maxRows):
		case errors.Is(err, plan.ErrShared):
			w.followTies = followingBatches
		case overflowed:
			w.Size.Overflowed(batch.Units, tooMany.rows)
		case postgres.Code(err) == pgerrcode.TriggeredDataChangeViolation && w.order == plan.ParentsFirst:
			w.order = plan.ChildrenBeforeTriggers
		case errors.Is(err, errAgain) && tries >= maxTries:
			return ledger.Unfinished(fmt.Sprintf("some tied units of %s changed at each try to remove them: run again", w.Rule.Table()))
		case errors.Is(err, errAgain), w.isRejection(err) && batch.Units > 1:
			w.Size.TimedOut(batch.Units)
		case !postgres.IsStatementTimeout(err):
			return w.Explain(ctx, err)
		case batch.Units > 1:
			w.Size.TimedOut(batch.Units)
		case timeout != AloneTimeout:
			w.Size.TimedOut(1)
			timeout = AloneTimeout
			w.Lane.SetWaitReason(ctx, "removing one large unit on its own")
		default:
			return ErrTooLarge
		}
	}
}

// AwaitTurn returns once no replica is further behind than the rule allows, unless the work must stop.
func (w *Worker) AwaitTurn(ctx context.Context) error {
	var said time.Time
	err := w.Lag.Wait(ctx, w.Pool, w.Rule.Pace.MaxReplicaLag, func(why string, pause time.Duration) {
		// Repeated, because a batch that another lane commits clears the reason.
		if time.Since(said) > time.Second/2 {
			w.Lane.SetWaitReason(ctx, why)
			said = time.Now()
		}
		metrics.Waited(ctx, w.Rule.Name, metrics.Replica, pause)
	})
	if err != nil || w.MayGoOn == nil {
		return err
	}
	return w.MayGoOn()
}

// RetryOnLockTimeout repeats try while others hold the locks that it needs, and says so. If they go on
// holding them, the rule is unfinished.
func (w *Worker) RetryOnLockTimeout(ctx context.Context, try func() error) error {
	tries, last := 0, time.Now()
	err := postgres.RetryOnLockTimeout(ctx, func() error {
		tries++
		if tries > 1 {
			metrics.Waited(ctx, w.Rule.Name, metrics.Lock, time.Since(last))
			last = time.Now()
		}
		if tries == 3 {
			w.Lane.SetWaitReason(ctx, "waiting for a lock that another session holds")
		}
		return try()
	})
	if postgres.IsLockTimeout(err) {
		return Locked{ledger.Unfinished(fmt.Sprintf("another session keeps a lock that the removal from %s needs: run again later", w.Rule.Table()))}
	}
	return err
}

// Read reads in one snapshot, with no timeout: it takes as long as the table is large, and locks no row.
func (w *Worker) Read(ctx context.Context, work func(pgx.Tx) error) error {
	return w.RetryOnLockTimeout(ctx, func() error { return postgres.Read(ctx, w.Pool, postgres.NoTimeout, work) })
}

// Explain returns catalog.ErrChanged in place of a server's error that a changed table may have caused.
func (w *Worker) Explain(ctx context.Context, err error) error {
	if postgres.Code(err) != "" && errors.Is(w.Rule.Fingerprint.Check(ctx, w.Pool), catalog.ErrChanged) {
		return catalog.ErrChanged
	}
	if postgres.Code(err) != "" && !postgres.IsTransient(err) {
		err = cmp.Or(survey.ExplainByHold(ctx, w.Pool, w.Rule), err)
	}
	err = postgres.ExplainLockTable(err)
	if postgres.Code(err) == pgerrcode.TriggeredDataChangeViolation {
		return fmt.Errorf("%w: a BEFORE DELETE trigger changes another row of its unit, so make it an AFTER DELETE trigger", err)
	}
	return err
}
