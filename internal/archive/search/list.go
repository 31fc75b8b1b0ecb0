package search

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/ebb/ebb/internal/archive/format"
)

// Listing is what the manifests say of an archive's segments.
type Listing struct {
	Archive  string    `json:"archive"`
	Segments []Summary `json:"segments"`
	Totals
	Faults []*format.Fault `json:"faults,omitempty"`
}

// Totals counts units, the rows of all their tables, and the bytes of their files.
type Totals struct {
	Units int64 `json:"units"`
	Rows  int64 `json:"rows"`
	Bytes int64 `json:"bytes"`
}

// Add adds other to t.
func (t *Totals) Add(other Totals) {
	t.Units, t.Rows, t.Bytes = t.Units+other.Units, t.Rows+other.Rows, t.Bytes+other.Bytes
}

// Summary is one segment. It counts only rows that have left the database.
type Summary struct {
	Rule    string `json:"rule"`
	Segment string `json:"segment"`
	// State is "sealed", or "open" while the files may hold rows that stayed.
	State  string    `json:"state"`
	Oldest time.Time `json:"oldest"`
	Newest time.Time `json:"newest"`
	// Undo marks a delete rule's copy.
	Undo bool `json:"undo,omitempty"`
	Totals
}

// List lists the segments of the query's rule, or of all, whose ages reach into its period.
func (r *Reader) List(ctx context.Context, q Query) (listing Listing, err error) {
	var found *Inventory
	template := r.policy.Written(q.Rule)
	if q.Rule == "" || template != nil && template.Schemas != nil {
		found, err = r.Survey(ctx)
	} else {
		found, err = r.surveyRule(ctx, q.Rule)
	}
	if err != nil {
		return listing, err
	}
	listing = Listing{Archive: r.Store.URL(), Segments: []Summary{}, Faults: found.Faults}
	for _, s := range found.Segments {
		madeBy, _ := r.policy.TemplateOf(s.Rule)
		if q.Rule != "" && s.Rule != q.Rule && (template == nil || madeBy != template) || !q.overlaps(s.Manifest) {
			continue
		}
		summary := Summary{Rule: s.Rule, Segment: s.Segment, State: "open", Oldest: s.Oldest, Newest: s.Newest}
		if s.Sealed {
			summary.State = "sealed"
		}
		summary.Undo = s.Undo
		for slot := range s.Tables {
			summary.Rows += s.Offered(slot).Count()
		}
		summary.Units = s.Offered(0).Count()
		if s.Search != nil {
			summary.Units = min(summary.Units, s.Search.Rows) // a root's table may hold children too
		}
		for _, file := range s.Files() {
			summary.Bytes += file.Bytes
		}
		listing.Segments = append(listing.Segments, summary)
		listing.Add(summary.Totals)
	}
	slices.SortStableFunc(listing.Segments, func(a, b Summary) int { return cmp.Or(cmp.Compare(a.Rule, b.Rule), a.Oldest.Compare(b.Oldest)) })
	return listing, nil
}
