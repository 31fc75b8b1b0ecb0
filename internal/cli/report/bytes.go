package report

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/ebb/ebb/internal/human"
	"github.com/ebb/ebb/internal/ops/dryrun"
	"github.com/ebb/ebb/internal/ops/growth"
	"github.com/ebb/ebb/internal/ops/status"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/job"
)

// plannedBytes says what a removal would do to storage.
func plannedBytes(b job.Bytes) string {
	text := "about " + human.Size(b.Removed) + " would go, and new rows can reuse the room"
	if b.Freed > 0 {
		text = fmt.Sprintf("about %s would go, and about %s would return to the disk", human.Size(b.Removed), human.Size(b.Freed))
	}
	if b.Archive > 0 {
		text += "; the archive would take about " + human.Size(b.Archive)
	}
	return text
}

// RemovedBytes says what a removal has done to storage.
func RemovedBytes(b job.Bytes) string {
	text := "about " + human.Size(b.Removed) + " went, and new rows can reuse the room"
	if b.Freed > 0 {
		text = fmt.Sprintf("about %s went, and %s returned to the disk", human.Size(b.Removed), human.Size(b.Freed))
	}
	if b.Archive > 0 {
		text += "; the archive took " + human.Size(b.Archive)
	}
	return text
}

// changedBytes is empty for a change that makes no difference to storage.
func changedBytes(shift dryrun.ByteShift) []string {
	moreOrLess := func(bytes int64) string {
		if bytes < 0 {
			return "about " + human.Size(-bytes) + " less"
		}
		return "about " + human.Size(bytes) + " more"
	}
	var parts []string
	if shift.Removed != 0 {
		parts = append(parts, moreOrLess(shift.Removed)+" would go")
	}
	if shift.Archive != 0 {
		parts = append(parts, "the archive would hold "+moreOrLess(shift.Archive))
	}
	if parts == nil {
		return nil
	}
	return []string{"with the change, " + strings.Join(parts, ", and ")}
}

// ForecastText says where a size is going.
func ForecastText(f growth.Forecast) string {
	switch f.Trend {
	case growth.Level:
		return "has levelled off at " + human.Size(f.LevelBytes)
	case growth.Levelling:
		return fmt.Sprintf("levels off at about %s around %s", human.Size(f.LevelBytes), f.LevelAt.UTC().Format(time.DateOnly))
	case growth.Growing:
		return fmt.Sprintf("still grows, by about %s a day", human.Size(f.BytesPerDay))
	}
	return fmt.Sprintf("too little history to tell: %d of %d days", f.Days, growth.MinDays)
}

// printForecasts lists each table once. Where several rules have it, the one with the longest history speaks.
func printForecasts(w io.Writer, rules []status.Rule) {
	var tables []string
	best := map[string]growth.Forecast{}
	for _, rule := range rules {
		for _, f := range rule.Forecasts {
			known, listed := best[f.Table]
			if !listed {
				tables = append(tables, f.Table)
			}
			if !listed || f.Days > known.Days {
				best[f.Table] = f
			}
		}
	}
	if len(tables) == 0 {
		Paragraph(w, "", "too little history to tell how the tables grow: runs and ebb worker record it")
		return
	}
	table := NewTable("table", ">size", "forecast")
	for _, name := range tables {
		table.Add(name, human.Size(best[name].Bytes), ForecastText(best[name]))
	}
	table.Print(w)
}

// sumForecasts adds up the tenants' tables of one name. Those that are too new for a forecast are left out, unless all are.
func sumForecasts(tenants []status.Rule) (sums []growth.Forecast) {
	var names []string
	all := map[string][]growth.Forecast{}
	for _, rule := range tenants {
		for _, f := range rule.Forecasts {
			name := policy.WithoutSchema(f.Table)
			if all[name] == nil {
				names = append(names, name)
			}
			all[name] = append(all[name], f)
		}
	}
	for _, name := range names {
		counted := slices.DeleteFunc(slices.Clone(all[name]), func(f growth.Forecast) bool { return f.Trend == growth.Unknown })
		if len(counted) == 0 {
			counted = all[name]
		}
		sum := growth.Sum(counted)
		sum.Table = sumName(name, len(counted))
		sums = append(sums, sum)
	}
	return sums
}
