package report

import (
	"cmp"
	"fmt"
	"io"

	"github.com/ebb/ebb/internal/human"
	"github.com/ebb/ebb/internal/ops/schedule"
)

// Schedules prints each schedule's next and last run.
func Schedules(w io.Writer, listing schedule.Listing) {
	if len(listing.Schedules) == 0 {
		fmt.Fprintln(w, "the policy has no schedules")
		return
	}
	table := NewTable("schedule", "when", "next run", "last run", "state")
	for _, s := range listing.Schedules {
		var next, last string
		if len(s.NextRuns) > 0 {
			next = human.Moment(s.NextRuns[0])
		}
		if !s.LastRun.IsZero() {
			last = human.Moment(s.LastRun)
		}
		state := cmp.Or(s.Change, string(s.Standing))
		if s.Paused {
			state += ", paused"
		}
		if s.Running {
			state += ", running"
		}
		table.Add(s.Name, s.Cron+" "+s.TimeZone, next, last, state)
	}
	table.Print(w)
}
