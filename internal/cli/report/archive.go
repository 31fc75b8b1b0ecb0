package report

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/archive/search"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/human"
)

// maxCell is how many characters of a value a table shows.
const maxCell = 60

// ByteSize writes a number of bytes to three or four digits.
func ByteSize(bytes int64) string {
	size, unit := float64(bytes), 0
	for ; size >= 1000; unit++ {
		size /= 1000
	}
	if unit == 0 {
		return fmt.Sprintf("%d B", bytes)
	}
	return fmt.Sprintf("%.1f %cB", size, "kMGTPE"[unit-1])
}

// Segments prints an archive's segments and their totals.
func Segments(w io.Writer, listing search.Listing) {
	if len(listing.Segments) == 0 {
		fmt.Fprintf(w, "no segments in %s\n", listing.Archive)
		return
	}
	table := NewTable("rule", "oldest", "newest", ">units", ">rows", ">size", "state", "segment")
	for _, s := range listing.Segments {
		if s.Undo {
			s.State += ", for undo"
		}
		table.Add(s.Rule, human.Moment(s.Oldest), human.Moment(s.Newest), human.Count(s.Units), human.Count(s.Rows), ByteSize(s.Bytes), s.State, s.Segment)
	}
	table.Add("total", "", "", human.Count(listing.Units), human.Count(listing.Rows), ByteSize(listing.Bytes), "", "")
	table.Print(w)
}

// Faults names each faulty file of an archive.
func Faults(w io.Writer, faults []*format.Fault) {
	for _, fault := range faults {
		fmt.Fprintln(w, Printable(fault.Error()))
	}
}

// Units prints the rows of some units in one table for each of their tables. A unit's number ties them together.
func Units(w io.Writer, units []search.Unit) {
	var titles []string
	tables := map[string]Table{}
	for i, unit := range units {
		for _, row := range append([]search.Row{unit.Root}, unit.Children...) {
			// A table whose columns changed between segments is shown once in each form.
			title := row.Table.String() + "\x00" + strings.Join(row.Table.ColumnNames(), "\x00")
			if _, ok := tables[title]; !ok {
				headings := []string{">unit"}
				for _, column := range row.Table.Columns {
					headings = append(headings, map[bool]string{true: ">"}[column.Number()]+Printable(column.Name))
				}
				titles, tables[title] = append(titles, title), NewTable(headings...)
			}
			cells := []string{human.Count(int64(i + 1))}
			for _, value := range row.Values {
				cells = append(cells, shortened(value))
			}
			tables[title].Add(cells...)
		}
	}
	for _, title := range titles {
		name, _, _ := strings.Cut(title, "\x00")
		fmt.Fprintln(w, Printable(name))
		tables[title].Print(w)
	}
}

func shortened(value []byte) string {
	if value == nil {
		return "∅"
	}
	if letters := []rune(string(value[:min(len(value), 4*maxCell+4)])); len(letters) > maxCell {
		return string(letters[:maxCell-1]) + "…"
	}
	return string(value)
}

// UnitsCSV writes one line for each row of a unit, under one heading for all tables.
type UnitsCSV struct {
	writer  *csv.Writer
	columns []string
	units   int
}

// NewUnitsCSV writes the heading: three columns of ebb's, and then each name that a column of the picks has.
func NewUnitsCSV(w io.Writer, picks []*search.Pick) (*UnitsCSV, error) {
	c, heading := &UnitsCSV{writer: csv.NewWriter(w)}, []string{"_unit", "_table", "_age"}
	for _, pick := range picks {
		for _, table := range pick.Tables {
			for _, name := range table.ColumnNames() {
				if !slices.Contains(c.columns, name) {
					c.columns, heading = append(c.columns, name), append(heading, escapeFormula(name))
				}
			}
		}
	}
	return c, c.writer.Write(heading)
}

// Add writes a unit.
func (c *UnitsCSV) Add(unit search.Unit) error {
	c.units++
	for _, row := range append([]search.Row{unit.Root}, unit.Children...) {
		line := append([]string{fmt.Sprint(c.units), escapeFormula(row.Table.String()), unit.Age.Format(time.RFC3339Nano)}, make([]string, len(c.columns))...)
		for i, column := range row.Table.Columns {
			cell := string(row.Values[i])
			if !column.Number() || cell == "-Infinity" {
				cell = escapeFormula(cell)
			}
			line[3+slices.Index(c.columns, column.Name)] = cell
		}
		if err := c.writer.Write(line); err != nil {
			return err
		}
	}
	return nil
}

// Close writes what is still buffered.
func (c *UnitsCSV) Close() error {
	c.writer.Flush()
	return c.writer.Error()
}

// escapeFormula keeps a spreadsheet from running a cell as a formula.
func escapeFormula(cell string) string {
	// Some spreadsheets trim a cell first.
	if bare := strings.TrimLeft(cell, " "); bare != "" && strings.ContainsRune("=+-@\t\r\n", rune(bare[0])) {
		return "'" + cell
	}
	return cell
}

// Restore prints what a restore did, or would do.
func Restore(w io.Writer, outcome ledger.RestoreOutcome, dryRun bool) {
	const shownConflicts = 10
	verb := map[bool]string{false: "restored", true: "would restore"}[dryRun]
	if len(outcome.Tables) > 0 {
		table := NewTable("table", ">"+verb)
		for _, t := range outcome.Tables {
			table.Add(t.Table, human.Count(t.Restored))
		}
		table.Print(w)
	}
	for _, conflict := range outcome.Examples[:min(len(outcome.Examples), shownConflicts)] {
		fmt.Fprintln(w, Printable("conflict: "+conflict.Unit+": "+conflict.Reason))
	}
	for _, note := range slices.Concat(outcome.Notes, outcome.LeftOut) {
		fmt.Fprintln(w, Printable(note))
	}
	fmt.Fprintf(w, "units: %s %s, %s there already, %s in conflict\n", verb, human.Count(outcome.Restored), human.Count(outcome.Present), human.Count(outcome.Conflicts))
	if outcome.Hold != "" {
		fmt.Fprintf(w, "hold %[1]s keeps the restored rows from every rule, until ebb hold release %[1]s\n", outcome.Hold)
	}
}

// Holds prints holds.
func Holds(w io.Writer, holds []ledger.Hold) {
	if len(holds) == 0 {
		fmt.Fprintln(w, "no holds")
		return
	}
	table := NewTable("name", "table", "where", "reason", "placed", "state")
	for _, hold := range holds {
		state := hold.State
		switch {
		case hold.ReleasedAt != nil:
			state += " " + human.Moment(*hold.ReleasedAt) + " by " + hold.ReleasedBy
		case hold.Until != nil:
			state += ", until " + human.Moment(*hold.Until)
		}
		if hold.Restore != 0 && hold.Where != "true" {
			hold.Where = "(the restored rows)"
		}
		table.Add(hold.Name, cmp.Or(strings.Join(hold.Covers, ", "), hold.Table), hold.Where, hold.Reason, human.Moment(hold.PlacedAt)+" by "+hold.PlacedBy, state)
	}
	table.Print(w)
	for _, hold := range holds {
		if hold.Broken != "" {
			fmt.Fprintln(w, Printable("hold "+hold.Name+" is broken: "+hold.Broken))
		}
		if hold.State == ledger.HoldOnlyInArchive {
			fmt.Fprintln(w, Printable("the ledger lacks hold "+hold.Name+": run ebb archive reindex to place it again"))
		}
	}
}
