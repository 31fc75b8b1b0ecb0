package archive

import (
	"context"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/engine/ledger"
)

// Excise replaces a sealed segment by an edited copy, or by nothing if no unit is left. The caller's swap commits that
// in the ledger, and the original's files then go. It returns storage.ErrStillThere if the store keeps one of them.
func (w *Writer) Excise(ctx context.Context, original ledger.Segment, m *format.Manifest, edit Edit, swap func(ledger.Excision) error) (err error) {
	if err := w.CheckOwner(ctx); err != nil {
		return err
	}
	goneRoots := edit.table(0).Gone
	change := ledger.Excision{Original: original, Renumber: func(rows []byte) []byte { return format.RowSet(rows).Closing(goneRoots) }}
	if goneRoots.Count() >= m.Tables[0].Rows {
		err = swap(change)
	} else {
		err = w.rewrite(ctx, m, edit, rewriteLane, func(copied ledger.Segment) error {
			for slot, removed := range original.Removed {
				copied.Removed = append(copied.Removed, format.RowSet(removed).Closing(edit.table(slot).Gone))
			}
			change.Copy = copied
			return swap(change)
		})
	}
	if err != nil {
		return err
	}
	return w.settle(ctx, original.Name)
}
