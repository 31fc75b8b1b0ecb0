package archive

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/engine/point"
	"github.com/ebb/ebb/internal/engine/purge"
)

// dropState is how far an archive rule has come with a partition that goes whole. The partition is
// first written out in ordinary segments, which wait. The drop then proves all of them in its own
// transaction. If it cannot, the stretch ends, and they are deleted from in batches after all.
//
// The lane's cursor holds the state, so it survives a crash.
type dropState int

const (
	// noDrop means that no partition's segments are waiting, so a written segment is deleted from at once.
	noDrop dropState = iota
	// writingOut means that Write goes on to the next segment, and Delete leaves the written ones alone.
	writingOut
	// writtenOut means that Write returns one of the segments, for Delete to prove them all and drop the partition.
	writtenOut
)

func dropStateOf(cursor *purge.Cursor) dropState {
	switch {
	case cursor == nil || !cursor.Drops():
		return noDrop
	case cursor.AtEnd():
		return writtenOut
	case cursor.Cursor > 0:
		return writingOut
	}
	return noDrop // a written segment is then an earlier partition's, whose drop was refused
}

// skipDrop ends the stretch of a partition that had no row to archive. It is dropped with the empty ones, after the last pass.
func skipDrop(ctx context.Context, w *purge.Worker, cursor *purge.Cursor) error {
	cursor.Done = true
	return w.Save(ctx, cursor, ledger.Counts{})
}

// deferToDrop reports whether the lane's written segments belong to a partition that goes whole, and
// drops it once all are written. The next Write settles them.
func (a *Archiver) deferToDrop(ctx context.Context, w *purge.Worker) (bool, error) {
	if !w.Rule.DropPartitions {
		return false, nil
	}
	cursor, err := w.NextCursor(ctx)
	// A partition of no blocks is written out from the start, and has no segments of its own.
	if err != nil || dropStateOf(cursor) == noDrop || cursor.Cursor == 0 {
		return false, err
	}
	if dropStateOf(cursor) == writtenOut {
		err = a.dropPartition(ctx, w, cursor)
	}
	return true, err
}

// dropPartition drops the cursor's partition, whose rows the lane's written segments hold.
func (a *Archiver) dropPartition(ctx context.Context, w *purge.Worker, cursor *purge.Cursor) error {
	if err := a.files.MarkOwned(ctx); err != nil {
		return err
	}
	open, err := w.Lane.OpenSegments(ctx)
	if err != nil {
		return err
	}
	open = slices.DeleteFunc(open, func(s ledger.Segment) bool { return s.State != ledger.SegmentWritten })
	// The files are checked while the partition is still in its table.
	columns := make([][]format.Column, len(open))
	for i, segment := range open {
		m, err := a.files.ManifestOf(ctx, segment)
		if err != nil {
			return err
		}
		if _, err := a.verified(ctx, m); err != nil {
			return err
		}
		columns[i] = m.Tables[0].Columns
	}
	return w.DropStretch(ctx, cursor, func(tx pgx.Tx, partition catalog.Relation) (proved int64, save func() error, err error) {
		var closed []ledger.Segment
		for i, segment := range open {
			if segment.Removed, err = proveInPlace(ctx, tx, partition, segment, columns[i]); err != nil {
				return 0, nil, err
			}
			proved += format.RemovedFrom(segment.Removed, 0).Count()
			segment.State = ledger.SegmentClosed
			closed = append(closed, segment)
		}
		return proved, func() (err error) {
			for i := 0; err == nil && i < len(closed); i++ {
				err = ledger.SaveSegment(ctx, tx, closed[i], ledger.SegmentWritten)
			}
			return err
		}, nil
	})
}

// proveInPlace marks a verified segment's copies of the rows that the locked partition still has.
// No two of a partition's segments share a place, so no row is proved twice.
func proveInPlace(ctx context.Context, tx pgx.Tx, partition catalog.Relation, segment ledger.Segment, columns []format.Column) ([][]byte, error) {
	v, err := ledger.VerificationOf(ctx, tx, segment.Name)
	if err != nil {
		return nil, err
	}
	o, err := decodeOriginals(v.Originals)
	switch {
	case err != nil:
		return nil, err
	case o == nil || v.Age == nil:
		return nil, purge.NotWhole("one of its segments has to be archived anew")
	case !slices.Equal(o.Basis.Leaves, []uint32{partition.OID}):
		return nil, purge.NotWhole("a segment of another partition is still open")
	}
	if err := o.Basis.check(ctx, tx); errors.Is(err, errStale) {
		return nil, purge.NotWhole("its columns or its file changed, or the server restarted, after it was archived")
	} else if err != nil {
		return nil, err
	}
	places := make([]point.Point, len(o.Roots))
	for i, root := range o.Roots {
		places[i] = root.Place
	}
	copied, row := newProof(o, segment.Removed), plan.RowID{Leaf: partition.OID}
	var stamp pgtype.DriverBytes
	rows, _ := tx.Query(ctx, fmt.Sprintf("SELECT ctid, %s FROM ONLY %s AS ebb_0 WHERE ctid = ANY($1::tid[])", stampSQL(columns, "ebb_0"), partition.SQL()), places)
	_, err = pgx.ForEachRow(rows, []any{&row.Place, &stamp}, func() error {
		copied.match(0, row, stamp)
		return nil
	})
	return copied.removed(), err
}
