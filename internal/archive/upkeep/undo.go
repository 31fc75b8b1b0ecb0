package upkeep

import (
	"context"
	"slices"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/archive/search"
	"github.com/ebb/ebb/internal/engine/ledger"
)

// findDueCopies lists the delete rules' copies whose own period has passed since their rows were removed.
// Any run expires them, so that they do not outlive a rule that has stopped running.
func (e *expiring) findDueCopies(ctx context.Context) (due []dueSegment, err error) {
	if e.Keep != nil || e.outdated {
		return nil, nil
	}
	sealed, err := e.book.Inventory.SealedSegments(ctx)
	if err != nil {
		return nil, err
	}
	for _, s := range slices.DeleteFunc(sealed, func(s ledger.Sealed) bool { return !format.IsUndoCopy(s.Files) || !e.Reader.Expects(s.Segment) }) {
		m, err := e.Reader.ManifestOf(ctx, s.Segment)
		if err != nil {
			if err := e.noteFault(s.Files[0], err); err != nil {
				return nil, err
			}
			continue
		}
		removed := m.RemovedAt
		if removed.IsZero() { // a reindex sealed it
			removed = m.WrittenAt
		}
		if keep := parseKeep(m.Keep); m.Undo && keep != nil && removed.Before(keep.Before(e.now)) {
			due = append(due, dueSegment{&search.Segment{Manifest: m, Entry: &s.Segment}, *keep})
		}
	}
	if len(due) == 0 {
		return nil, nil
	}
	return due, e.Reader.CheckOwner(ctx)
}
