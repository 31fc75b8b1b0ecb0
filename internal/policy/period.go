package policy

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ebb/ebb/internal/suggest"
)

// maxPeriodYears keeps every cutoff within 64 bits of nanoseconds.
const maxPeriodYears = 200

const day = 24 * time.Hour

// periodUnits lists each unit's spellings, with the short one first.
var periodUnits = []struct {
	spellings []string
	one       Period
}{
	{[]string{"s", "sec", "secs", "second", "seconds"}, Period{Rest: time.Second}},
	{[]string{"min", "mins", "minute", "minutes"}, Period{Rest: time.Minute}},
	{[]string{"h", "hr", "hrs", "hour", "hours"}, Period{Rest: time.Hour}},
	{[]string{"d", "day", "days"}, Period{Days: 1}},
	{[]string{"w", "week", "weeks"}, Period{Days: 7}},
	{[]string{"mo", "mon", "mons", "month", "months"}, Period{Months: 1}},
	{[]string{"y", "yr", "yrs", "year", "years"}, Period{Months: 12}},
}

// ParsePeriod reads a whole number and a unit, such as `30d` or `6 Months`, or a bare `0`.
func ParsePeriod(text string) (Period, error) {
	return parsePeriod(text, Position{})
}

func parsePeriod(text string, at Position) (Period, error) {
	spelt := strings.ToLower(strings.TrimSpace(text))
	digits := spelt[:span(spelt, isDigit)]
	unit := strings.TrimSpace(spelt[len(digits):])
	switch {
	case spelt == "0":
		return Period{}, nil
	case strings.HasPrefix(spelt, "-"):
		return Period{}, at.Errorf("period %q is negative: write how long, as in 30d", text)
	case digits == "", strings.ContainsAny(unit, "0123456789"):
		return Period{}, at.Errorf("%q is not a period: write one whole number and a unit, as in 36h, 30d or 6mo", text)
	case unit == "":
		return Period{}, at.Errorf("period %q has no unit: add s, min, h, d, w, mo or y", text)
	case unit == "m":
		return Period{}, at.Errorf("period %q could be minutes or months: write %smin or %[2]smo", text, digits)
	}
	var known []string
	for _, candidate := range periodUnits {
		if !slices.Contains(candidate.spellings, unit) {
			known = append(known, candidate.spellings...)
			continue
		}
		count, err := strconv.ParseInt(digits, 10, 64)
		if err != nil || count > candidate.one.mostRepeats() {
			return Period{}, at.Errorf("period %q is too long: the most is %d years", text, maxPeriodYears)
		}
		return candidate.one.times(count), nil
	}
	// Among very short words all are near: "ms" is no slip for "s".
	hint := suggest.Hint(unit, known)
	if hint == "" || len(unit) < 3 {
		hint = ": use s, min, h, d, w, mo or y"
	}
	return Period{}, at.Errorf("period %q has an unknown unit%s", text, hint)
}

// mostRepeats is how often a unit fits into the longest period.
func (p Period) mostRepeats() int64 {
	if p.Months > 0 {
		return int64(maxPeriodYears * 12 / p.Months)
	}
	const year = 365*day + day/4
	return int64(maxPeriodYears * year / (time.Duration(p.Days)*day + p.Rest))
}

func (p Period) times(count int64) Period {
	return Period{Months: p.Months * int(count), Days: p.Days * int(count), Rest: p.Rest * time.Duration(count)}
}

// IsZero reports whether the period has no length.
func (p Period) IsZero() bool { return p == Period{} }

// Before returns the instant that lies the period before t, counted in UTC. Like PostgreSQL, it
// takes months off first, and stops at the last day of a month that is too short.
func (p Period) Before(t time.Time) time.Time {
	t = t.UTC()
	year, month, date := t.Date()
	month -= time.Month(p.Months)
	lastDate := time.Date(year, month+1, 0, 0, 0, 0, 0, time.UTC).Day()
	date = min(date, lastDate) - p.Days
	return time.Date(year, month, date, t.Hour(), t.Minute(), t.Second(), t.Nanosecond(), time.UTC).Add(-p.Rest)
}

// String spells the period as a policy would.
func (p Period) String() string {
	var parts []string
	switch {
	case p.IsZero():
		return "0"
	case p.Months%12 != 0:
		parts = append(parts, fmt.Sprintf("%dmo", p.Months))
	case p.Months != 0:
		parts = append(parts, fmt.Sprintf("%dy", p.Months/12))
	}
	if p.Days != 0 {
		parts = append(parts, fmt.Sprintf("%dd", p.Days))
	}
	switch {
	case p.Rest == 0:
	case p.Rest%time.Hour == 0:
		parts = append(parts, fmt.Sprintf("%dh", p.Rest/time.Hour))
	case p.Rest%time.Minute == 0:
		parts = append(parts, fmt.Sprintf("%dmin", p.Rest/time.Minute))
	default:
		parts = append(parts, strconv.FormatFloat(p.Rest.Seconds(), 'f', -1, 64)+"s")
	}
	return strings.Join(parts, " ")
}
