package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/ebb/ebb/internal/human"
	"github.com/ebb/ebb/internal/ops/dryrun"
)

// maxSectionBytes keeps all the sections of a plan together under the 65,536 characters of a comment on GitHub.
const maxSectionBytes = 12_000

// PlanMarkdown is Plan for a pull request.
func PlanMarkdown(w io.Writer, p dryrun.Plan, withSQL bool) {
	p, ofTenants := foldPlan(p)
	fmt.Fprintf(w, "### ebb plan as of %s\n\n", human.Moment(p.AsOf))
	var notes, details []string
	if p.Against != nil {
		rows := changeRows(p.Against)
		if markdownTable(w, changeHeadings, rows); len(rows) == 0 {
			fmt.Fprintf(w, "%s\n\n", noChange)
		}
		notes = append(changedBytes(p.Against.Bytes), p.Against.Notes...)
	}
	markdownTable(w, planHeadings, planRows(p))
	var remarks []string
	for _, rule := range p.Rules {
		text := "**" + human.Markdown(rule.Rule) + "**\n\n"
		for _, d := range detailsOf(rule, p.ReadOnly) {
			text += "- " + human.Markdown(d.label+": "+d.text) + "\n"
			if d.label == wouldFail || d.label == wouldWait {
				remarks = append(remarks, "- **"+human.Markdown(rule.Rule)+" "+d.label+":** "+human.Markdown(d.text)+"\n")
			}
		}
		if withSQL && rule.SQL != "" {
			// No text can end an indented block. A paragraph keeps it out of the list.
			text += "\nSQL:\n\n    " + strings.NewReplacer("\n", "\n    ", "\r", " ").Replace(rule.SQL) + "\n"
		}
		details = append(details, text+"\n")
	}
	if p.Expiry != nil {
		notes = append(notes, p.Expiry.Notes()...)
		for _, fault := range p.Expiry.Faults {
			notes = append(notes, fault.Error())
		}
	}
	for _, note := range slices.Concat(notes, ofTenants, planNotes(p)) {
		remarks = append(remarks, "- "+human.Markdown(note)+"\n")
	}
	writeSection(w, remarks)
	if len(details) > 0 {
		fmt.Fprint(w, "<details><summary>Each rule</summary>\n\n")
		writeSection(w, details)
		fmt.Fprint(w, "</details>\n")
	}
}

func markdownTable(w io.Writer, headings []string, rows [][]string) {
	if len(rows) == 0 {
		return
	}
	lines := []string{human.MarkdownHeader(headings...)}
	for _, row := range rows {
		lines = append(lines, human.MarkdownRow(row...))
	}
	writeSection(w, lines)
}

// writeSection writes as many parts as fit, and says how many did not.
func writeSection(w io.Writer, parts []string) {
	size := 0
	for i, part := range parts {
		if size += len(part); size > maxSectionBytes {
			fmt.Fprintf(w, "\n**%d more are left out here.** `ebb plan` without `--markdown` shows all.\n", len(parts)-i)
			break
		}
		fmt.Fprint(w, part)
	}
	if len(parts) > 0 {
		fmt.Fprintln(w)
	}
}
