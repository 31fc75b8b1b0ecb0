package growth

import (
	"cmp"
	"slices"
	"time"
)

// history is points that can be set against each other, oldest first.
type history []point

// historyOf picks points at the same stage of the table's cycle: the last of each day or, if the table
// shrinks again and again as partitions go, those just before it does. If it shrank once, what came before is past.
func historyOf(all []point) history {
	var daily history
	for i, p := range all {
		if i+1 == len(all) || !all[i+1].at.Truncate(day).Equal(p.at.Truncate(day)) {
			daily = append(daily, p)
		}
	}
	// A day that has only begun has had its run, and not its intake.
	if n := len(daily); n > 1 && daily[n-1].at.Sub(daily[n-2].at) < day*7/8 {
		daily = daily[:n-1]
	}
	var peaks history
	sinceFall := daily
	for i, p := range daily[1:] {
		if p.bytes < daily[i].bytes*(1-drift) {
			peaks, sinceFall = append(peaks, daily[i]), daily[i+1:]
		}
	}
	last := daily[len(daily)-1]
	if n := len(peaks); n > 1 && last.at.Sub(peaks[n-1].at) < 2*peaks[n-1].at.Sub(peaks[n-2].at) {
		return peaks
	}
	return sinceFall
}

// weeksAgo is the point, other than the last, that lies nearest to so many weeks before the last.
func (h history) weeksAgo(weeks int) point {
	wanted := h[len(h)-1].at.Add(-time.Duration(weeks) * week)
	return slices.MinFunc(h[:len(h)-1], func(a, b point) int { return cmp.Compare(a.at.Sub(wanted).Abs(), b.at.Sub(wanted).Abs()) })
}

// rowBytes is what a row takes where the table has no room to spare.
func (h history) rowBytes() float64 {
	least := h[len(h)-1].bytes / max(1, h[len(h)-1].rows)
	for _, p := range h {
		least = min(least, p.bytes/max(1, p.rows))
	}
	return least
}

// hasStopped reports whether the last week's growth is nothing beside what the rule removed in it.
func (h history) hasStopped() bool {
	before, last := h.weeksAgo(1), h[len(h)-1]
	grown := growthBetween(before, last)
	return grown <= 0 || grown <= drift*removalBetween(before, last)*h.rowBytes() && last.bytes <= before.bytes*(1+drift)
}

// keepsMore reports whether old rows that stay account for much of the growth since a point.
func (h history) keepsMore(since point) bool {
	last := h[len(h)-1]
	return last.keptShare*last.bytes-since.keptShare*since.bytes > (last.bytes-since.bytes)/2
}

// surges reports whether the intake of the last weeks is well above that of as many weeks before them.
func (h history) surges(weeks int) bool {
	first, middle, last := h.weeksAgo(2*weeks), h.weeksAgo(weeks), h[len(h)-1]
	intake := func(a, b point) float64 { return growthBetween(a, b) + removalBetween(a, b)*h.rowBytes() }
	return middle.at.After(first.at) && intake(middle, last) > intake(first, middle)*(1+surge)
}
