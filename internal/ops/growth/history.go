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
	daily.mendOvercounts()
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

// mendOvercounts puts right a day whose statistics still had the rows that a run had just removed, or had some twice.
// The rows that have ever arrived cannot be fewer on the next day. The last day has no next, so a leap there waits for one.
func (h history) mendOvercounts() {
	if len(h) < MinDays {
		return
	}
	arrived := func(i int) float64 { return h[i].rows + h[i].removed }
	steps := make([]float64, len(h)-1)
	for i := range steps {
		steps[i] = arrived(i+1) - arrived(i)
	}
	usual := max(0, slices.Sorted(slices.Values(steps))[len(steps)/2])
	lower := func(i int, to float64) {
		rows := max(0, to-h[i].removed)
		h[i].rows, h[i].keptShare = rows, min(1, h[i].keptShare*h[i].rows/max(1, rows))
	}
	for i, step := range steps {
		switch {
		case step >= -drift*h[i].rows:
		case i == 0:
			lower(i, arrived(1)-usual)
		case arrived(i-1) <= arrived(i+1)+drift*h[i+1].rows:
			lower(i, (arrived(i-1)+arrived(i+1))/2)
		}
	}
	if last := len(h) - 1; steps[last-1] > slices.Max(steps[:last-1])+drift*h[last].rows {
		lower(last, arrived(last-1)+usual)
	}
}

// weeksAgo is the point, other than the last, that lies nearest to so many weeks before the last.
func (h history) weeksAgo(weeks int) point {
	wanted := h[len(h)-1].at.Add(-time.Duration(weeks) * week)
	return slices.MinFunc(h[:len(h)-1], func(a, b point) int { return cmp.Compare(a.at.Sub(wanted).Abs(), b.at.Sub(wanted).Abs()) })
}

func (h history) last() point { return h[len(h)-1] }

// rowBytes is what a row takes where the table has no room to spare. It passes over the least tenth, which may be miscounts.
func (h history) rowBytes() float64 {
	each := make([]float64, len(h))
	for i, p := range h {
		each[i] = p.bytes / max(1, p.rows)
	}
	slices.Sort(each)
	if weighed := h.last().rowBytes; weighed > 0 {
		return min(each[len(each)/10], weighed*(1+drift))
	}
	return each[len(each)/10]
}

// rowsPerDay is the slope of a line through the counts since a point, each of which is only an estimate.
func (h history) rowsPerDay(since point) float64 {
	var n, x, y, xx, xy float64
	for _, p := range h[slices.Index(h, since):] {
		at := days(p.at.Sub(since.at))
		n, x, y, xx, xy = n+1, x+at, y+p.rows, xx+at*at, xy+at*p.rows
	}
	return (n*xy - x*y) / (n*xx - x*x)
}

// hasStopped reports whether the growth since a point is nothing beside what the rule has removed.
func (h history) hasStopped(since point) bool {
	grown := growthBetween(since, h.last())
	return grown <= 0 || grown <= drift*removalBetween(since, h.last())*h.rowBytes() && h.last().bytes <= since.bytes*(1+drift)
}

// intake is the bytes that have arrived each day since a point. Exact figures bound the estimate:
// the intake has filled what the files grew by, and at most also the room of the removed rows.
func (h history) intake(since point) float64 {
	grown, removed := max(0, growthBetween(since, h.last())), removalBetween(since, h.last())*h.rowBytes()
	return min(max(h.rowsPerDay(since)*h.rowBytes()+removed, grown), grown+removed)
}

// keepsMore reports whether old rows that stay have been piling up since a point.
func (h history) keepsMore(since point) bool {
	last := h.last()
	return last.keptShare*last.rows-since.keptShare*since.rows > drift*max(last.removed-since.removed, last.rows-since.rows)
}

// surges reports whether the least that the last weeks' intake can be is well above the most for as many weeks before them.
func (h history) surges(weeks int) bool {
	first, middle, last := h.weeksAgo(2*weeks), h.weeksAgo(weeks), h.last()
	if !middle.at.After(first.at) {
		return false
	}
	rowBytes, before := h.rowBytes(), h[:slices.Index(h, middle)+1]
	most := max(growthBetween(first, middle), before.rowsPerDay(first)*rowBytes) + removalBetween(first, middle)*rowBytes
	return max(growthBetween(middle, last), removalBetween(middle, last)*rowBytes) > most*(1+surge)
}
