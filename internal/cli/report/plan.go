package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/ebb/ebb/internal/archive/upkeep"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/engine/survey"
	"github.com/ebb/ebb/internal/human"
	"github.com/ebb/ebb/internal/ops/dryrun"
)

// maxRoutes is how many partitions' techniques are spelt out for one rule. The JSON has all.
const maxRoutes = 6

const wouldFail = "would fail"

var planHeadings = []string{"rule", "action", "table", ">due", "kept"}

// Plan shows what a change of the policy does, then all the rules' tables together, and then each rule in detail.
func Plan(w io.Writer, p dryrun.Plan, withSQL bool) {
	p, ofTenants := foldPlan(p)
	if p.Against != nil {
		rows := changeRows(p.Against)
		if printRows(w, changeHeadings, rows); len(rows) == 0 {
			Paragraph(w, "", noChange)
		}
		for _, line := range changedBytes(p.Against.Bytes) {
			Paragraph(w, "", line)
		}
		for _, note := range p.Against.Notes {
			Paragraph(w, "", "warning: "+note)
		}
		fmt.Fprintln(w)
	}
	printRows(w, planHeadings, planRows(p))
	if p.Expiry != nil {
		Expiry(w, *p.Expiry)
	}
	for _, note := range append(ofTenants, planNotes(p)...) {
		Paragraph(w, "", note)
	}
	for _, rule := range p.Rules {
		fmt.Fprintln(w)
		Paragraph(w, "", fmt.Sprintf("%s: %s from %s", rule.Rule, rule.Action, rule.Tables[0].Table))
		details := detailsOf(rule, p.ReadOnly)
		if withSQL {
			label := "sql"
			for sql := range strings.Lines(rule.SQL) {
				details, label = append(details, detail{label, strings.TrimSuffix(sql, "\n")}), ""
			}
		}
		for _, d := range details {
			if label := fmt.Sprintf("  %-14s", d.label); d.label == "sql" || d.label == "" {
				fmt.Fprintln(w, label+Printable(d.text)) // a break could fall into a string
			} else {
				Paragraph(w, label, d.text)
			}
		}
	}
	fmt.Fprintln(w)
	Paragraph(w, "", "plan as of "+human.Moment(p.AsOf)+"; nothing was changed")
}

func printRows(w io.Writer, headings []string, rows [][]string) {
	table := NewTable(headings...)
	for _, row := range rows {
		table.Add(row...)
	}
	if len(rows) > 0 {
		table.Print(w)
	}
}

func planRows(p dryrun.Plan) (rows [][]string) {
	add := func(cells ...string) { rows = append(rows, cells) }
	for _, rule := range p.Rules {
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
				add(rule.Rule, rule.Action, t.Table, due, keptText(rule.Kept))
			} else {
				add("", "", t.Table, due, "")
			}
		}
	}
	return rows
}

// maxForever is how many of the rules that keep their rows forever are named. The JSON has all.
const maxForever = 3

func foreverText(names []string) string {
	text := "kept forever: " + strings.Join(names[:min(len(names), maxForever)], ", ")
	if more := len(names) - maxForever; more > 0 {
		text += " and " + human.Counted(int64(more), "more rule")
	}
	return text
}

func planNotes(p dryrun.Plan) (notes []string) {
	if len(p.KeptForever) > 0 {
		notes = append(notes, foreverText(p.KeptForever))
	}
	if len(p.Rules) == 0 {
		notes = append(notes, "no rule removes anything")
	}
	notes = append(notes, partitionNotes(p)...)
	if p.ArchiveFault != "" {
		notes = append(notes, "warning: what would expire from the archive is not known: "+p.ArchiveFault)
	}
	if p.ReadOnly {
		notes = append(notes, "this role can run no rule, so the counts are those of a role that can: ebb doctor lists the grants")
	}
	return notes
}

// namedPartitions is how many partitions a plan names. Its JSON has all.
const namedPartitions = 50

func partitionNotes(p dryrun.Plan) (notes []string) {
	count := 0
	for _, task := range p.Partitions {
		for _, event := range task.Events {
			if count++; count <= namedPartitions {
				notes = append(notes, event.Text("would make"))
			}
		}
		if task.Obstacle != "" {
			notes = append(notes, "warning: "+task.ObstacleText())
		}
	}
	if count > namedPartitions {
		notes = append(notes, fmt.Sprintf("%d partitions in all would be made", count))
	}
	return notes
}

const wouldWait = "would wait"

// detail is one line about a rule.
type detail struct{ label, text string }

// detailsOf does not blame a rule for the grants of a role that only reads.
func detailsOf(rule survey.Preview, readOnly bool) (details []detail) {
	line := func(label, text string) { details = append(details, detail{label, text}) }
	line("cutoff", human.Moment(rule.Cutoff))
	if rule.Bytes.Removed > 0 {
		line("bytes", plannedBytes(rule.Bytes))
	}
	if rule.Brake != "" {
		line(wouldWait, "the brake would hold: "+rule.Brake)
	}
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
			line("technique", "and "+human.Counted(int64(len(rule.Routes)-i), "more partition"))
			break
		}
		where := ""
		if route.Table != rule.Tables[0].Table {
			where = " in " + route.Table
		}
		line("technique", route.Technique+where+": "+route.Why)
	}
	for _, referrer := range rule.ReferencedBy {
		text := fmt.Sprintf("%s, which needs %s of the old rows", referrer.Table, human.Count(referrer.Units))
		if len(referrer.Columns) > 0 {
			text += " through " + strings.Join(referrer.Columns, ", ")
		}
		line("kept by", text)
	}
	if rule.Unlinked > 0 {
		line("unlinks", human.CountedWith(rule.Unlinked, "row that stays", "rows that stay"))
	}
	if rule.Unowned > 0 {
		line("no rule", human.CountedWith(rule.Unowned, "old row matches no rule, and stays", "old rows match no rule, and stay"))
	}
	for _, index := range rule.MissingIndexes {
		line("missing index", index.Remedy)
	}
	for _, warning := range rule.Warnings {
		line("warning", warning)
	}
	for _, obstacle := range rule.Obstacles {
		if !readOnly || !rule.Counted || !plan.IsGrant(obstacle) {
			line(wouldFail, obstacle)
		}
	}
	return details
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
		Paragraph(w, "", note)
	}
	Faults(w, expiry.Faults)
}
