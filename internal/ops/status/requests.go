package status

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/human"
)

// requestGrace is how long a request may wait for a worker before that is worth a note.
const requestGrace = 2 * time.Minute

// readRequests notes the erasures and the requests that cannot go on, and a change of the key that was cut short. The book may be nil.
func (s *Status) readRequests(ctx context.Context, book *ledger.Ledger) error {
	if book == nil {
		return nil
	}
	requests, err := book.ErasureBook.RequestStates(ctx, true)
	if err != nil {
		return err
	}
	failed, err := book.ErasureBook.FailedErasures(ctx)
	if err != nil {
		return err
	}
	for _, erasure := range failed {
		s.StuckErasures = append(s.StuckErasures, fmt.Sprintf("erasure %d failed: %s", erasure.ID, erasure.Reason))
	}
	blocked, late := map[string]int64{}, map[string]int64{}
	for _, r := range requests {
		switch {
		case r.State == ledger.RequestBlocked:
			blocked["cannot go on: "+r.Detail]++
		case r.State == ledger.RequestReceived && s.AsOf.Sub(r.RequestedAt) > requestGrace:
			late["not taken up, so the ID is still readable: start ebb worker, or ebb run"]++
		case r.State == ledger.RequestScheduled && s.AsOf.Sub(r.DueAt()) > requestGrace:
			late["due and not begun: start ebb worker, or ebb run"]++
		}
	}
	s.StuckErasures = append(s.StuckErasures, requestNotes(blocked)...)
	s.Behind, s.Notes = s.Behind || len(s.StuckErasures) > 0, slices.Concat(s.Notes, s.StuckErasures, requestNotes(late))
	keys, err := book.ErasureBook.UnfinishedKeyChanges(ctx)
	for _, key := range keys {
		s.Behind = true
		s.Notes = append(s.Notes, "some records may still be encrypted under the replaced key "+key+": run ebb key rotate again, with that key and the new one")
	}
	return err
}

func requestNotes(counts map[string]int64) (notes []string) {
	for _, what := range slices.Sorted(maps.Keys(counts)) {
		notes = append(notes, fmt.Sprintf("%s to erase people %s", human.Counted(counts[what], "request"), what))
	}
	return notes
}

// Erasures stands in the place of a rule's name for all erasures and requests. No rule's name has brackets.
const Erasures = "(erasures)"

// Standings lists all that can be behind: the rules, and then the erasures as one more.
func (s *Status) Standings() []Rule {
	return append(slices.Clone(s.Rules), Rule{Rule: Erasures, Behind: len(s.StuckErasures) > 0, Why: strings.Join(s.StuckErasures, "; ")})
}
