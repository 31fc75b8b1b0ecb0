package report

import (
	_ "embed"
	"html/template"
	"io"
	"slices"
	"time"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/human"
	"github.com/ebb/ebb/internal/ops/status"
	"github.com/ebb/ebb/job"
)

//go:embed page.html
var pageText string

// pageView is a history with the totals at the top of its page.
type pageView struct {
	status.History
	Behind       int
	Due, Removed int64
}

// HTML writes the history as one page that needs no other file and no script.
func HTML(w io.Writer, h status.History) error {
	page, err := template.New("page").Funcs(template.FuncMap{
		"count": human.Count, "size": human.Size, "seconds": human.Seconds, "due": dueText, "overdue": overdueText, "state": stateText, "live": liveText,
		"moment": func(t time.Time) string { return t.UTC().Format("2 Jan 2006, 15:04") },
		"charts": chartsOf, "kept": lastKept,
	}).Parse(pageText)
	if err != nil {
		return err
	}
	view := pageView{History: h}
	for _, rule := range h.Rules {
		view.Due += rule.Due
		if rule.Behind {
			view.Behind++
		}
		for _, outcome := range rule.Outcomes {
			view.Removed += outcome.Rows
		}
	}
	return page.Execute(w, view)
}

func chartsOf(runs []ledger.Outcome) (charts []chart) {
	for _, m := range measures {
		charts = append(charts, m.chart(runs))
	}
	return charts
}

// keptView is what one run kept.
type keptView struct {
	Run     int64
	Reasons []keptReason
}

type keptReason struct {
	Units     int64
	Name, Why string
}

// lastKept goes by the last run that completed, since one that was cut short has not met every unit.
// A later one counts if it left units as busy or too large, which it does at its very end.
func lastKept(runs []ledger.Outcome) keptView {
	run := runs[len(runs)-1]
	for _, earlier := range slices.Backward(runs) {
		if earlier.Status == job.StatusCompleted || earlier.Kept.Busy+earlier.Kept.TooLarge > 0 {
			run = earlier
			break
		}
	}
	return keptView{run.Run, slices.DeleteFunc([]keptReason{
		{run.Kept.Held, "held", "a hold protects one of their rows"},
		{run.Kept.Referenced, "referenced", "a row that does not go with them still needs them"},
		{run.Kept.Unless, "protected by unless", "the rule's unless, or a rule on a child, protects them"},
		{run.Kept.NoAge, "with no age", "their age is NULL or unset"},
		{run.Kept.Busy, "busy", "they were locked or changing at each try"},
		{run.Kept.TooLarge, "too large", "they could not be removed in time, even one by one"},
		{run.Kept.Newest, "kept by keep_last", "they are among the newest of their group, or in none"},
		{run.Kept.Rejected, "rejected", "the database refused to write them"},
	}, func(r keptReason) bool { return r.Units == 0 })}
}
