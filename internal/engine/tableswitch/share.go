package tableswitch

import (
	"cmp"
	"slices"
	"sync"

	"github.com/ebb/ebb/internal/engine/point"
)

// span is a part of a table's heap that has yet to be copied.
type span struct {
	from, to point.Point
	taken    bool
}

// share deals a table's heap out to the copy's connections. Survivors tend to lie together, so
// equal parts would leave all the work to one. Instead each takes the first free span, and gives
// back whatever does not fit its batch as soon as it knows.
type share struct {
	changed *sync.Cond
	// open is in the order of the heap.
	open    []*span
	stopped bool
}

func newShare(from, to point.Point) *share {
	s := &share{changed: sync.NewCond(&sync.Mutex{})}
	if from < to {
		s.open = []*span{{from: from, to: to}}
	}
	return s
}

func (s *share) change(do func()) {
	s.changed.L.Lock()
	defer s.changed.L.Unlock()
	do()
	s.changed.Broadcast()
}

// take waits for a free span. It returns nil once all are done, or the work has stopped.
func (s *share) take() *span {
	s.changed.L.Lock()
	defer s.changed.L.Unlock()
	for len(s.open) > 0 && !s.stopped {
		if i := slices.IndexFunc(s.open, func(part *span) bool { return !part.taken }); i >= 0 {
			s.open[i].taken = true
			return s.open[i]
		}
		s.changed.Wait()
	}
	return nil
}

// cut ends a taken span at a place after its start, and frees the rest.
func (s *share) cut(part *span, at point.Point) {
	s.change(func() {
		if at < part.to {
			s.open = append(s.open, &span{from: at, to: part.to})
			slices.SortFunc(s.open, func(a, b *span) int { return cmp.Compare(a.from, b.from) })
			part.to = at
		}
	})
}

func (s *share) finish(part *span) {
	s.change(func() { s.open = slices.DeleteFunc(s.open, func(other *span) bool { return other == part }) })
}

func (s *share) stop() { s.change(func() { s.stopped = true }) }

// cursor is the place before which all is copied, once the batch that has this span commits.
// A crash repeats the few batches beyond it, which finds their rows in the twin.
func (s *share) cursor(committing *span) point.Point {
	s.changed.L.Lock()
	defer s.changed.L.Unlock()
	for _, part := range s.open {
		if part != committing {
			return part.from
		}
	}
	return committing.to
}
