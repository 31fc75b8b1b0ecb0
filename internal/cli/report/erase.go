package report

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/ebb/ebb/internal/human"
	"github.com/ebb/ebb/internal/ops/erasures"
	"github.com/ebb/ebb/job"
)

// mostUnmatched is how many of the IDs that matched nothing are named in text.
const mostUnmatched = 20

// Erasure prints what became of the people's rows in each table, or what would.
func Erasure(w io.Writer, report job.ErasureReport, dryRun bool) {
	table := NewTable("table", "where", ">deleted", ">redacted", ">retained", ">deferred", "retained because")
	for _, t := range report.Tables {
		add := func(name, where string, rows job.ErasedRows, reason string) {
			table.Add(name, where, human.Count(rows.Deleted), human.Count(rows.Redacted), human.Count(rows.Retained), human.Count(rows.Deferred), reason)
		}
		add(t.Table, "live", t.Live, t.Reason)
		if t.Archived != (job.ErasedRows{}) {
			add("", "archived", t.Archived, "")
		}
	}
	table.Print(w)
	if count := len(report.Unmatched); count > 0 {
		places := strings.Trim(fmt.Sprint(report.Unmatched[:min(count, mostUnmatched)]), "[]")
		fmt.Fprintf(w, "IDs that matched no row: %d of %d, at these places in the list: %s\n", count, report.IDs, places)
	}
	for _, note := range report.Notes {
		fmt.Fprintln(w, Printable(note))
	}
	for _, wait := range report.Waits {
		fmt.Fprintln(w, "not done: "+Printable(wait))
	}
	switch {
	case dryRun:
		fmt.Fprintf(w, "nothing was changed; segments that would be rewritten: %d\n", report.Segments)
	case foundNobody(report):
		fmt.Fprintf(w, "erasure %d completed, and erased nobody: check the subject and the IDs\n", report.Erasure)
	case report.Status == job.StatusCompleted:
		fmt.Fprintf(w, "erasure %d completed; segments rewritten: %d\n", report.Erasure, report.Segments)
	default:
		fmt.Fprintf(w, "erasure %d %s; later runs finish it, and ebb erasures shows what it waits for\n", report.Erasure, report.Status)
	}
}

func foundNobody(report job.ErasureReport) bool {
	changed := slices.ContainsFunc(report.Tables, func(t job.ErasedTable) bool { return t.Live != job.ErasedRows{} || t.Archived != job.ErasedRows{} })
	return report.Status == job.StatusCompleted && report.IDs > 0 && len(report.Unmatched) == report.IDs && !changed
}

// ErasureProgress counts the rows that an erasure has deleted or redacted so far.
func ErasureProgress(report job.ErasureReport, took time.Duration) job.Progress {
	progress := job.Progress{Rule: "erase " + report.Subject, Status: report.Status, Seconds: took.Seconds()}
	for _, t := range report.Tables {
		progress.Rows += t.Live.Deleted + t.Live.Redacted + t.Archived.Deleted + t.Archived.Redacted
	}
	progress.Units = progress.Rows
	return progress
}

// Erasures prints the requests, and then what each open one waits for.
func Erasures(w io.Writer, listed []erasures.Listed) {
	if len(listed) == 0 {
		fmt.Fprintln(w, "this database has no record of an erasure; one that came from a backup takes over the archive's list with its next run")
		return
	}
	table := NewTable(">erasure", "subject", ">IDs", "requested", "by", ">age", "status")
	for _, e := range listed {
		status := string(e.Status)
		if foundNobody(e.ErasureReport) {
			status += ", found no row"
		}
		table.Add(fmt.Sprint(e.Erasure), e.Subject, human.Count(int64(e.IDs)), human.Moment(e.RequestedAt), e.RequestedBy, human.Span(time.Duration(e.AgeSeconds)*time.Second), status)
	}
	table.Print(w)
	for _, e := range listed {
		for _, wait := range e.Waits {
			fmt.Fprintf(w, "erasure %d waits: %s\n", e.Erasure, Printable(wait))
		}
	}
}
