package upkeep

import (
	"fmt"
	"maps"
	"slices"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/human"
)

// Expiry is what became of the segments that are past their period, or what would in a dry run.
type Expiry struct {
	DryRun   bool  `json:"dry_run"`
	Segments int   `json:"segments"`
	Rows     int64 `json:"rows"`
	// Bytes is the size of the segments' data files.
	Bytes int64        `json:"bytes"`
	Rules []RuleExpiry `json:"rules,omitempty"`
	// InGrace counts the segments that were written too recently to go.
	InGrace int `json:"in_grace"`
	// Longer counts, by rule, the segments that are past one period that could apply to them, and not past another.
	Longer map[string]int `json:"longer,omitempty"`
	// Held counts the segments in which each hold matches a row.
	Held map[string]int `json:"held,omitempty"`
	// Doubted counts the segments that a hold might match, by the hold and the cause of the doubt.
	Doubted map[string]int `json:"doubted,omitempty"`
	// Waiting segments go with an earlier one, which has a stale form of one of their units.
	Waiting int `json:"waiting"`
	// Restoring counts the segments that an open restore or undo may need.
	Restoring int `json:"restoring,omitempty"`
	// Needed counts the segments that stay for an erasure's sake.
	Needed        int    `json:"needed,omitempty"`
	NeededBecause string `json:"needed_because,omitempty"`
	// Cold has what the store said of each segment that had to be read and is in cold storage.
	Cold []string `json:"cold,omitempty"`
	// StillThere has what the store said of each expired segment whose files it would not let go.
	StillThere []string `json:"still_there,omitempty"`
	// Faults are files that could not be read. Their segments stay.
	Faults []*format.Fault `json:"faults,omitempty"`
}

// RuleExpiry counts the segments of one rule that expired by one period.
type RuleExpiry struct {
	Rule     string `json:"rule"`
	Keep     string `json:"keep"`
	Segments int    `json:"segments"`
	Rows     int64  `json:"rows"`
}

func (e *Expiry) count(s dueSegment) {
	i := slices.IndexFunc(e.Rules, func(r RuleExpiry) bool { return r.Rule == s.Rule && r.Keep == s.keep.String() })
	if i < 0 {
		i = len(e.Rules)
		e.Rules = append(e.Rules, RuleExpiry{Rule: s.Rule, Keep: s.keep.String()})
	}
	e.Segments++
	e.Rules[i].Segments++
	for _, table := range s.Tables {
		e.Rows, e.Bytes = e.Rows+table.Rows, e.Bytes+table.Bytes
		e.Rules[i].Rows += table.Rows
	}
}

// Notes says all but the faults in words.
func (e Expiry) Notes() (notes []string) {
	note := func(count int, text string, args ...any) {
		if count > 0 {
			notes = append(notes, "archive.keep: "+fmt.Sprintf(text, args...))
		}
	}
	expired := "expired segments"
	if e.DryRun {
		expired = "segments that would expire"
	}
	note(e.Segments, "%s: %d, with %s", expired, e.Segments, human.Counted(e.Rows, "row"))
	note(e.Waiting, "segments that stay until an earlier form of a unit in them expires: %d", e.Waiting)
	for _, hold := range slices.Sorted(maps.Keys(e.Held)) {
		note(e.Held[hold], "segments that hold %s keeps: %d", hold, e.Held[hold])
	}
	for _, why := range slices.Sorted(maps.Keys(e.Doubted)) {
		note(e.Doubted[why], "segments that stay because hold %s: %d", why, e.Doubted[why])
	}
	for _, rule := range slices.Sorted(maps.Keys(e.Longer)) {
		note(e.Longer[rule], "segments of rule %s that stay because a longer period could apply to them too: %d "+
			"(if the shorter one is meant, run ebb archive expire --rule %[1]s)", rule, e.Longer[rule])
	}
	note(e.Restoring, "segments that stay until a restore of their rule has ended or is cancelled: %d", e.Restoring)
	note(e.Needed, "segments that stay because %s: %d", e.NeededBecause, e.Needed)
	note(e.InGrace, "segments that stay until archive.grace has passed since they were written: %d", e.InGrace)
	if len(e.Cold) > 0 {
		note(len(e.Cold), "segments that stay because they must be read first: %d (%s)", len(e.Cold), e.Cold[0])
	}
	if len(e.StillThere) > 0 {
		note(len(e.StillThere), "expired segments whose files later runs will try again to remove: %d (%s)", len(e.StillThere), e.StillThere[0])
	}
	return notes
}
