package policy

import (
	"math/bits"
	"slices"
	"time"
)

// horizon is how far a search for a run looks: past the next 29 February.
const horizon = 5 * 366 * day

// Skips reports whether t lies on a day on which the schedule does not run.
func (s Schedule) Skips(t time.Time) bool {
	t = t.In(s.Zone)
	return slices.Contains(s.SkipWeekdays, t.Weekday()) || slices.Contains(s.SkipDates, t.Format(time.DateOnly))
}

// tick is the next time that the cron expression alone gives, or zero.
func (s Schedule) tick(after time.Time) time.Time {
	if s.Calendar != nil {
		return s.Calendar.Next(after)
	}
	seconds := int64(s.Every / time.Second)
	return time.Unix((after.Unix()/seconds+1)*seconds, 0)
}

// Next returns the first run after a time, or zero if there is none.
func (s Schedule) Next(after time.Time) time.Time {
	if after.Before(s.Start) {
		after = s.Start.Add(-time.Nanosecond)
	}
	for limit := after.Add(horizon + s.Every); after.Before(limit); {
		next := s.tick(after)
		if next.IsZero() || !s.Skips(next) {
			return next
		}
		year, month, date := next.In(s.Zone).Date()
		after = time.Date(year, month, date, 23, 59, 59, 0, s.Zone)
		if after.Before(next) {
			after = next // the day's last hour came twice
		}
	}
	return time.Time{}
}

// Previous returns the last run that is not after a time, or zero if there is none.
func (s Schedule) Previous(until time.Time) (last time.Time) {
	for back := time.Second; last.IsZero() && back < 2*horizon; back *= 2 {
		for next := s.Next(until.Add(-back)); !next.IsZero() && !next.After(until); next = s.Next(next) {
			last = next
		}
	}
	return last
}

// Gap is the longest time from one run to the next, with no regard to start and skip.
func (s Schedule) Gap() time.Duration {
	if s.Calendar == nil {
		return s.Every
	}
	// A fixed year in a zone without summer time gives the same answer on each call.
	calendar := *s.Calendar
	calendar.Location = time.UTC
	var gap time.Duration
	at := calendar.Next(time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC))
	for end := at.AddDate(1, 0, 0); at.Before(end); {
		next := calendar.Next(at)
		if next.IsZero() {
			break
		}
		gap = max(gap, next.Sub(at))
		// Once the gaps within an hour are known, only its last run can start a longer one.
		at = next
		if at.YearDay() > 2 {
			at = at.Truncate(time.Hour).Add(time.Duration(bits.Len64(calendar.Minute&(1<<60-1))-1) * time.Minute)
		}
	}
	return gap
}

// Timetable is the policy's schedules, and those of its stores whose rules none of them names.
func (p *Policy) Timetable() []Schedule {
	all := slices.Clone(p.Schedules)
	for _, store := range p.Stores {
		for _, own := range store.Schedules {
			if !slices.ContainsFunc(p.Schedules, func(s Schedule) bool { return slices.Contains(s.Rules, own.Rules[0]) }) {
				all = append(all, own)
			}
		}
	}
	return all
}

// Runs reports whether the schedule runs the rule.
func (s Schedule) Runs(rule *Rule) bool {
	return s.Rules == nil && !rule.NamedOnly || slices.Contains(s.Rules, rule.Name) || slices.Contains(s.Rules, rule.Template)
}
