package archive

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/engine/attempt"
	"github.com/ebb/ebb/internal/engine/ledger"
)

// Rewritten is what Rewrite did, or would do.
type Rewritten struct {
	// Segments had outdated files, with Rows in all, and Current ones had none.
	Segments int   `json:"segments"`
	Rows     int64 `json:"rows"`
	Current  int   `json:"current"`
	// Unsettled segments may still lose rows, and were left alone.
	Unsettled int             `json:"unsettled"`
	Faults    []*format.Fault `json:"faults,omitempty"`
}

// Rewrite replaces each sealed segment that has an outdated file with a proved copy. The original
// counts until one transaction of the ledger swaps the two, so it is safe to stop at any point. A dry run has no attempt.
func (w *Writer) Rewrite(ctx context.Context, at *attempt.Attempt) (done Rewritten, err error) {
	if err := w.CheckOwner(ctx); err != nil {
		return done, err
	}
	entries, err := w.book.Inventory.Segments(ctx, nil)
	if err != nil {
		return done, err
	}
	entries = slices.DeleteFunc(entries, func(s ledger.Segment) bool { return s.Archive != w.Store.URL() })
	if len(entries) == 0 {
		manifests, err := w.Store.List(ctx, format.ManifestsFolder)
		if err == nil && len(manifests) > 0 {
			err = fmt.Errorf("the ledger knows no segment of the archive at %s: run ebb archive reindex first", w.Store.URL())
		}
		return done, err
	}
	if at != nil {
		if err := w.clearRewrites(ctx, entries); err != nil {
			return done, err
		}
	}
	for _, entry := range entries {
		switch {
		case entry.State == ledger.SegmentWriting || entry.State == ledger.SegmentDiscarded:
		case entry.State != ledger.SegmentSealed || entry.Removed != nil:
			done.Unsettled++
		default:
			err := w.rewriteIfOutdated(ctx, entry, at, &done)
			if fault, ok := errors.AsType[*format.Fault](format.OrMissing(entry.Files[0], err)); ok {
				done.Faults = append(done.Faults, fault)
			} else if err != nil {
				return done, fmt.Errorf("rewrite segment %s: %w", entry.Name, err)
			}
		}
	}
	return done, nil
}

// clearRewrites removes what an interrupted rewrite left: an unfinished copy, or an original that was swapped out.
func (w *Writer) clearRewrites(ctx context.Context, entries []ledger.Segment) error {
	for _, entry := range entries {
		if entry.State == ledger.SegmentDiscarded || entry.State == ledger.SegmentWriting && entry.Lane == rewriteLane {
			if err := w.Settle(ctx, entry.Name); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *Writer) rewriteIfOutdated(ctx context.Context, entry ledger.Segment, at *attempt.Attempt, done *Rewritten) error {
	m, err := w.ManifestOf(ctx, entry)
	if err != nil {
		return err
	}
	var outdated bool
	var rows int64
	for _, table := range m.Tables {
		misleads, err := format.Misleads(ctx, w.Store, table)
		if err != nil {
			return err
		}
		outdated, rows = outdated || misleads, rows+table.Rows
	}
	if !outdated {
		done.Current++
		return nil
	}
	if at != nil {
		if err := w.replaceOutdated(ctx, at, entry, m, rows); err != nil {
			return err
		}
	}
	done.Segments++
	done.Rows += rows
	return nil
}

// replaceOutdated copies a segment with no edit, since writing its files anew is all that it needs.
func (w *Writer) replaceOutdated(ctx context.Context, at *attempt.Attempt, entry ledger.Segment, m *format.Manifest, rows int64) error {
	fence, err := at.Batch(ctx)
	if err != nil {
		return err
	}
	// A copy of this database still lists the original, and must be refused from now on.
	if err := w.MarkOwned(ctx); err != nil {
		return err
	}
	err = w.rewrite(ctx, m, Edit{}, rewriteLane, func(copied ledger.Segment) error {
		return w.book.Inventory.SwapSegment(ctx, entry, copied, func(tx pgx.Tx) error { return fence(tx, rows, 0) })
	})
	if err != nil {
		return err
	}
	return w.Settle(ctx, entry.Name)
}
