package archive

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/engine/purge"
	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/job"
)

// maxBatchTries is how often a batch is tried again without its changed units before it is left to the next pass.
const maxBatchTries = 5

// errUnproved rolls back a batch that removed a row of which the archive has no copy.
var errUnproved = errors.New("a removed row is not in the archive")

// Delete removes a written segment's units from the database, and then settles the segment.
// A transaction commits only if each row that it removed is a version of which the verified segment has a copy.
func (a *Archiver) Delete(ctx context.Context, w *purge.Worker, name string) error {
	if waits, err := a.deferToDrop(ctx, w); waits || err != nil {
		return err
	}
	segment, err := a.files.book.Inventory.Segment(ctx, name)
	if err != nil {
		return err
	}
	if segment.State == ledger.SegmentWritten {
		err = a.deleteUnits(ctx, w, segment)
	} else {
		// Someone else may have stopped the segment before its units went.
		err = w.Lane.Commit(ctx, ledger.Counts{Missed: true}, func(pgx.Tx) error { return nil })
	}
	if err != nil {
		return err
	}
	return a.files.Settle(ctx, name)
}

// deletion is one attempt at a segment's units.
type deletion struct {
	worker    *purge.Worker
	segment   ledger.Segment
	manifest  *format.Manifest
	proof     proof
	originals *originals
	// changed are the root rows whose units are no longer the ones that were copied.
	changed  []plan.RowID
	tooLarge int64
}

func (a *Archiver) deleteUnits(ctx context.Context, w *purge.Worker, segment ledger.Segment) (err error) {
	if err := a.files.MarkOwned(ctx); err != nil {
		return err
	}
	if _, err := a.files.standingUnlessTakingOver(ctx); err != nil {
		return err
	}
	d := &deletion{worker: w, segment: segment}
	if d.manifest, err = a.files.ManifestOf(ctx, segment); err != nil {
		return err
	}
	if d.originals, err = a.verified(ctx, d.manifest); err != nil {
		return err
	}
	// The policy may have come to archive other tables or columns.
	if d.originals != nil && hasColumnsOf(d.manifest, w.Rule) {
		if err := d.run(ctx); err != nil {
			return err
		}
	}
	// Whatever kept a unit, another pass will find out, and archive it anew if it is still due.
	stayed := d.manifest.Tables[0].Rows - format.RemovedFrom(d.segment.Removed, 0).Count()
	d.segment.State = ledger.SegmentClosed
	return w.Lane.Commit(ctx, ledger.Counts{Kept: job.Kept{Busy: max(0, stayed-d.tooLarge), TooLarge: d.tooLarge}}, func(tx pgx.Tx) error {
		return ledger.SaveSegment(ctx, tx, d.segment, ledger.SegmentWritten)
	})
}

// run goes through the units that have not been tried yet, for as long as the segment's basis stands.
func (d *deletion) run(ctx context.Context) (err error) {
	d.proof = newProof(d.originals, d.segment.Removed)
	for err == nil && d.segment.Tried < len(d.originals.Roots) {
		err = d.next(ctx)
	}
	if errors.Is(err, errStale) {
		d.proof.rollback()
		return nil
	}
	return err
}

// next removes one batch, and leaves out the units that turn out to have changed.
func (d *deletion) next(ctx context.Context) error {
	var end int
	for range maxBatchTries {
		var unproved [][]plan.RowID
		err := d.worker.Batch(ctx, d.originals.RowBytes, func(b *purge.Batch) (err error) {
			d.proof.rollback()
			end = min(len(d.originals.Roots), d.segment.Tried+b.Units)
			b.Units = end - d.segment.Tried
			b.Save = func() error {
				after := d.segment
				after.Tried, after.Removed = end, d.proof.removed()
				return ledger.SaveSegment(ctx, b.Tx, after, ledger.SegmentWritten)
			}
			unproved, err = d.remove(ctx, b, plan.Without(d.originals.Roots[d.segment.Tried:end], d.changed))
			return err
		})
		if errors.Is(err, errUnproved) {
			if err := d.markChanged(ctx, unproved); err != nil {
				return err
			}
			continue
		}
		if errors.Is(err, purge.ErrTooLarge) {
			d.tooLarge++
			break
		}
		if err != nil {
			return err
		}
		d.proof.commit()
		break
	}
	d.proof.rollback()
	d.segment.Tried, d.segment.Removed = end, d.proof.removed()
	return nil
}

// remove removes the roots' units. If any removed row has no copy, it returns those of each table and errUnproved.
func (d *deletion) remove(ctx context.Context, b *purge.Batch, roots []plan.RowID) (unproved [][]plan.RowID, err error) {
	if len(roots) == 0 {
		return nil, nil
	}
	unproved = make([][]plan.RowID, len(d.proof.tables))
	proved := make([]int64, len(d.proof.tables))
	_, err = b.Remove(ctx, b.Query.AtRows(roots), purge.Proof{
		Leave: d.changed,
		Digest: func(slot int, alias string) string {
			return stampSQL(d.manifest.Tables[slot].Columns, alias)
		},
		See: func(slot int, row plan.RowID, stamp []byte) {
			if d.proof.match(slot, row, stamp) {
				proved[slot]++
			} else {
				unproved[slot] = append(unproved[slot], row)
			}
		},
	})
	if err == nil {
		// Now the DELETE's locks keep a rewrite out until the commit.
		err = d.originals.Basis.check(ctx, b.Tx)
	}
	for slot, deleted := range b.Counts.Done {
		if err == nil && deleted != proved[slot] {
			err = errUnproved
		}
	}
	return unproved, err
}

// markChanged marks the units that hold these rows as changed.
func (d *deletion) markChanged(ctx context.Context, unproved [][]plan.RowID) error {
	w := d.worker
	return w.RetryOnLockTimeout(ctx, func() error {
		return postgres.Read(ctx, w.Pool, purge.AloneTimeout, func(tx pgx.Tx) error {
			for slot, rows := range unproved {
				if len(rows) == 0 {
					continue
				}
				owners, err := w.Rule.Owners(slot, rows).Rows(ctx, tx)
				if err != nil {
					return err
				}
				d.changed = append(d.changed, owners...)
			}
			return nil
		})
	})
}
