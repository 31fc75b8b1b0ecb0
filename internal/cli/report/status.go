package report

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/human"
	"github.com/ebb/ebb/internal/ops/runs"
	"github.com/ebb/ebb/internal/ops/status"
	"github.com/ebb/ebb/job"
)

// Status prints each rule's backlog and runs, and why any is behind.
func Status(w io.Writer, s status.Status) {
	s = foldStatus(s)
	table := NewTable("rule", ">due", ">overdue by", "last success", "next run", "state")
	var remarks []string
	for _, rule := range s.Rules {
		success, next := "never", "no schedule"
		if rule.LastSuccess != nil {
			success = human.Span(s.AsOf.Sub(rule.LastSuccess.EndedAt)) + " ago"
		}
		if !rule.NextRun.IsZero() {
			next = human.Moment(rule.NextRun)
		}
		table.Add(rule.Rule, Due(rule), Overdue(rule), success, next, stateText(rule))
		if rule.Live != nil {
			remarks = append(remarks, rule.Rule+": "+liveText(*rule.Live))
		}
		if rule.Behind {
			remarks = append(remarks, rule.Rule+" is behind: "+rule.Why)
		}
	}
	if len(s.Rules) > 0 {
		table.Print(w)
		printForecasts(w, s.Rules)
	} else {
		remarks = append(remarks, "no rule removes anything")
	}
	for _, remark := range append(remarks, s.Notes...) {
		Paragraph(w, "", remark)
	}
}

// Due is a rule's backlog in words.
func Due(rule status.Rule) string {
	switch {
	case rule.Uncounted != "":
		return "unknown"
	case rule.Estimated:
		return "about " + human.Count(rule.Due)
	}
	return human.Count(rule.Due)
}

// Overdue says for how long the oldest due unit has waited.
func Overdue(rule status.Rule) string {
	if rule.Due == 0 {
		return "-"
	}
	return human.Span(time.Duration(rule.OverdueSeconds) * time.Second)
}

func stateText(rule status.Rule) string {
	if rule.Behind {
		return "behind"
	}
	return "keeping up"
}

func liveText(live status.Live) string {
	text := fmt.Sprintf("%s in run %d, %s", live.Status, live.Run, human.Counted(live.Rows, "row"))
	if live.RowsPerSecond > 0 {
		text += ", " + human.Count(int64(live.RowsPerSecond)) + "/s"
	}
	if live.SecondsLeft > 0 {
		text += ", " + human.Seconds(live.SecondsLeft) + " left"
	}
	if live.Waiting != "" && live.Status != ledger.StatusPaused {
		text += " (" + live.Waiting + ")"
	}
	return text
}

// Runs prints the overview of runs.
func Runs(w io.Writer, listing runs.Listing) {
	if len(listing.Runs) == 0 {
		fmt.Fprintln(w, "no run yet")
		return
	}
	table := NewTable(">run", "job", "started", "by", ">time", ">deleted", ">archived", "status")
	for _, run := range listing.Runs {
		table.Add(strconv.FormatInt(run.Run, 10), run.Job, human.Moment(run.StartedAt), run.StartedBy,
			human.Seconds(run.Seconds), human.Count(run.Deleted), human.Count(run.Archived), string(run.Status))
	}
	table.Print(w)
	for _, run := range listing.Runs {
		if run.Reason != "" {
			Paragraph(w, "", fmt.Sprintf("run %d could not start: %s", run.Run, run.Reason))
		}
	}
}

// RunLog prints who started the run, its cutoffs, its segments and its counts.
func RunLog(w io.Writer, l runs.Log) {
	line := func(label, text string) { Paragraph(w, fmt.Sprintf("%-10s", label), text) }
	line("job", fmt.Sprintf("%s, workflow %s", l.Job, cmp.Or(l.WorkflowID, "none")))
	line("started", human.Moment(l.StartedAt)+" by "+l.StartedBy)
	if l.EndedAt != nil {
		line("ended", human.Moment(*l.EndedAt)+" after "+human.Seconds(l.Seconds))
	}
	line("policy", cmp.Or(l.PolicyHash, "unknown"))
	if l.Reason != "" {
		line("refused", l.Reason)
	}
	for _, rule := range l.Rules {
		line("cutoff", human.Moment(rule.Cutoff)+" for "+rule.Rule)
	}
	for _, segment := range l.Segments {
		line("segment", strings.Join([]string{segment.Segment, "of", segment.Rule + ",", string(segment.State)}, " "))
	}
	Run(w, job.Report{Status: l.Status, Run: l.Run, AsOf: l.AsOf, Rules: l.Rules})
}
