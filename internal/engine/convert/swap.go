package convert

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/replace"
	"github.com/ebb/ebb/internal/postgres"
)

// swap makes the new table and puts it in place, in one transaction. Each time that the rows outgrow the first partition meanwhile, it leaves them more room.
func (v *converter) swap(ctx context.Context) error {
	spare := 0
	return v.persist(ctx, "swapping", func(try int) error {
		next := v.state
		err := postgres.Write(ctx, v.job.Pool, swapTimeout, func(tx pgx.Tx) error { return v.swapIn(ctx, tx, &next, spare, try) })
		if err == nil {
			v.state = next
		} else if errors.Is(err, errOutgrown) {
			spare = 2*spare + 1
		}
		return err
	})
}

func (v *converter) swapIn(ctx context.Context, tx pgx.Tx, next *state, spare, try int) error {
	if _, err := ledger.LockHolds(ctx, tx); err != nil {
		return err
	}
	// This lock keeps DDL out and lets the application in, so all that can be done under it is.
	if err := postgres.KeepVacuumOut(ctx, tx, v.state.Table.SQL()); err != nil {
		return err
	}
	c, err := v.bind(ctx, tx)
	if err != nil {
		return err
	}
	d, l, err := v.prepare(ctx, tx, c, spare)
	if err != nil {
		return err
	}
	if err := d.Lock(ctx, tx, try); err != nil {
		return err
	}
	var outgrown bool
	if err := tx.QueryRow(ctx, c.outgrownSQL(l)).Scan(&outgrown); err != nil {
		return err
	}
	if outgrown {
		return errOutgrown
	}
	if err := d.Swap(ctx, tx, l.attach...); err != nil {
		return err
	}
	next.Validate = d.Validations()
	if err := v.save(ctx, tx, *next); err != nil {
		return err
	}
	note := fmt.Sprintf("the old rows are in %s, which ends at %s; %s takes what comes after %s",
		l.partitions[0].Name, l.partitions[0].To, l.partitions[len(l.partitions)-1].Name, l.partitions[len(l.partitions)-1].From)
	return errors.Join(v.MarkSwapped(ctx, tx), v.NoteIn(ctx, tx, note))
}

// prepare makes the new table with its empty partitions.
func (v *converter) prepare(ctx context.Context, tx pgx.Tx, c *conversion, spare int) (*replace.Definition, *layout, error) {
	// Without its check the attach would read the table while the application waits.
	var vouched bool
	err := tx.QueryRow(ctx, `SELECT EXISTS (SELECT FROM pg_constraint WHERE conrelid = $1 AND conname = $2::name AND convalidated), set_config('enable_seqscan', 'off', true)`,
		c.table.OID, c.voucher.Name()).Scan(&vouched, nil)
	if err != nil {
		return nil, nil, err
	}
	if !vouched {
		return nil, nil, ledger.Unfinished(fmt.Sprintf("someone dropped the check %s in the middle of the job: run again", c.voucher.Name()))
	}
	top, err := c.highest(ctx, tx, v.state.Floor)
	if err != nil {
		return nil, nil, err
	}
	for range spare {
		top = c.key.Above(c.Every, top)
	}
	d, err := c.replacement.Read(ctx, tx)
	if err != nil {
		return nil, nil, err
	}
	if err := replace.Run(ctx, tx, d.Preparation()...); err != nil {
		return nil, nil, err
	}
	l, err := c.layOut(ctx, tx, top)
	if err != nil {
		return nil, nil, err
	}
	return d, l, replace.Run(ctx, tx, l.create...)
}
