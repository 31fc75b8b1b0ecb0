// Package erasures reports on the requests to erase people.
package erasures

import (
	"context"
	"time"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/job"
)

// Outcome is what one request did, or would do.
type Outcome struct {
	job.ErasureReport
	DryRun bool `json:"dry_run,omitempty"`
}

// Listing is all the requests that a database knows.
type Listing struct {
	Erasures []Listed `json:"erasures"`
	// Requests are those that have not begun, or cannot go on.
	Requests []ledger.RequestState `json:"requests,omitempty"`
}

// Listed is one request in a list.
type Listed struct {
	job.ErasureReport
	RequestedBy string     `json:"requested_by"`
	RequestedAt time.Time  `json:"requested_at"`
	FinishedAt  *time.Time `json:"finished_at,omitempty"`
	References  []string   `json:"references,omitempty"`
	// AgeSeconds runs from the request until it was finished, or until now.
	AgeSeconds float64 `json:"age_seconds"`
}

// List reads the requests from a ledger that may be nil.
func List(ctx context.Context, book *ledger.Ledger) (Listing, error) {
	listing := Listing{Erasures: []Listed{}}
	if book == nil {
		return listing, nil
	}
	requests, err := book.ErasureBook.RequestStates(ctx, false)
	if err != nil {
		return listing, err
	}
	references := map[int64][]string{}
	for _, r := range requests {
		if r.Erasure == 0 || r.State == ledger.RequestBlocked {
			listing.Requests = append(listing.Requests, r)
		}
		if r.Reference != "" {
			references[r.Erasure] = append(references[r.Erasure], r.Reference)
		}
	}
	entries, err := book.ErasureBook.Erasures(ctx)
	for _, e := range entries {
		listing.Erasures = append(listing.Erasures, Listed{
			ErasureReport: e.Report, RequestedBy: e.RequestedBy, RequestedAt: e.RequestedAt, FinishedAt: e.FinishedAt, AgeSeconds: e.Age.Seconds(),
			References: references[e.ID],
		})
	}
	return listing, err
}
