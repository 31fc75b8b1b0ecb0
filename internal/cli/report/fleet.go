package report

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/jedib0t/go-pretty/v6/text"

	"github.com/ebb/ebb/internal/fleet"
	"github.com/ebb/ebb/internal/human"
)

// tableHeadLines are the headings and the borders around them.
const tableHeadLines = 3

var healthColours = map[fleet.Health]text.Colors{fleet.Down: {text.FgRed}, fleet.Trouble: {text.FgRed}, fleet.Unknown: {text.FgYellow}}

// Fleet prints a line for each database, and then what needs a person. With colour, the lines in trouble are red.
func Fleet(w io.Writer, databases []fleet.Reading, colour bool) {
	table := NewTable("database", "state", ">behind", ">due", ">size", "last run", "counted")
	for _, db := range databases {
		behind, due, size, lastRun, counted := "-", "-", "-", "-", "-"
		if m := db.Measured; m != nil {
			behind, due, size, counted = fmt.Sprint(db.Behind, " of ", db.Rules), human.Count(db.Due), human.Size(db.Bytes), "now"
			if m.Recorded {
				counted = human.Span(time.Duration(m.AgeSeconds)*time.Second) + " ago"
			}
			if db.Uncounted == db.Rules && db.Rules > 0 {
				due, size = "unknown", "unknown"
			} else if db.Uncounted > 0 {
				due, size = "at least "+due, "at least "+size
			}
		}
		if run := db.LastRun; run != nil {
			lastRun = fmt.Sprintf("%s %s ago", run.Status, human.Span(time.Since(*run.EndedAt)))
		}
		table.Add(db.Name, string(db.Health), behind, due, size, lastRun, counted)
	}
	var lines strings.Builder
	table.Print(&lines) // with no width, so that each database keeps to one line
	row := -tableHeadLines
	for line := range strings.Lines(lines.String()) {
		if colour && row >= 0 && row < len(databases) {
			line = healthColours[databases[row].Health].Sprint(strings.TrimSuffix(line, "\n")) + "\n"
		}
		fmt.Fprint(w, line)
		row++
	}
	for _, db := range databases {
		for _, concern := range db.Concerns {
			Paragraph(w, "", db.Name+": "+concern.Title+": "+concern.Detail)
			fmt.Fprintln(w, "   ", concern.Command)
		}
	}
}
