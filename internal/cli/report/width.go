package report

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/jedib0t/go-pretty/v6/text"
	"golang.org/x/term"
)

// minColumn is the least width to which a column is narrowed. A table that needs less is shown a row at a time.
const minColumn = 10

// Sized is a writer that ends on a terminal of this width, such as a buffer in front of one.
type Sized struct {
	io.Writer
	Width int
}

// WidthOf is the width of the terminal that w writes to, or 0 for a file or a pipe, whose lines are left whole.
func WidthOf(w io.Writer) int {
	switch w := w.(type) {
	case Sized:
		return w.Width
	case *os.File:
		width, _, _ := term.GetSize(int(w.Fd()))
		return max(0, width)
	}
	return 0
}

// Paragraph prints prose after a label, broken at spaces to fit a terminal. It is not for text that people copy, such as SQL.
func Paragraph(w io.Writer, label, prose string) {
	indent := cmp.Or(strings.Repeat(" ", len(label)), "  ")
	lines := []string{Printable(prose)}
	if width := WidthOf(w); width > len(indent) && len(label)+text.StringWidth(lines[0]) > width {
		lines = wrap(lines[0], width-len(indent))
	}
	fmt.Fprintln(w, label+strings.Join(lines, "\n"+indent))
}

func wrap(prose string, width int) (lines []string) {
	for line := range strings.Lines(text.WrapSoft(prose, width)) {
		lines = append(lines, strings.TrimRight(line, " \n"))
	}
	return lines
}

// fitColumns narrows the widest columns of text until the table fits, and reports whether it does. Numbers stay whole.
func fitColumns(widths []int, numeric []bool, terminal int) bool {
	excess := 3*len(widths) + 1 - terminal // the borders and the padding
	for _, width := range widths {
		excess += width
	}
	for ; excess > 0; excess-- {
		widest := -1
		for i, width := range widths {
			if !numeric[i] && width > minColumn && (widest < 0 || width > widths[widest]) {
				widest = i
			}
		}
		if widest < 0 {
			return false
		}
		widths[widest]--
	}
	return true
}

// printRecords shows each row as a list of its cells that are not empty.
func printRecords(w io.Writer, headings []string, rows [][]string) {
	longest := len(slices.MaxFunc(headings, func(a, b string) int { return len(a) - len(b) }))
	for _, row := range rows {
		for i, cell := range row {
			if cell != "" {
				Paragraph(w, fmt.Sprintf("%-*s", min(longest, WidthOf(w)/3), headings[i])+"  ", cell)
			}
		}
		fmt.Fprintln(w)
	}
}
