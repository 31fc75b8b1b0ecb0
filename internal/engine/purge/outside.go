package purge

import (
	"context"
	"errors"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/postgres"
)

// Remover applies a rule to rows that the caller has chosen, with the locks and the checks of a batch.
type Remover struct {
	Pool  *pgxpool.Pool
	Rule  *plan.Rule
	Label postgres.Label
	// Begin opens each transaction, and returns the holds that count.
	Begin func(pgx.Tx) ([]ledger.HoldCondition, error)
	// Prepare gives a second transaction the settings that the rules' SQL needs.
	Prepare func(pgx.Tx) error
	Proof   Proof
	// Record ends each transaction, and is its fence.
	Record func(pgx.Tx, ledger.Counts) error

	order plan.Order
}

// Do works on those of the roots that are still due, and skips the busy ones.
func (e *Remover) Do(ctx context.Context, roots []plan.RowID) error {
	timeout := BatchTimeout
	if len(roots) == 1 {
		timeout = AloneTimeout
	}
	err := postgres.RetryOnLockTimeout(ctx, func() error {
		return e.Label.WritePipelined(ctx, e.Pool, timeout, func(tx *postgres.Pipeline) error { return e.transact(ctx, tx, roots) })
	})
	switch half := len(roots) / 2; {
	case errors.Is(err, errAgain):
		return nil // the rows are still due, and the caller finds them again
	case postgres.Code(err) == pgerrcode.TriggeredDataChangeViolation && e.order == plan.ParentsFirst:
		e.order = plan.ChildrenBeforeTriggers
		return e.Do(ctx, roots)
	case !postgres.IsStatementTimeout(err) || ctx.Err() != nil:
		return err
	case half == 0:
		return ErrTooLarge
	default:
		if err := e.Do(ctx, roots[:half]); err != nil {
			return err
		}
		return e.Do(ctx, roots[half:])
	}
}

func (e *Remover) transact(ctx context.Context, tx *postgres.Pipeline, roots []plan.RowID) error {
	holds, err := e.Begin(tx)
	if err != nil {
		return err
	}
	if err := e.Rule.CheckHolds(ctx, tx, holds); err != nil {
		return err
	}
	batch := &Batch{Tx: tx, Query: e.Rule.Under(holds), Units: 1, skipBusy: true, followTies: true, order: e.order}
	err = batch.checked(ctx, e.Pool, e.Prepare, func(b *Batch) error {
		_, err := b.Remove(ctx, e.Rule.AtRows(roots), e.Proof)
		return err
	})
	if err != nil {
		return err
	}
	if err := e.Rule.FingerprintOf(batch.leaf).Check(ctx, tx); err != nil {
		return err
	}
	return e.Record(tx, batch.Counts)
}
