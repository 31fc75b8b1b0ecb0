// Package report shows plans, progress and results to people.
package report

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"

	"github.com/ebb/ebb/internal/human"
	"github.com/ebb/ebb/job"
)

// JSON prints a result for programs.
func JSON[Result any](w io.Writer, result Result) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(result)
}

// Table collects rows of text, and prints them in columns.
type Table struct {
	headings []string
	numeric  []bool
	rows     *[][]string
}

// NewTable starts a table. A heading that starts with ">" has its column aligned right.
func NewTable(headings ...string) Table {
	t := Table{rows: new([][]string)}
	for _, heading := range headings {
		heading, right := strings.CutPrefix(heading, ">")
		t.headings, t.numeric = append(t.headings, heading), append(t.numeric, right)
	}
	return t
}

// Add appends a row.
func (t Table) Add(cells ...string) {
	row := make([]string, len(cells))
	for i, cell := range cells {
		row[i] = Printable(cell)
	}
	*t.rows = append(*t.rows, row)
}

// Print writes the table, within the width of a terminal.
func (t Table) Print(w io.Writer) {
	writer := table.NewWriter()
	writer.SetStyle(table.StyleLight)
	writer.Style().Format.Header = text.FormatDefault
	widths := make([]int, len(t.headings))
	measured := func(cells []string) (row table.Row) {
		for i, cell := range cells {
			row, widths[i] = append(row, cell), max(widths[i], text.StringWidth(cell))
		}
		return row
	}
	writer.AppendHeader(measured(t.headings))
	for _, cells := range *t.rows {
		writer.AppendRow(measured(cells))
	}
	whole := slices.Clone(widths)
	if terminal := WidthOf(w); terminal > 0 && !fitColumns(widths, t.numeric, terminal) {
		printRecords(w, t.headings, *t.rows)
		return
	}
	configs := make([]table.ColumnConfig, len(widths))
	for i, width := range widths {
		configs[i].Number = i + 1
		if t.numeric[i] {
			configs[i].Align, configs[i].AlignHeader = text.AlignRight, text.AlignRight
		}
		if width < whole[i] {
			configs[i].WidthMax, configs[i].WidthMaxEnforcer = width, text.WrapSoft
		}
	}
	writer.SetColumnConfigs(configs)
	fmt.Fprintln(w, writer.Render())
}

// Printable escapes control characters, so that users' text cannot steer a terminal.
func Printable(s string) string {
	if !strings.ContainsFunc(s, unicode.IsControl) {
		return s
	}
	quoted := strconv.Quote(s)
	return quoted[1 : len(quoted)-1]
}

// keptText lists the reasons that kept any unit.
func keptText(kept job.Kept) string {
	var parts []string
	for _, reason := range []struct {
		units int64
		name  string
	}{
		{kept.Held, "held"}, {kept.Referenced, "referenced"}, {kept.Unless, "protected by unless"},
		{kept.NoAge, "with no age"}, {kept.Busy, "busy"}, {kept.TooLarge, "too large"},
		{kept.Newest, "kept by keep_last"}, {kept.Rejected, "rejected"},
	} {
		if reason.units > 0 {
			parts = append(parts, human.Count(reason.units)+" "+reason.name)
		}
	}
	return strings.Join(parts, ", ")
}
