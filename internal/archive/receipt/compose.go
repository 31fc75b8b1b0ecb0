package receipt

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/archive/search"
	"github.com/ebb/ebb/internal/archive/storage"
	"github.com/ebb/ebb/internal/engine/ledger"
)

// compose makes the receipt of a batch of events, all but its place in the chain.
func (w *writer) compose(ctx context.Context, events []ledger.Event) (r *Receipt, err error) {
	last := events[len(events)-1]
	// The clocks of a failover need not agree, so an erasure's end may seem to come before its segments.
	if i := slices.IndexFunc(events, func(e ledger.Event) bool { return e.Detail.Removed == nil }); i >= 0 {
		last = events[i]
	}
	r = &Receipt{Event: last.ID, Kind: last.Kind, At: last.At.UTC(), By: last.By}
	written := map[string]bool{}
	for _, e := range events {
		if e.PolicyText != "" {
			r.Policy = &Policy{e.PolicyHash, strings.Split(strings.TrimSuffix(e.PolicyText, "\n"), "\n")}
		}
		if e.Detail.Removed != nil {
			r.Removed, written[e.Detail.Written] = append(r.Removed, *e.Detail.Removed), true
		}
	}
	if r.Policy == nil && last.PolicyHash != "" {
		r.Policy = &Policy{Hash: last.PolicyHash}
	}
	switch last.Kind {
	case ledger.EventRun:
		err = w.addRun(ctx, r, last.Run)
	case ledger.EventRestore:
		err = w.addRestore(ctx, r, last.Detail)
	case ledger.EventHold, ledger.EventRelease:
		h := last.Detail.Hold
		r.Hold = &Hold{Name: h.Name, Table: h.Table, Until: h.Until, PlacedBy: h.PlacedBy, PlacedAt: h.PlacedAt.UTC()}
	case ledger.EventExport:
		r.Export = last.Detail.Export
	case ledger.EventApproval:
		r.Approvals = last.Detail.Approvals
	case ledger.EventKey:
		r.KeyChange = last.Detail.KeyChange
	case ledger.EventErasure:
		e := last.Detail.Erasure
		r.Erasure = &Erasure{last.Detail.Token, e.Erasure, e.Subject, e.IDs, e.IDs - len(e.Unmatched), len(e.Unmatched), e.Status, e.Tables, last.Detail.Requests}
		for _, segment := range r.Removed {
			delete(written, segment.Segment) // a copy that was itself replaced
		}
		r.Written, err = w.describeNamed(ctx, slices.Collect(maps.Keys(written)))
	}
	return r, err
}

func (w *writer) addRun(ctx context.Context, r *Receipt, id int64) error {
	report, err := w.book.Report(ctx, id)
	if err != nil {
		return err
	}
	r.Run = &Run{id, report.Status, report.AsOf, []Rule{}}
	for _, rule := range report.Rules {
		r.Run.Rules = append(r.Run.Rules, Rule{rule.Rule, rule.Action, rule.Status, rule.Cutoff, rule.Tables, rule.Kept, rule.Unlinked, rule.Tombstones})
	}
	segments, err := w.book.Inventory.SegmentsOfRun(ctx, id)
	if err == nil {
		r.Written, err = w.describe(ctx, segments)
	}
	return err
}

func (w *writer) addRestore(ctx context.Context, r *Receipt, detail ledger.EventDetail) error {
	entry, err := w.book.RestoreBook.Restore(ctx, detail.Token)
	if err != nil {
		return err
	}
	var request struct {
		search.Query
		Into string `json:"into"`
	}
	if err := json.Unmarshal(entry.Request, &request); err != nil {
		return err
	}
	report := entry.Outcome.RestoreReport
	report.Reason, report.Notes = "", nil
	r.Restore = &Restore{entry.ID, report, slices.Sorted(maps.Keys(request.Match)), request.From, request.To, request.Into}
	r.Read, err = w.describeNamed(ctx, detail.Read)
	return err
}

func (w *writer) describeNamed(ctx context.Context, names []string) ([]ledger.SegmentRecord, error) {
	segments, err := w.book.Inventory.SegmentsNamed(ctx, names)
	if err != nil {
		return nil, err
	}
	return w.describe(ctx, segments)
}

// describe reads the files' hashes from the manifests. One that is lost, damaged or cold must not hold up
// every later receipt, so the ledger's checksum then stands alone.
func (w *writer) describe(ctx context.Context, segments []ledger.Segment) ([]ledger.SegmentRecord, error) {
	records := make([]ledger.SegmentRecord, len(segments))
	_, err := search.InParallel(ctx, len(segments), func(ctx context.Context, i int) error {
		records[i] = segments[i].Record()
		m, err := w.files.ManifestOf(ctx, segments[i])
		switch {
		case errors.Is(err, storage.ErrCold):
			return nil
		case err == nil:
			records[i] = RecordOf(m)
		}
		return format.OrMissing(segments[i].Files[0], err)
	})
	return records, err
}

// RecordOf is a segment with its files. It leaves out the manifest's bounds, which are rows' keys.
func RecordOf(m *format.Manifest) ledger.SegmentRecord {
	record := ledger.SegmentRecord{Segment: m.Segment, Rule: m.Rule, Checksum: m.Checksum()}
	for _, file := range m.Files() {
		record.Files = append(record.Files, ledger.FileRecord(file))
	}
	return record
}
