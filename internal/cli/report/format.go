// Package report shows plans, progress and results to people.
package report

import (
	"encoding/json"
	"fmt"
	"io"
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
	writer table.Writer
}

// NewTable starts a table. A heading that starts with ">" has its column aligned right.
func NewTable(headings ...string) Table {
	writer := table.NewWriter()
	writer.SetStyle(table.StyleLight)
	writer.Style().Format.Header = text.FormatDefault
	var header table.Row
	var configs []table.ColumnConfig
	for i, heading := range headings {
		heading, right := strings.CutPrefix(heading, ">")
		header = append(header, heading)
		if right {
			configs = append(configs, table.ColumnConfig{Number: i + 1, Align: text.AlignRight, AlignHeader: text.AlignRight})
		}
	}
	writer.AppendHeader(header)
	writer.SetColumnConfigs(configs)
	return Table{writer}
}

// Add appends a row.
func (t Table) Add(cells ...string) {
	row := make(table.Row, len(cells))
	for i, cell := range cells {
		row[i] = Printable(cell)
	}
	t.writer.AppendRow(row)
}

// Print writes the table.
func (t Table) Print(w io.Writer) { fmt.Fprintln(w, t.writer.Render()) }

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
