package report

import (
	"fmt"
	"io"

	"github.com/ebb/ebb/internal/archive/erase"
	"github.com/ebb/ebb/internal/human"
)

// Export prints how many of a person's rows each table had, and where they are now.
func Export(w io.Writer, report erase.ExportReport, folder string) {
	table := NewTable("table", ">live", ">archived", ">of these, partial")
	for _, t := range report.Tables {
		table.Add(t.Table, human.Count(t.Live), human.Count(t.Archived), human.Count(t.Partial))
	}
	table.Print(w)
	ExportGaps(w, report)
	if len(report.Missing) > 0 {
		fmt.Fprint(w, "the export is incomplete: ")
	}
	fmt.Fprintln(w, Printable(fmt.Sprintf("wrote %s to %s, whose index.html is the page to read", human.Counted(report.Rows(), "row"), folder)))
}

// ExportGaps prints what an export does not have.
func ExportGaps(w io.Writer, report erase.ExportReport) {
	if report.Rows() == 0 {
		fmt.Fprintln(w, "the ID matched no row")
	}
	for _, note := range report.Notes {
		fmt.Fprintln(w, Printable(note))
	}
	for _, missing := range report.Missing {
		fmt.Fprintln(w, "not read: "+Printable(missing))
	}
}
