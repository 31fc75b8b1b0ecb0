package archive

import (
	"context"
	"slices"

	"github.com/parquet-go/parquet-go"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/engine/ledger"
)

// rewriteLane marks a copy in the ledger as no run's work.
const rewriteLane = -1

// rewrite stores an edited copy of a segment, and proves it. Only then does it call swap, which has the ledger take the
// copy for the original. After any failure the original still counts, and the copy is removed.
func (w *Writer) rewrite(ctx context.Context, original *format.Manifest, edit Edit, lane int, swap func(copied ledger.Segment) error) error {
	d, err := newDraft(*original)
	if err != nil {
		return err
	}
	defer d.close()
	// All copies name the first segment, so that a reader without the ledger counts only one of them.
	d.manifest.Replaces = original.Origin()
	r := &rewriter{files: w, original: original, draft: d}
	if err := r.spool(ctx, edit); err != nil {
		return err
	}
	copied, err := w.record(ctx, d, lane)
	if err == nil {
		copied.Bytes = sizeOf(&d.manifest)
		err = r.store(ctx, copied)
	}
	if err == nil {
		err = swap(copied)
	}
	if err != nil && w.book.Inventory.StopSegment(ctx, copied.Name) == nil {
		w.clearIfDiscarded(ctx, copied.Name)
	}
	return err
}

// rewriter is one copy in the making.
type rewriter struct {
	files    *Writer
	original *format.Manifest
	draft    *draft
	// sums has the sum of the rows that were meant for each table's file, and then for the search file.
	sums []format.Sum
}

// spool fills the draft with the edited rows, and with the large objects that those still name.
func (r *rewriter) spool(ctx context.Context, edit Edit) error {
	d := r.draft
	for slot, table := range r.original.Tables {
		if err := r.spoolRows(ctx, table, d.files[slot], edit.table(slot).editRow); err != nil {
			return err
		}
		kept := format.AllRows(table.Rows).Without(edit.table(slot).Gone)
		if d.files[slot].Rows != kept.Count() {
			return format.Damaged(table.Path, "it has another number of rows than its manifest says")
		}
		d.manifest.Tables[slot].Origins = table.OriginsOf(kept)
	}
	if search := r.original.Search; search != nil {
		if err := r.spoolRows(ctx, search.Table(), d.search.File, edit.searchEditor()); err != nil {
			return err
		}
	}
	if r.original.Objects == nil {
		return nil
	}
	d.newOIDs()
	return r.original.ReadObjects(ctx, r.files.Store, func(oid uint32) bool { return d.named[oid] }, d.addPiece)
}

func (r *rewriter) spoolRows(ctx context.Context, from format.Table, to *format.FileWriter, edit rowEditor) error {
	sum := format.NewRowSum()
	err := format.ReadFile(ctx, r.files.Store, from.File, func(number int, row parquet.Row) error {
		if len(row) != len(from.Columns) {
			return format.Damaged(from.Path, "its columns are not the manifest's")
		}
		if !edit(number, row) {
			return nil
		}
		sum.Add(row)
		return to.Add(row)
	})
	r.sums = append(r.sums, sum.Sum())
	return format.OrMissing(from.Path, err)
}

// store stores the manifest only after the proof, since a reader without the ledger prefers a copy to its original.
func (r *rewriter) store(ctx context.Context, copied ledger.Segment) error {
	// The ledger has the copy by now. So an erasure that replaces the original either finds the copy, or is seen here.
	entry, err := r.files.book.Inventory.Segment(ctx, r.original.Segment)
	if err != nil {
		return err
	}
	if entry.State == ledger.SegmentDiscarded {
		return ledger.ErrSegmentMoved
	}
	if err := r.files.upload(ctx, r.draft); err != nil {
		return err
	}
	if err := r.prove(ctx); err != nil {
		return err
	}
	if err := format.PutManifest(ctx, r.files.Store, &r.draft.manifest); err != nil {
		return err
	}
	_, err = r.files.ManifestOf(ctx, copied)
	return err
}

// prove reads each stored file back. It must have exactly the rows that were meant for it, in their order.
func (r *rewriter) prove(ctx context.Context) error {
	m := &r.draft.manifest
	tables := m.Tables
	if m.Search != nil {
		tables = append(slices.Clip(tables), m.Search.Table())
	}
	for i, table := range tables {
		sum := format.NewRowSum()
		err := format.ReadFile(ctx, r.files.Store, table.File, func(_ int, row parquet.Row) error {
			sum.Add(row)
			return nil
		})
		if err != nil {
			return err
		}
		if sum.Sum() != r.sums[i] {
			return format.Damaged(table.Path, "it differs from the rows that were copied into it")
		}
	}
	return r.proveObjects(ctx)
}

// proveObjects requires each large object that the copy's rows name to equal the original's.
func (r *rewriter) proveObjects(ctx context.Context) error {
	if r.original.Objects == nil {
		return nil
	}
	m := &r.draft.manifest
	before, err := r.original.ReadObjectDigests(ctx, r.files.Store)
	if err != nil {
		return err
	}
	after, err := m.ReadObjectDigests(ctx, r.files.Store)
	if err != nil {
		return err
	}
	for oid := range r.draft.named {
		if before[oid] != after[oid] {
			return format.Damaged(format.ObjectsKey(m.Rule, m.Segment), "it differs from the large objects that were copied into it")
		}
	}
	return nil
}
