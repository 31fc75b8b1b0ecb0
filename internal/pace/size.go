// Package pace decides how much one batch takes on, and when the next may start.
package pace

import (
	"context"
	"time"
)

const (
	// Target is how long a batch should take: short enough that nobody who waits for it notices.
	Target = 250 * time.Millisecond
	// firstUnits is small, so that a slow trigger shows before it can cause a timeout.
	firstUnits = 500
	maxGrowth  = 4
	// headroom leaves space for the next units to be larger than the last.
	headroom = 0.9
)

// Size is the number of units to take on next. The zero value is ready to use.
type Size struct {
	units       int
	rowsPerUnit float64
	// strained means that the last batch gave no reason to hope that a much larger one would do.
	strained bool
}

// Units returns how many units should fit into maxRows rows and the target time. It is at least 1.
func (s *Size) Units(maxRows int) int {
	if s.units == 0 {
		s.units = firstUnits
	}
	fit := maxRows
	if s.rowsPerUnit > 1 {
		fit = int(headroom * float64(maxRows) / s.rowsPerUnit)
	}
	s.units = max(1, min(s.units, fit))
	return s.units
}

// Observe learns from a batch that succeeded.
func (s *Size) Observe(units, rows int64, took time.Duration) {
	if units > 0 {
		s.rowsPerUnit = float64(rows) / float64(units)
	}
	factor := min(maxGrowth, float64(Target)/float64(max(took, 1)))
	next := int(factor * float64(s.units))
	if factor > 1.25 {
		next = max(next, s.units+1)
	}
	s.units, s.strained = max(1, next), factor < 2
}

// TimedOut shrinks the size after a batch of this many units ran out of time.
func (s *Size) TimedOut(units int) { s.units, s.strained = max(1, units/8), true }

// Overflowed shrinks the size after this many units turned out to be too many rows.
func (s *Size) Overflowed(units int, rows int64) {
	s.units, s.strained = max(1, units-1), true
	s.rowsPerUnit = float64(rows) / float64(units)
}

// Grow tries a larger size ahead of time, and reports whether there was room for one.
func (s *Size) Grow(maxRows int) bool {
	before := s.units
	if !s.strained {
		s.units *= 2
	}
	return s.Units(maxRows) > before
}

// Sleep pauses, unless the context ends first.
func Sleep(ctx context.Context, pause time.Duration) error {
	if pause <= 0 {
		return ctx.Err()
	}
	timer := time.NewTimer(pause)
	defer timer.Stop()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-timer.C:
		return nil
	}
}
