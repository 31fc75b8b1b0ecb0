package erase

import (
	"maps"
	"slices"
	"sync"
)

// segmentTallies has the latest tally of each segment.
type segmentTallies struct {
	mu       sync.Mutex
	byOrigin map[string]tally
}

func (s *segmentTallies) set(origin string, t tally) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byOrigin == nil {
		s.byOrigin = map[string]tally{}
	}
	t.matched, t.rewritten = t.matched.With(s.byOrigin[origin].matched), t.rewritten || s.byOrigin[origin].rewritten
	s.byOrigin[origin] = t
}

func (s *segmentTallies) get(origin string) (tally, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	t, has := s.byOrigin[origin]
	return t, has
}

// sum says each thing once, and of how many segments.
func (s *segmentTallies) sum() (all tally) {
	waits, notes := map[string]int{}, map[string]bool{}
	for _, origin := range slices.Sorted(maps.Keys(s.byOrigin)) {
		t := s.byOrigin[origin]
		all.Add(t.Tables)
		all.Segments, all.matched = all.Segments+t.Segments, all.matched.With(t.matched)
		all.undecided = all.undecided.With(t.undecided)
		for _, wait := range t.Waits {
			waits[wait]++
		}
		for _, note := range t.Notes {
			notes[note] = true
		}
	}
	for _, wait := range slices.Sorted(maps.Keys(waits)) {
		all.wait("%s (segments: %d)", wait, waits[wait])
	}
	all.Notes = slices.Sorted(maps.Keys(notes))
	return all
}
