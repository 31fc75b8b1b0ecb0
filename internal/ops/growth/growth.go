// Package growth tells from a rule's samples at what size its tables level off, or how fast they still grow.
//
// A table whose rows all go after one period ends up with one period's intake. The intake is what the table has
// grown by, plus what the rule has removed. Of any other table, only the trend is known.
package growth

import (
	"math"
	"slices"
	"time"

	"github.com/ebb/ebb/internal/engine/ledger"
)

const (
	day  = 24 * time.Hour
	week = 7 * day
	// MinDays is the least history for a forecast. With less, a weekend would pass for a trend.
	MinDays = 7
	// Span is the most history that a forecast uses. It has three drops of monthly partitions.
	Span = 100 * day

	// trendWeeks is how many weeks the rates are taken from.
	trendWeeks = 4
	// drift is the share by which rows or bytes may move without meaning anything, and surge the same for the intake.
	drift, surge = 0.05, 0.10
	// margin is how far a table may outgrow its level before something else must be at work.
	margin = 0.15
)

// Trend is where a size is going.
type Trend string

// The trends.
const (
	// Unknown means that there is too little history to tell.
	Unknown Trend = "unknown"
	// Level means that the size has stopped growing, and Levelling that it will.
	Level     Trend = "level"
	Levelling Trend = "levelling"
	// Growing means that no end is in sight.
	Growing Trend = "growing"
)

// Forecast is the future of a size on disk, indexes included.
type Forecast struct {
	// Table is "" in the forecast for all of a rule's tables together.
	Table string `json:"table,omitempty"`
	Trend Trend  `json:"trend"`
	// Bytes is the size at the last sample, and Days how much history counts.
	Bytes int64 `json:"bytes"`
	Days  int   `json:"days"`
	// BytesPerDay is set while the size grows.
	BytesPerDay int64 `json:"bytes_per_day,omitempty"`
	// LevelBytes is the size at which it levels off, or has. LevelAt is set if that is still to come.
	LevelBytes int64     `json:"level_bytes,omitempty"`
	LevelAt    time.Time `json:"level_at,omitzero"`
}

// point is a sample, narrowed to some of its tables.
type point struct {
	at                              time.Time
	bytes, rows, removed, partition float64
	rowBytes, deadShare             float64
	// keptShare is the share of the rule's units that are old and stay.
	keptShare float64
	period    time.Duration
}

// OfTables has a forecast for each table of the last sample. The samples are oldest first.
func OfTables(samples []ledger.Sample) (forecasts []Forecast) {
	if len(samples) == 0 {
		return nil
	}
	for _, table := range samples[len(samples)-1].Tables {
		forecast := forecastOf(pointsOf(samples, table.Table))
		forecast.Table = table.Table
		forecasts = append(forecasts, forecast)
	}
	return forecasts
}

// Sum is the forecast for several tables together. It is as uncertain as the least certain of them.
func Sum(forecasts []Forecast) Forecast {
	if len(forecasts) == 0 {
		return Forecast{Trend: Unknown}
	}
	order := []Trend{Level, Levelling, Growing, Unknown}
	sum := Forecast{Trend: Level, Days: forecasts[0].Days}
	for _, f := range forecasts {
		sum.Trend = order[max(slices.Index(order, sum.Trend), slices.Index(order, f.Trend))]
		sum.Bytes, sum.BytesPerDay, sum.LevelBytes = sum.Bytes+f.Bytes, sum.BytesPerDay+f.BytesPerDay, sum.LevelBytes+f.LevelBytes
		if sum.Days = min(sum.Days, f.Days); f.LevelAt.After(sum.LevelAt) {
			sum.LevelAt = f.LevelAt
		}
	}
	switch sum.Trend {
	case Unknown:
		return Forecast{Trend: Unknown, Bytes: sum.Bytes, Days: sum.Days}
	case Growing:
		sum.LevelBytes, sum.LevelAt = 0, time.Time{}
	}
	return sum
}

func pointsOf(samples []ledger.Sample, name string) (points []point) {
	for _, s := range samples {
		i := slices.IndexFunc(s.Tables, func(t ledger.TableSample) bool { return t.Table == name })
		if i < 0 {
			points = nil // its count of removed rows starts again
			continue
		}
		t := s.Tables[i]
		points = append(points, point{
			at: s.At, bytes: float64(t.Bytes), rows: float64(t.Rows), removed: float64(t.Removed), partition: float64(t.PartitionBytes), deadShare: t.DeadShare, rowBytes: t.RowBytes,
			keptShare: min(1, float64(s.Kept)/float64(max(1, s.Tables[0].Rows))), period: time.Duration(s.PeriodSeconds) * time.Second,
		})
	}
	return points
}

func forecastOf(all []point) Forecast {
	now := all[len(all)-1]
	history := historyOf(all)
	last := history[len(history)-1]
	f := Forecast{Trend: Unknown, Bytes: int64(now.bytes), Days: int(math.Round(days(last.at.Sub(history[0].at))))}
	if f.Days < MinDays {
		return f
	}
	weeks := min(trendWeeks, f.Days/7)
	first := history.weeksAgo(weeks)
	// A nightly run leaves a day's rows beyond the period, and dead rows wait for a vacuum.
	stay := days(now.period)*(1+now.deadShare) + 1
	outlasts := days(first.at.Sub(history[0].at)) > stay // it has had the time to level off
	endless := now.period == 0 || outlasts || history.keepsMore(first) || weeks > 1 && history.surges(weeks/2)
	stopped := history.hasStopped(first) || !endless && history.hasStopped(history.weeksAgo(1))
	perDay, used := growthBetween(first, last), last.bytes
	if stopped {
		// Rows may be filling the room that a backlog or a vacuum has left, and outgrow it.
		perDay, used = history.rowsPerDay(first)*history.rowBytes(), last.rows*history.rowBytes()
		if last.rows <= first.rows*(1+drift) {
			perDay = 0
		}
	}
	intake := max(perDay, history.intake(first))
	// A partition stays until its last row is old, which is more than that one day if it is a long one.
	level := intake*stay + max(0, now.partition-intake) + last.keptShare*used
	switch {
	case perDay <= 0, stopped && !endless && level <= last.bytes*(1+drift):
		f.Trend, f.LevelBytes = Level, int64(max(last.bytes, now.bytes))
	case endless, last.bytes > level*(1+margin):
		f.Trend, f.BytesPerDay = Growing, int64(perDay)
	default:
		level = max(level, now.bytes)
		// After one stay, each row that is there today has gone.
		left := min((level-used)/perDay, stay)
		f.Trend, f.BytesPerDay, f.LevelBytes = Levelling, int64(perDay), int64(level)
		f.LevelAt = last.at.Add(time.Duration(max(1, left) * float64(day))).Truncate(time.Second)
	}
	return f
}

func days(d time.Duration) float64 { return float64(d) / float64(day) }

func growthBetween(a, b point) float64 { return (b.bytes - a.bytes) / days(b.at.Sub(a.at)) }

func removalBetween(a, b point) float64 { return (b.removed - a.removed) / days(b.at.Sub(a.at)) }
