package archive

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/ledger"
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
	return w.DropStretch(ctx, cursor, func(tx pgx.Tx, partition catalog.Relation) (int64, func() error, error) {
		// Reading a segment back can take a while, and nobody writes to a detached table.
		if _, err := tx.Exec(ctx, "SET LOCAL idle_in_transaction_session_timeout = '5min'"); err != nil {
			return 0, nil, err
		}
		live, err := catalog.New(tx).Table(ctx, partition.OID)
		if err != nil {
			return 0, nil, err
		}
		var proved int64
		var closed []ledger.Segment
		for _, segment := range open {
			if segment.State != ledger.SegmentWritten {
				continue
			}
			if segment.Removed, err = a.proveInPlace(ctx, tx, live, segment); err != nil {
				return 0, nil, err
			}
			proved += format.RemovedFrom(segment.Removed, 0).Count()
			segment.State, segment.Roots = ledger.SegmentClosed, nil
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

// proveInPlace reads a segment back, and marks the copies of the rows that the partition still has.
// No two of a partition's segments share a place, so no row is proved twice.
func (a *Archiver) proveInPlace(ctx context.Context, tx pgx.Tx, partition *catalog.Table, segment ledger.Segment) ([][]byte, error) {
	m, err := a.files.ManifestOf(ctx, segment)
	if err != nil {
		return nil, err
	}
	columns := m.Tables[0].Columns
	same := len(columns)+len(m.Tables[0].Omitted) == len(partition.Columns)
	for _, name := range m.Tables[0].Omitted {
		same = same && partition.Column(name) != nil
	}
	for _, column := range columns {
		live := partition.Column(column.Name)
		same = same && live != nil && live.Type == column.Type
	}
	if !same {
		return nil, purge.NotWhole("its columns changed after it was archived")
	}
	roots, _, err := decodeRoots(segment.Roots)
	if err != nil {
		return nil, err
	}
	copied, err := a.readProof(ctx, m, segment.Removed)
	if err != nil {
		return nil, err
	}
	objects, err := m.ReadObjectDigests(ctx, a.files.Store)
	if err != nil {
		return nil, err
	}
	places := make([]point.Point, len(roots))
	for i, root := range roots {
		places[i] = root.Place
		if root.Leaf != partition.OID {
			return nil, purge.NotWhole("a segment of another partition is still open")
		}
	}
	rows, _ := tx.Query(ctx, fmt.Sprintf("SELECT %s FROM ONLY %s AS ebb_0 WHERE ctid = ANY($1::tid[])", proofSQL(columns, partition, "ebb_0"), partition.SQL()), places)
	var sum []byte
	_, err = pgx.ForEachRow(rows, []any{&sum}, func() error {
		if objectProof(objects).covers(sum) {
			copied[0].match(digest(sum))
		}
		return nil
	})
	return copied.removed(), err
}
