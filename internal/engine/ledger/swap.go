package ledger

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"
)

// SwapSegment seals a copy that has all rows of a sealed segment in their order, and discards the
// original. What restores have recorded of the original's rows then counts for the copy.
func (l Inventory) SwapSegment(ctx context.Context, original, replacement Segment, fence func(pgx.Tx) error) error {
	original.State, replacement.State = SegmentDiscarded, SegmentSealed
	return l.write(ctx, func(tx pgx.Tx) error {
		var restoring bool
		if err := tx.QueryRow(ctx, `SELECT EXISTS (SELECT FROM ebb.restore WHERE status = 'running')`).Scan(&restoring); err != nil {
			return err
		}
		if restoring {
			return errors.New("a restore is under way, and counts its progress by segment: let it finish or cancel it, and then run this again")
		}
		if err := SaveSegment(ctx, tx, original, SegmentSealed); err != nil {
			return err
		}
		if err := SaveSegment(ctx, tx, replacement, SegmentWriting); err != nil {
			return err
		}
		if _, err := tx.Exec(ctx, `UPDATE ebb.restore_segment SET segment = $2 WHERE segment = $1`, original.Name, replacement.Name); err != nil {
			return err
		}
		return fence(tx)
	})
}

// Excise makes a swap that is no erasure's, and leaves a copy.
func (l Inventory) Excise(ctx context.Context, x Excision) error {
	return l.write(ctx, func(tx pgx.Tx) error {
		if err := restartRestoresOfRule(ctx, tx, x.Original.Rule); err != nil {
			return err
		}
		x.Original.State, x.Copy.State = SegmentDiscarded, SegmentSealed
		if err := SaveSegment(ctx, tx, x.Original, SegmentSealed); err != nil {
			return err
		}
		return x.sealCopy(ctx, tx)
	})
}

func (x Excision) sealCopy(ctx context.Context, tx pgx.Tx) error {
	if err := SaveSegment(ctx, tx, x.Copy, SegmentWriting); err != nil {
		return err
	}
	if _, err := tx.Exec(ctx, `UPDATE ebb.segment SET removed = $2 WHERE name = $1`, x.Copy.Name, x.Copy.Removed); err != nil {
		return err
	}
	return x.moveRestores(ctx, tx)
}
