// Package report shows plans, progress and results to people.
package report

import (
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"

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

// Count writes a number with commas between its thousands.
func Count(n int64) string {
	digits := strconv.FormatInt(n, 10)
	for i := len(digits) - 3; i > 0 && digits[i-1] != '-'; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// Size writes a number of bytes as PostgreSQL would.
func Size(bytes int64) string {
	size, units := float64(bytes), []string{"kB", "MB", "GB", "TB"}
	text := fmt.Sprintf("%d bytes", bytes)
	for ; size >= 1024 && len(units) > 0; units = units[1:] {
		size /= 1024
		text = fmt.Sprintf("%.1f %s", size, units[0])
	}
	return text
}

// Moment writes a time in UTC, to the second.
func Moment(t time.Time) string { return t.UTC().Format(time.RFC3339) }

// Seconds writes a length of time no more exactly than a person cares about.
func Seconds(seconds float64) string {
	d := time.Duration(seconds * float64(time.Second))
	if d < time.Minute {
		return fmt.Sprintf("%.1fs", seconds)
	}
	return d.Round(time.Second).String()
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
	} {
		if reason.units > 0 {
			parts = append(parts, Count(reason.units)+" "+reason.name)
		}
	}
	return strings.Join(parts, ", ")
}
