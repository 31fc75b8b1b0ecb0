package archive

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/parquet-go/parquet-go"

	"github.com/ebb/ebb/internal/archive/format"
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
// counts until one transaction of the ledger swaps the two, so it is safe to stop at any point.
func (a *Archive) Rewrite(ctx context.Context, dryRun bool) (done Rewritten, err error) {
	if err := a.CheckOwner(ctx); err != nil {
		return done, err
	}
	entries, err := a.Ledger.Segments(ctx, nil)
	if err != nil {
		return done, err
	}
	entries = slices.DeleteFunc(entries, func(s ledger.Segment) bool { return s.Archive != a.Store.URL() })
	if len(entries) == 0 {
		manifests, err := a.Store.List(ctx, format.ManifestsFolder)
		if err == nil && len(manifests) > 0 {
			err = fmt.Errorf("the ledger knows no segment of the archive at %s: run ebb archive reindex first", a.Store.URL())
		}
		return done, err
	}
	if !dryRun {
		if err := a.clearRewrites(ctx, entries); err != nil {
			return done, err
		}
	}
	for _, entry := range entries {
		switch {
		case entry.State == ledger.SegmentWriting || entry.State == ledger.SegmentDiscarded:
		case entry.State != ledger.SegmentSealed || entry.Removed != nil:
			done.Unsettled++
		default:
			err := a.rewriteIfOutdated(ctx, entry, dryRun, &done)
			if fault, ok := errors.AsType[*format.Fault](format.OrMissing(entry.Files[0], err)); ok {
				done.Faults = append(done.Faults, fault)
			} else if err != nil {
				return done, fmt.Errorf("rewrite segment %s: %w", entry.Name, err)
			}
		}
	}
	return done, nil
}

// rewriteLane marks a copy in the ledger as no run's work.
const rewriteLane = -1

// clearRewrites removes what an interrupted rewrite left: an unfinished copy, or an original that was swapped out.
func (a *Archive) clearRewrites(ctx context.Context, entries []ledger.Segment) error {
	for _, entry := range entries {
		if entry.State == ledger.SegmentDiscarded || entry.State == ledger.SegmentWriting && entry.Lane == rewriteLane {
			if err := a.Settle(ctx, entry.Name); err != nil {
				return err
			}
		}
	}
	return nil
}

func (a *Archive) rewriteIfOutdated(ctx context.Context, entry ledger.Segment, dryRun bool, done *Rewritten) error {
	m, err := a.ManifestOf(ctx, entry)
	if err != nil {
		return err
	}
	var outdated bool
	var rows int64
	for _, table := range m.Tables {
		misleads, err := format.Misleads(ctx, a.Store, table)
		if err != nil {
			return err
		}
		outdated, rows = outdated || misleads, rows+table.Rows
	}
	if !outdated {
		done.Current++
		return nil
	}
	if !dryRun {
		if err := a.rewrite(ctx, entry, m); err != nil {
			return err
		}
	}
	done.Segments++
	done.Rows += rows
	return nil
}

func (a *Archive) rewrite(ctx context.Context, entry ledger.Segment, m *format.Manifest) error {
	d, err := newDraft(*m)
	if err != nil {
		return err
	}
	defer d.close()
	// All copies name the first segment, so that a reader without the ledger counts only one of them.
	d.manifest.Replaces = m.Origin()
	for slot, table := range m.Tables {
		err := format.ReadFile(ctx, a.Store, table.File, func(_ int, row parquet.Row) error { return d.files[slot].Add(row) })
		if err != nil {
			return format.OrMissing(table.Path, err)
		}
	}
	if m.Search != nil {
		if err := d.search.CopyFrom(ctx, a.Store, m.Search, format.AllRows(m.Tables[0].Rows)); err != nil {
			return format.OrMissing(m.Search.Path, err)
		}
	}
	// A copy of this database still lists the original, and must be refused from now on.
	if err := a.MarkOwned(ctx); err != nil {
		return err
	}
	replacement, err := a.publish(ctx, d, rewriteLane)
	if err == nil {
		err = a.checkRewritten(ctx, m, replacement)
	}
	if err == nil {
		err = a.Ledger.SwapSegment(ctx, entry, replacement)
	}
	if err != nil {
		if a.Ledger.StopSegment(ctx, replacement.Name) == nil {
			a.clearIfDiscarded(ctx, replacement.Name)
		}
		return err
	}
	return a.Settle(ctx, entry.Name)
}

// checkRewritten proves that each stored file of the copy has the original's rows, in their order.
func (a *Archive) checkRewritten(ctx context.Context, original *format.Manifest, replacement ledger.Segment) error {
	copied, err := a.ManifestOf(ctx, replacement)
	if err != nil {
		return err
	}
	before, after := original.Tables, copied.Tables
	if original.Search != nil {
		before, after = append(slices.Clip(before), original.Search.Table()), append(after, copied.Search.Table())
	}
	for i := range before {
		want, err := format.ReadDigests(ctx, a.Store, before[i])
		if err != nil {
			return err
		}
		got, err := format.ReadDigests(ctx, a.Store, after[i])
		if err != nil {
			return err
		}
		if !slices.Equal(want, got) {
			return format.Damaged(after[i].Path, "it differs from the rows that were copied into it")
		}
	}
	return nil
}
