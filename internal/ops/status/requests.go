package status

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/human"
	"github.com/ebb/ebb/job"
)

// requestGrace is how long a request may wait for a worker before that is worth a note.
const requestGrace = 2 * time.Minute

// readRequests notes the requests to erase people that cannot go on, and a change of the key that was cut short. The book may be nil.
func (s *Status) readRequests(ctx context.Context, book *ledger.Ledger) error {
	if book == nil {
		return nil
	}
	requests, err := book.ErasureBook.RequestStates(ctx, true)
	if err != nil {
		return err
	}
	counts := map[string]int64{}
	for _, r := range requests {
		switch {
		case r.State == ledger.RequestBlocked || r.State == string(job.StatusFailed):
			counts["cannot go on: "+r.Detail]++
			s.Behind = true
		case r.State == ledger.RequestReceived && s.AsOf.Sub(r.RequestedAt) > requestGrace:
			counts["not taken up, so the ID is still readable: start ebb worker, or ebb run"]++
		case r.State == ledger.RequestScheduled && s.AsOf.Sub(r.DueAt()) > requestGrace:
			counts["due and not begun: start ebb worker, or ebb run"]++
		}
	}
	for _, what := range slices.Sorted(maps.Keys(counts)) {
		s.Notes = append(s.Notes, fmt.Sprintf("%s to erase people %s", human.Counted(counts[what], "request"), what))
	}
	keys, err := book.ErasureBook.UnfinishedKeyChanges(ctx)
	for _, key := range keys {
		s.Behind = true
		s.Notes = append(s.Notes, "some records may still be encrypted under the replaced key "+key+": run ebb key rotate again, with that key and the new one")
	}
	return err
}
