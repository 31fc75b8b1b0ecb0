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
