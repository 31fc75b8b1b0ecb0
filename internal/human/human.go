// Package human writes numbers, sizes and times for people to read.
package human

import (
	"fmt"
	"strconv"
	"time"
)

// Count writes a number with commas between its thousands.
func Count(n int64) string {
	digits := strconv.FormatInt(n, 10)
	for i := len(digits) - 3; i > 0 && digits[i-1] != '-'; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// Counted writes a number of things whose plural ends in s.
func Counted(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Count(n) + " " + noun
}

// Size writes a number of bytes as PostgreSQL would.
func Size(bytes int64) string {
	size, units := float64(bytes), []string{"kB", "MB", "GB", "TB"}
	text := fmt.Sprintf("%d bytes", bytes)
	for ; size >= 1024 && len(units) > 0; units = units[1:] {
		size /= 1024
		text = fmt.Sprintf("%.1f %s", size, units[0])
	}
	return text
}

// Moment writes a time in UTC, to the second.
func Moment(t time.Time) string { return t.UTC().Format(time.RFC3339) }

// Seconds writes a length of time no more exactly than a person cares about.
func Seconds(seconds float64) string {
	d := time.Duration(seconds * float64(time.Second))
	if d < time.Minute {
		return fmt.Sprintf("%.1fs", seconds)
	}
	return d.Round(time.Second).String()
}

// Span writes a length of time in its two largest units.
func Span(d time.Duration) string {
	seconds := max(0, int64(d.Seconds()))
	switch {
	case seconds >= 86400:
		return fmt.Sprintf("%dd %dh", seconds/86400, seconds%86400/3600)
	case seconds >= 3600:
		return fmt.Sprintf("%dh %dmin", seconds/3600, seconds%3600/60)
	case seconds >= 60:
		return fmt.Sprintf("%dmin %ds", seconds/60, seconds%60)
	}
	return fmt.Sprintf("%ds", seconds)
}

// CountedWith is a count followed by the words that agree with it.
func CountedWith(n int64, one, others string) string {
	if n == 1 {
		return "1 " + one
	}
	return Count(n) + " " + others
}
