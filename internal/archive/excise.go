package archive

import (
	"context"
	"errors"
	"slices"

	"github.com/parquet-go/parquet-go"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/engine/ledger"
)

// Edit is what changes in one file of a segment.
type Edit struct {
	Gone format.RowSet
	// Values has the new values of some rows, by their numbers and the columns' places.
	Values map[int]map[int]parquet.Value
}

func (e Edit) apply(number int, row parquet.Row) {
	for place, value := range e.Values[number] {
		row[place] = value.Level(0, 1, place)
		if value.IsNull() {
			row[place] = value.Level(0, 0, place)
		}
	}
}

// Excision is what changes in a sealed segment.
type Excision struct {
	Manifest *format.Manifest
	Entry    ledger.Segment
	// Tables has an edit for each table.
	Tables []Edit
	// StaleFields lists, by root row, the search fields that become NULL.
	StaleFields map[int][]int
}

// Excise stores an edited copy of a segment, and proves it. Then swap has the ledger take it for the
// original, whose files go. It returns storage.ErrStillThere if the store keeps one of them.
func (a *Archive) Excise(ctx context.Context, x Excision, swap func(ledger.Excision) error) error {
	if err := a.CheckOwner(ctx); err != nil {
		return err
	}
	change := ledger.Excision{Original: x.Entry, Renumber: func(rows []byte) []byte { return format.RowSet(rows).Closing(x.Tables[0].Gone) }}
	var err error
	if x.Tables[0].Gone.Count() < x.Manifest.Tables[0].Rows {
		change.Copy, err = a.copyEdited(ctx, x)
	}
	if err == nil {
		err = swap(change)
	}
	if err != nil {
		if a.Ledger.StopSegment(ctx, change.Copy.Name) == nil {
			a.clearIfDiscarded(ctx, change.Copy.Name)
		}
		return err
	}
	return a.settle(ctx, x.Entry.Name)
}

func (a *Archive) copyEdited(ctx context.Context, x Excision) (copied ledger.Segment, err error) {
	m := x.Manifest
	d, err := newDraft(*m)
	if err != nil {
		return copied, err
	}
	defer d.close()
	d.manifest.Replaces = m.Origin()
	var want []format.Digest
	for slot, table := range m.Tables {
		sum, err := a.copyRows(ctx, table, d.files[slot], func(number int, row parquet.Row) bool {
			x.Tables[slot].apply(number, row)
			return !x.Tables[slot].Gone.Has(number)
		})
		if err != nil {
			return copied, err
		}
		want = append(want, sum)
		kept := format.AllRows(table.Rows).Without(x.Tables[slot].Gone)
		d.manifest.Tables[slot].Origins, d.manifest.Tables[slot].Rows = table.OriginsOf(kept), kept.Count()
	}
	if m.Search != nil {
		sum, err := a.copyRows(ctx, m.Search.Table(), d.search.File, x.searchEditor())
		if err != nil {
			return copied, err
		}
		want = append(want, sum)
	}
	if copied, err = a.publish(ctx, d, rewriteLane); err != nil {
		return copied, err
	}
	for slot := range x.Entry.Removed {
		copied.Removed = append(copied.Removed, format.RemovedFrom(x.Entry.Removed, slot).Closing(x.Tables[slot].Gone))
	}
	return copied, a.checkEdited(ctx, copied, want)
}

// searchEditor drops the entries of the roots that go, and gives the others their new numbers.
func (x Excision) searchEditor() func(int, parquet.Row) bool {
	gone := slices.Collect(x.Tables[0].Gone.All())
	return func(_ int, row parquet.Row) bool {
		root := int(row[format.SearchRow].Int32())
		before, goes := slices.BinarySearch(gone, root)
		row[format.SearchRow] = parquet.Int32Value(int32(root-before)).Level(0, 1, format.SearchRow)
		for _, field := range x.StaleFields[root] {
			row[format.SearchFirstField+field] = parquet.NullValue().Level(0, 0, format.SearchFirstField+field)
		}
		return !goes
	}
}

// copyRows adds the rows that edit keeps to a file, and returns their sum.
func (a *Archive) copyRows(ctx context.Context, table format.Table, to *format.FileWriter, edit func(int, parquet.Row) bool) (format.Digest, error) {
	sum := format.NewRowSum()
	err := format.ReadFile(ctx, a.Store, table.File, func(number int, row parquet.Row) error {
		if len(row) != len(table.Columns) {
			return format.Damaged(table.Path, "its columns are not the manifest's")
		}
		if !edit(number, row) {
			return nil
		}
		sum.Add(row)
		return to.Add(row)
	})
	return sum.Digest(), format.OrMissing(table.Path, err)
}

// checkEdited proves that each stored file of a copy has exactly the rows that were meant for it, in their order.
func (a *Archive) checkEdited(ctx context.Context, copied ledger.Segment, want []format.Digest) error {
	m, err := a.ManifestOf(ctx, copied)
	if err != nil {
		return err
	}
	tables := m.Tables
	if m.Search != nil {
		tables = append(slices.Clip(tables), m.Search.Table())
	}
	for i, table := range tables {
		sum := format.NewRowSum()
		err := format.ReadFile(ctx, a.Store, table.File, func(_ int, row parquet.Row) error {
			sum.Add(row)
			return nil
		})
		if err != nil {
			return err
		}
		if sum.Digest() != want[i] {
			return format.Damaged(table.Path, "it differs from the rows that were copied into it")
		}
	}
	return nil
}

// checkNotOvertaken keeps a draft that may have erased rows from being stored. It follows the segment's
// entry in the ledger, so an erasure either finds that entry or is seen here.
func (a *Archive) checkNotOvertaken(ctx context.Context, source *format.Manifest) error {
	if source.Segment == "" {
		erased, err := a.Ledger.ErasedSince(ctx, source.ReadAt)
		if erased {
			return errErasedMeanwhile
		}
		return err
	}
	original, err := a.Ledger.Segment(ctx, source.Segment)
	if original.State == ledger.SegmentDiscarded {
		return ledger.ErrSegmentMoved
	}
	return err
}

var errErasedMeanwhile = errors.New("an erasure came after the segment's rows were read")
