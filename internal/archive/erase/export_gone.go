package erase

import (
	"context"
	"slices"

	"github.com/ebb/ebb/internal/engine/ledger"
)

// nameGoneParents names the children of deleted rows that only a request to erase the person knows as theirs.
func (e *Export) nameGoneParents(ctx context.Context) error {
	a := e.finder
	if a.book == nil || !slices.ContainsFunc(a.links, a.needsMarks) {
		return nil
	}
	if err := e.borrowMarks(ctx); err != nil {
		return err
	}
	for _, l := range a.links {
		gone, err := a.goneParents(ctx, l)
		if err != nil {
			return err
		}
		found, _, err := a.keysWithOrphans(ctx, a.archive, e.inventory.Segments, l, keysOf(gone))
		if err != nil {
			return err
		}
		if found.Count() > 0 {
			e.lacks("rows of %s hang on deleted rows of %s, which were the person's and may have passed to someone else: ebb erasures review lists those once the erasure has begun", l.table, l.parent)
		}
	}
	return nil
}

// borrowMarks takes the person's marked parents from the requests that are open.
func (e *Export) borrowMarks(ctx context.Context) error {
	a := e.finder
	entries, err := a.book.ErasureBook.OpenErasures(ctx)
	if err != nil {
		return err
	}
	requests, err := a.book.ErasureBook.WaitingRequests(ctx)
	if err != nil {
		return err
	}
	for _, request := range requests {
		entries = append(entries, ledger.Erasure{ErasureRecord: request.Record()})
	}
	for _, entry := range entries {
		if entry.IDs == nil || !overlaps(a.policy, a.Name, entry.Subject) {
			continue
		}
		key, err := keyFromEnv()
		if err != nil {
			e.note("a request to erase waits, and may know of rows whose parents have been deleted: %v", err)
			return nil
		}
		who, same, err := a.findAmong(ctx, key, entry)
		if err != nil {
			return err
		}
		for _, parent := range who.markedParents() {
			if slices.Contains(same, parent.person) {
				parent.person = 0
				a.ring.add(parentKeys{marks: {parent.revised(parent.Standing)}})
			}
		}
	}
	return nil
}
