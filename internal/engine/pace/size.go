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
	// growthWorthWhile is the least factor that adds a unit to a size too small to grow by rounding.
	growthWorthWhile = 1.25

	// probeDivisor makes a probe differ from the batch before it by far more than noise does.
	probeDivisor = 8
	// probeInterval is how many batches trust one measurement of the fixed cost.
	probeInterval = 20
	// maxWork bounds the time that a batch spends on its rows, however large its fixed cost is.
	maxWork = time.Second
)

// Size is the number of units to take on next. The zero value is ready to use.
//
// Part of a batch's time is fixed: round trips, or a statement trigger. No smaller batch saves any
// of it. So when time limits the size, one batch of a very different size, the probe, measures that
// part, and later batches may spend as long on their rows as on it.
type Size struct {
	units       int
	rowsPerUnit float64
	// strained means that the last batch gave no reason to hope that a much larger one would do.
	strained bool

	fixed time.Duration
	// beforeProbe is the last batch that a probe was compared with.
	beforeProbe timing
	probing     bool
	// untilProbe counts down the batches for which fixed is trusted.
	untilProbe int
}

type timing struct {
	units int
	took  time.Duration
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
	last := timing{s.units, max(took, 1)}
	s.untilProbe = max(0, s.untilProbe-1)
	switch {
	case s.probing:
		s.fixed, s.probing = fixedCost(s.beforeProbe, last), false
		last = s.beforeProbe
	case s.needsProbe(last):
		s.startProbe(last)
		return
	case units > 0:
		// A batch that removed nothing may have skipped the costly statement.
		s.fixed = min(s.fixed, took)
	}
	factor := min(maxGrowth, float64(s.goal())/float64(last.took))
	next := int(factor * float64(last.units))
	if factor > growthWorthWhile {
		next = max(next, last.units+1)
	}
	s.units, s.strained = max(1, next), factor < 2
}

// goal is how long the next batch should take.
func (s *Size) goal() time.Duration { return max(Target, s.fixed+min(s.fixed, maxWork)) }

// needsProbe reports whether time holds the size down, on a measurement that is old or that was made at twice the size.
func (s *Size) needsProbe(last timing) bool {
	limited := growthWorthWhile*float64(last.took) > float64(s.goal())
	return limited && (s.untilProbe == 0 || last.took > s.goal() && 2*last.units <= s.beforeProbe.units)
}

func (s *Size) startProbe(last timing) {
	s.beforeProbe, s.probing, s.untilProbe, s.strained = last, true, probeInterval, true
	s.units = max(1, last.units/probeDivisor)
	if last.units == 1 {
		s.units = 2
	}
}

// fixedCost is what a batch of no units would take, going by the line through two timings.
func fixedCost(a, b timing) time.Duration {
	if a.units == b.units {
		return 0
	}
	perUnit := float64(a.took-b.took) / float64(a.units-b.units)
	return max(0, min(a.took, b.took, b.took-time.Duration(perUnit*float64(b.units))))
}

// TimedOut shrinks the size after a batch of this many units ran out of time.
func (s *Size) TimedOut(units int) { s.units, s.strained, s.probing = max(1, units/8), true, false }

// Overflowed shrinks the size after this many units turned out to be too many rows.
func (s *Size) Overflowed(units int, rows int64) {
	s.units, s.strained, s.probing = max(1, units-1), true, false
	s.rowsPerUnit = float64(rows) / float64(units)
}

// Grow tries a larger size ahead of time, and reports whether there was room for one.
func (s *Size) Grow(maxRows int) bool {
	before := s.units
	switch {
	case s.probing:
		s.units, s.probing = max(s.units, s.beforeProbe.units), false
	case !s.strained:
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
