package purge

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/pace"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/postgres"
)

// Batch is one try at one transaction.
type Batch struct {
	Tx    *postgres.Pipeline
	Query *plan.Query
	// Units is the most units that the batch may take on. Work that takes on fewer lowers it.
	Units int
	// Counts are committed with the batch.
	Counts ledger.Counts
	// Written counts the rows that it copied, which the rule's pace limits like those that it removes.
	Written int64
	// Save stores the batch's cursor, behind the fence.
	Save func() error

	skipBusy, followTies bool
	order                plan.Order
	// leaf is the only leaf of the rule's table that the batch works on, or 0.
	leaf uint32
	// unlinks are checked before the commit.
	unlinks []plan.UnlinkProof
	// moved commits with the batch, so that an undo can find its rows.
	moved []ledger.Moved
}

// transact takes four round trips for a lone table: BEGIN with the hold lock, the holds and cut's
// probe; the DELETE; the checks with the fence and the cursor; and COMMIT.
func (w *Worker) transact(ctx context.Context, timeout time.Duration, batch *Batch, cut, work func(*Batch) error) (pause time.Duration, err error) {
	err = w.Rule.Label(w.Lane.Run).WritePipelined(ctx, w.Pool, timeout, func(tx *postgres.Pipeline) error {
		batch.Tx, batch.moved = tx, nil
		err := w.pipeline(ctx, batch, cut, work, &pause)
		if tx.Err() != nil && !NeedsSweep(err) {
			return tx.Err()
		}
		return err
	})
	return pause, w.Lane.ExplainRefusal(ctx, w.explainUnlink(err))
}

func (w *Worker) pipeline(ctx context.Context, batch *Batch, cut, work func(*Batch) error, pause *time.Duration) error {
	tx := batch.Tx
	readHolds := ledger.OpenWithHolds(tx, len(w.holds) > 0)
	if err := cut(batch); err != nil {
		return err
	}
	holds, err := readHolds(ctx)
	if err != nil {
		return err
	}
	if batch.Query, err = w.queryUnder(ctx, tx, holds); err != nil {
		return err
	}
	meter, err := pace.StartMeter(ctx, tx, w.Rule.Pace)
	if err != nil {
		return err
	}
	if err := batch.checked(ctx, w.Pool, nil, work); err != nil {
		return err
	}
	// A foreign key or a column that is new since the plan must not cost anyone data.
	w.Rule.FingerprintOf(batch.leaf).CheckLater(tx)
	if batch.Counts.Cost, batch.Counts.Limit, err = meter.Cost(ctx, tx, batch.rows()+batch.Written); err != nil {
		return err
	}
	batch.Counts.Copied = batch.Written > 0
	for i := 0; i < len(batch.moved) && batch.units() > 0; i++ {
		w.Lane.RecordMovedLater(tx, batch.moved[i])
	}
	w.Lane.RecordLater(tx, batch.Counts, pause)
	if err := batch.Save(); err != nil {
		return err
	}
	return tx.Flush(ctx)
}

// checked does a batch's work between the checks of what the database does on its own. prepare, if
// it is not nil, readies another transaction for the rule's SQL.
func (b *Batch) checked(ctx context.Context, pool *pgxpool.Pool, prepare func(pgx.Tx) error, work func(*Batch) error) error {
	if err := checkNoneHidden(ctx, b.Tx, b.Query.TablesSeen()); err != nil {
		return err
	}
	watch, err := watchTriggers(ctx, b, pool, prepare)
	if err != nil {
		return err
	}
	if err := work(b); err != nil {
		return err
	}
	// Left to the commit, deferred checks and triggers would run with no timeout and while the fence is held.
	b.Tx.Later("SET CONSTRAINTS ALL IMMEDIATE")
	if err := b.checkUnlinks(ctx); err != nil {
		return err
	}
	return watch.check(ctx)
}

// queryUnder checks the holds and writes the rule's SQL under them, unless they are those of the last batch.
func (w *Worker) queryUnder(ctx context.Context, tx pgx.Tx, holds []ledger.HoldCondition) (*plan.Query, error) {
	if w.query == nil || !slices.Equal(holds, w.holds) {
		if err := w.Rule.CheckHolds(ctx, tx, holds); err != nil {
			return nil, err
		}
		w.holds, w.query = holds, w.Rule.Under(holds)
	}
	query := *w.query
	return &query, nil
}

func (b *Batch) units() int64 {
	if len(b.Counts.Done) == 0 {
		return 0
	}
	return b.Counts.Done[0]
}

func (b *Batch) rows() (rows int64) {
	rows = b.Counts.Unlinked
	for _, n := range b.Counts.Done {
		rows += n
	}
	return rows
}
