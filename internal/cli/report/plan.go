package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/ebb/ebb/internal/archive/upkeep"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/human"
	"github.com/ebb/ebb/internal/ops/dryrun"
)

// maxRoutes is how many partitions' techniques are spelt out for one rule. The JSON has all.
const maxRoutes = 6

// Plan shows each rule in detail, and then all their tables together.
func Plan(w io.Writer, p dryrun.Plan) {
	table := NewTable("rule", "action", "table", ">due", "kept")
	for _, rule := range p.Rules {
		printPreview(w, rule)
		for i, t := range rule.Tables {
			due := human.Count(t.Due)
			switch {
			case !rule.Counted:
				due = "unknown"
			case rule.Estimated:
				due = "about " + due
			case rule.Bound != "":
				due = rule.Bound + " " + due
			}
			if i == 0 {
				table.Add(rule.Rule, rule.Action, t.Table, due, keptText(rule.Kept))
			} else {
				table.Add("", "", t.Table, due, "")
			}
		}
	}
	for _, name := range p.KeptForever {
		table.Add(name, "keep", "", "", "forever")
	}
	if len(p.Rules)+len(p.KeptForever) > 0 {
		table.Print(w)
	}
	if len(p.Rules) == 0 {
		fmt.Fprintln(w, "no rule removes anything")
	}
	if p.Expiry != nil {
		Expiry(w, *p.Expiry)
	}
	if p.ArchiveFault != "" {
		fmt.Fprintln(w, Printable("warning: what would expire from the archive is not known: "+p.ArchiveFault))
	}
	fmt.Fprintf(w, "plan as of %s; nothing was changed\n", human.Moment(p.AsOf))
}

func printPreview(w io.Writer, rule plan.Preview) {
	line := func(label, text string) { fmt.Fprintf(w, "  %-14s%s\n", label, Printable(text)) }
	fmt.Fprintf(w, "%s: %s from %s\n", rule.Rule, rule.Action, Printable(rule.Tables[0].Table))
	line("cutoff", human.Moment(rule.Cutoff))
	if rule.Estimated {
		line("estimated", "the table is over 1 GB, so counts and ages come from a sample: --exact counts every row")
	}
	if !rule.OldestDue.IsZero() {
		line("due ages", human.Moment(rule.OldestDue)+" to "+human.Moment(rule.NewestDue))
	}
	switch choice := rule.Switch; {
	case choice == nil:
	case choice.Chosen:
		line("technique", fmt.Sprintf("switch: %s; the twins need about %s of extra disk", choice.Why, human.Size(choice.ExtraBytes)))
		rule.Routes = nil
	default:
		line("no switch", choice.Why)
	}
	for i, route := range rule.Routes {
		if i == maxRoutes {
			line("technique", fmt.Sprintf("and %d more partitions", len(rule.Routes)-i))
			break
		}
		where := ""
		if route.Table != rule.Tables[0].Table {
			where = " in " + route.Table
		}
		line("technique", route.Technique+where+": "+route.Why)
	}
	for _, referrer := range rule.ReferencedBy {
		line("kept by", fmt.Sprintf("%s, which needs %s of the old rows", referrer.Table, human.Count(referrer.Units)))
	}
	if rule.Unowned > 0 {
		line("no rule", human.Count(rule.Unowned)+" old rows match no rule, and stay")
	}
	for _, index := range rule.MissingIndexes {
		line("missing index", index.Remedy)
	}
	for _, warning := range rule.Warnings {
		line("warning", warning)
	}
	for _, obstacle := range rule.Obstacles {
		line("would fail", obstacle)
	}
	label := "sql"
	for sql := range strings.Lines(rule.SQL) {
		line(label, strings.TrimSuffix(sql, "\n"))
		label = ""
	}
	fmt.Fprintln(w)
}

// Expiry prints what became of the segments that are past their period, or what would.
func Expiry(w io.Writer, expiry upkeep.Expiry) {
	if len(expiry.Rules) > 0 {
		table := NewTable("archive of", "keep", ">segments", ">rows")
		for _, rule := range expiry.Rules {
			table.Add(rule.Rule, rule.Keep, human.Count(int64(rule.Segments)), human.Count(rule.Rows))
		}
		table.Print(w)
	}
	for _, note := range expiry.Notes() {
		fmt.Fprintln(w, Printable(note))
	}
	Faults(w, expiry.Faults)
}
