package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/ebb/ebb/internal/human"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/job"
)

type countColumn struct {
	heading string
	of      func(job.TableReport) int64
}

// countColumnsOf shows moved and redacted rows only in a run that has such a rule.
func countColumnsOf(report job.Report) []countColumn {
	has := func(action policy.Action) bool {
		return slices.ContainsFunc(report.Rules, func(rule job.RuleReport) bool { return rule.Action == string(action) })
	}
	columns := []countColumn{
		{"deleted", func(t job.TableReport) int64 { return t.Deleted }},
		{"archived", func(t job.TableReport) int64 { return t.Archived }},
	}
	if has(policy.ActionMove) {
		columns = append(columns, countColumn{"moved", func(t job.TableReport) int64 { return t.Moved }})
	}
	if has(policy.ActionRedact) {
		columns = append(columns, countColumn{"redacted", func(t job.TableReport) int64 { return t.Redacted }})
	}
	if has(policy.ActionErase) {
		columns = append(columns, countColumn{"to erase", func(t job.TableReport) int64 { return t.Requested }})
	}
	return columns
}

// Run prints a run's result: every table that it touched, and why any rule did not complete.
func Run(w io.Writer, report job.Report) {
	report = foldRun(report)
	columns := countColumnsOf(report)
	headings := []string{"rule", "table"}
	for _, column := range columns {
		headings = append(headings, ">"+column.heading)
	}
	table := NewTable(append(headings, "kept", ">time", "status")...)
	add := func(rule string, t job.TableReport, counted bool, rest ...string) {
		cells := []string{rule, t.Table}
		for _, column := range columns {
			if cells = append(cells, ""); counted {
				cells[len(cells)-1] = human.Count(column.of(t))
			}
		}
		table.Add(append(cells, rest...)...)
	}
	var remarks []string
	for _, rule := range report.Rules {
		for i, t := range rule.Tables {
			if i == 0 {
				add(rule.Rule, t, true, keptText(rule.Kept), human.Seconds(rule.Seconds), string(rule.Status))
			} else {
				add("", t, true, "", "", "")
			}
		}
		if t := rule.Tombstones; t != nil {
			add("", job.TableReport{Table: t.Table}, false, human.Counted(t.Written, "tombstone")+" written", "", "")
		}
		if rule.Bytes.Removed > 0 {
			remarks = append(remarks, rule.Rule+": "+RemovedBytes(rule.Bytes))
		}
		if rule.Unlinked > 0 {
			remarks = append(remarks, fmt.Sprintf("%s: unlinked %s", rule.Rule, human.Counted(rule.Unlinked, "row")))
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
		Paragraph(w, "", remark)
	}
	Paragraph(w, "", fmt.Sprintf("run %d %s, as of %s", report.Run, report.Status, human.Moment(report.AsOf)))
}
