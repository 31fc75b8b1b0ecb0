package partition

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ebb/ebb/internal/human"
)

// These keep a step well within lockedLimit.
const (
	movedAtOnce = 2000
	madeAtOnce  = 8
)

// mostMissed is how many periods that have passed get a partition each. More share one.
const mostMissed = 31

// step is one transaction's change to a table's partitions.
type step struct {
	makes []Range
	// from, if set, has had their ranges until now. If keeps is set, that becomes its own.
	from  *source
	keeps *Range
	// moves counts the rows that leave it.
	moves int64
	// refills means that the partitions are for old rows which come back.
	refills bool
}

// replacesDefault reports whether the default partition gets a range, and a new one takes its place.
func (st step) replacesDefault() bool { return st.keeps != nil && st.from.Bound == "DEFAULT" }

// closes reports whether the source stops being the open or the default partition.
func (st step) closes() bool { return st.keeps != nil && st.keeps.To != MaxValue }

// wanted lists the ranges from the last bounded partition up to the last one ahead, and then the open one.
// It returns none if the open partition begins far enough ahead.
func (s *survey) wanted() (ranges []Range) {
	current := s.Key.Around(s.Every, s.present)
	edge, horizon := current.From, current.To
	for range s.Count {
		horizon = s.Key.Above(s.Every, horizon)
	}
	if n := len(s.parts); s.open() != nil {
		edge = s.open().From
	} else if n > 0 {
		edge = s.parts[n-1].To
	}
	if missed := s.cut(edge, current.From, mostMissed+1); len(missed) > mostMissed || edge == MinValue && current.From != MinValue {
		ranges, edge = []Range{{edge, current.From}}, current.From
	}
	ranges = append(ranges, s.cut(edge, horizon, mostMissed+s.Count+2)...)
	if len(ranges) > 0 {
		edge = ranges[len(ranges)-1].To
	} else if s.open() != nil {
		return nil
	}
	return append(ranges, Range{edge, MaxValue})
}

// cut lists ranges from one value on, until they have passed another or there are enough.
func (s *survey) cut(from, past Value, most int) (ranges []Range) {
	for from < past && len(ranges) < most {
		period := s.Key.Around(s.Every, from)
		// Another tool's boundaries may lie at local midnight. The few hours up to ours join the next period.
		if period.From != MinValue && period.To != MaxValue && period.To-from < (period.To-period.From)/2 {
			period = s.Key.Around(s.Every, period.To)
		}
		if period.To == MaxValue {
			break
		}
		ranges, from = append(ranges, Range{from, period.To}), period.To
	}
	return ranges
}

// steps lists what is to do, and says why some of it cannot be done. It leaves rows where they are if it can:
// a partition that has taken rows for some periods becomes those periods' partition.
func (s *survey) steps() (steps []step, stuck error) {
	wanted := s.wanted()
	if s.top != nil {
		steps, stuck = s.narrow(wanted)
		wanted = nil
	}
	if s.rest != nil {
		more, err := s.drain(wanted)
		return append(steps, more...), cmp.Or(stuck, err)
	}
	return append(steps, pack(nil, wanted)...), stuck
}

// pack shares some ranges out among steps.
func pack(from *source, ranges []Range) (steps []step) {
	for _, r := range ranges {
		var rows int64
		if from != nil {
			rows = from.rowsIn(r)
		}
		if n := len(steps); n == 0 || len(steps[n-1].makes) == madeAtOnce || steps[n-1].moves+rows > movedAtOnce {
			steps = append(steps, step{from: from})
		}
		last := &steps[len(steps)-1]
		last.makes, last.moves = append(last.makes, r), last.moves+rows
	}
	return steps
}

// whyNotMoved says why so many rows cannot leave the partition in one step, or returns "".
func (s *source) whyNotMoved(rows int64) string {
	switch {
	case rows == 0:
		return ""
	case s.named != "":
		return s.named + " names it"
	case s.stays != "":
		return s.stays
	case rows > movedAtOnce:
		return fmt.Sprintf("ebb moves at most %s at once", human.Count(movedAtOnce))
	}
	return ""
}

// narrow takes the wanted ranges, of which the last is open, from the open partition.
func (s *survey) narrow(wanted []Range) ([]step, error) {
	if len(wanted) == 0 {
		return nil, nil
	}
	ranges := wanted[:len(wanted)-1]
	lastUsed := -1
	for i, r := range ranges {
		if s.top.rowsIn(r) > 0 {
			lastUsed = i
		}
	}
	if lastUsed >= 0 {
		keeps := Range{ranges[0].From, ranges[min(lastUsed+s.margin, len(ranges)-1)].To}
		strays := s.top.rows() - s.top.rowsIn(keeps)
		why := s.top.whyNotMoved(strays)
		if why == "" {
			// The next survey finds an open partition with only the strays, and narrows that.
			return []step{{from: s.top, keeps: &keeps, makes: []Range{{keeps.To, MaxValue}}, moves: strays}}, nil
		}
		if slices.ContainsFunc(ranges, func(r Range) bool { return s.top.whyNotMoved(s.top.rowsIn(r)) != "" }) {
			return nil, unfit("%s takes all new rows and cannot be closed, since it has %s from %s on, and %s: end that cause, or correct the key of those rows",
				s.top, human.Counted(strays, "row"), s.Key.Text(wanted[len(ranges)].From), why)
		}
	}
	steps := pack(s.top, ranges)
	for i, st := range steps {
		steps[i].keeps = &Range{st.makes[len(st.makes)-1].To, MaxValue}
	}
	return steps, nil
}

// drain takes the wanted ranges from the default partition, and a range for each other period in which it has rows.
func (s *survey) drain(wanted []Range) (steps []step, stuck error) {
	ranges := slices.Clone(wanted)
	for _, g := range s.rest.groups {
		r, lacks := s.RangeFor(s.Every, g.least)
		if lacks && r.From < r.To && !slices.ContainsFunc(ranges, func(other Range) bool { return other.Has(g.least) }) {
			if len(wanted) > 0 && r.From < wanted[0].From {
				r.To = min(r.To, wanted[0].From)
			}
			ranges = append(ranges, r)
		}
	}
	slices.SortFunc(ranges, func(a, b Range) int { return cmp.Compare(a.From, b.From) })
	var full []Range
	for _, r := range ranges {
		if s.rest.whyNotMoved(s.rest.rowsIn(r)) != "" {
			full = append(full, r)
		}
	}
	if len(full) == 0 {
		return pack(s.rest, ranges), nil
	}
	keeps := Range{full[0].From, full[len(full)-1].To}
	var below, above []Range
	for _, r := range ranges {
		if r.To <= keeps.From {
			below = append(below, r)
		} else if r.From >= keeps.To {
			above = append(above, r)
		}
	}
	why := s.rest.whyNotMoved(s.rest.nulls)
	if gap, _ := s.gapAround(keeps.From); s.rest.named != "" {
		why = s.rest.named + " names it"
	} else if gap.To < keeps.To || keeps.To == MaxValue {
		why = "they do not fit one partition, and " + s.rest.whyNotMoved(s.rest.rowsIn(full[0]))
	}
	if why != "" {
		free := slices.DeleteFunc(ranges, func(r Range) bool { return slices.Contains(full, r) })
		return pack(s.rest, free), unfit("%s keeps %s that belong in partitions, since %s: move them by hand",
			s.rest, human.Counted(s.rest.rowsIn(keeps), "row"), why)
	}
	return append(pack(s.rest, slices.Concat(below, above)), step{from: s.rest, keeps: &keeps, moves: s.rest.nulls}), nil
}
