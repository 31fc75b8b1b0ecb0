package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/ebb/ebb/internal/human"
	"github.com/ebb/ebb/job"
)

// Run prints a run's result: every table that it touched, and why any rule did not complete.
func Run(w io.Writer, report job.Report) {
	table := NewTable("rule", "table", ">deleted", ">archived", "kept", ">time", "status")
	var remarks []string
	for _, rule := range report.Rules {
		for i, t := range rule.Tables {
			if i == 0 {
				table.Add(rule.Rule, t.Table, human.Count(t.Deleted), human.Count(t.Archived), keptText(rule.Kept), human.Seconds(rule.Seconds), string(rule.Status))
			} else {
				table.Add("", t.Table, human.Count(t.Deleted), human.Count(t.Archived), "", "", "")
			}
		}
		if t := rule.Tombstones; t != nil {
			table.Add("", t.Table, "", "", human.Count(t.Written)+" tombstones written", "", "")
		}
		for _, done := range rule.Maintenance {
			remarks = append(remarks, fmt.Sprintf("%s: %s of %s took it from %s to %s",
				rule.Rule, strings.Join(done.Steps, " and "), done.Table, human.Size(done.BytesBefore), human.Size(done.BytesAfter)))
		}
		for _, note := range rule.Notes {
			remarks = append(remarks, rule.Rule+": "+note)
		}
		if rule.Reason != "" {
			remarks = append(remarks, fmt.Sprintf("%s %s: %s", rule.Rule, rule.Status, rule.Reason))
		}
	}
	if len(report.Rules) > 0 {
		table.Print(w)
	} else if report.Status == job.StatusCompleted {
		fmt.Fprintln(w, "the run had no rule that removes anything")
	}
	for _, remark := range append(remarks, report.Notes...) {
		fmt.Fprintln(w, Printable(remark))
	}
	fmt.Fprintf(w, "run %d %s, as of %s\n", report.Run, report.Status, human.Moment(report.AsOf))
}
