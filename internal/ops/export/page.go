package export

import (
	"bufio"
	"cmp"
	"fmt"
	"html"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/ebb/ebb/internal/archive/erase"
	"github.com/ebb/ebb/internal/human"
)

// A browser must still be able to open the page. The tables' files have everything.
const (
	pageRows       = 2000
	pageValueBytes = 10_000
)

// The page needs no other file, and its policy lets nothing run or load.
const pageStart = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width">
<title>Your data</title>
<style>
body { font: 16px/1.5 system-ui, sans-serif; margin: 2rem; color-scheme: light dark }
table { border-collapse: collapse; margin: 1rem 0; display: block; overflow-x: auto }
th, td { border: 1px solid #8886; padding: .25rem .6rem; text-align: left; vertical-align: top }
td { white-space: pre-wrap; max-width: 40rem; overflow-wrap: break-word; unicode-bidi: isolate }
caption { text-align: left; white-space: nowrap }
.incomplete { border: 2px solid #c33; padding: .5rem 1rem }
</style>
<h1>Your data</h1>
`

// addToPage begins a new HTML table wherever the columns or the kind of row change.
func (t *table) addToPage(w *bufio.Writer, row erase.ExportedRow) {
	caption := "Current records"
	if row.Archived {
		caption = "Archived records"
	}
	if row.Partial {
		caption += " that may be someone else's, so only their link to you is shown"
	}
	heading := "<table>\n<caption>" + caption + "</caption>\n<tr>"
	for _, column := range row.Row.Table.Columns {
		heading += "<th>" + escape(column.Name) + "</th>"
	}
	if heading != t.heading {
		if t.heading != "" {
			fmt.Fprintln(w, "</table>")
		}
		t.heading = heading
		fmt.Fprintln(w, heading+"</tr>")
	}
	fmt.Fprint(w, "<tr>")
	for _, value := range row.Row.Values {
		more := ""
		if len(value) > pageValueBytes {
			value, more = value[:pageValueBytes], " <i>… the file has the rest</i>"
		}
		fmt.Fprint(w, "<td>", escape(string(value)), more, "</td>")
	}
	fmt.Fprintln(w, "</tr>")
}

func escape(text string) string { return html.EscapeString(strings.ToValidUTF8(text, "\uFFFD")) }

// writePage leaves the reasons for what is missing to the report, since they speak to the operator.
func (f *folder) writePage(w *bufio.Writer, report erase.ExportReport) error {
	fmt.Fprint(w, pageStart)
	if len(report.Missing) > 0 {
		fmt.Fprintf(w, "<p class=incomplete><strong>This export is incomplete.</strong> Some places that may have more of your data could not be read. %s names them.</p>\n", reportFile)
	}
	fmt.Fprintf(w, "<p>This export of %s has %s. Each table is also in a file that programs can read.</p>\n",
		time.Now().UTC().Format("2 January 2006"), human.Counted(report.Rows(), "record"))
	fmt.Fprintln(w, "<table>\n<tr><th>Table</th><th>Current</th><th>Archived</th><th>File</th></tr>")
	for i, counts := range report.Tables {
		name, file := escape(counts.Table), f.table(counts.Table).file
		if counts.Live+counts.Archived > 0 {
			name = fmt.Sprintf(`<a href="#table-%d">%s</a>`, i, name)
		}
		fmt.Fprintf(w, "<tr><td>%s</td><td>%s</td><td>%s</td><td><a href=\"%s\">%s</a></td></tr>\n",
			name, human.Count(counts.Live), human.Count(counts.Archived), escape(url.PathEscape(file)), escape(file))
	}
	fmt.Fprintln(w, "</table>")
	for i, counts := range report.Tables {
		t := f.table(counts.Table)
		if t.rows == 0 {
			continue
		}
		fmt.Fprintf(w, "<h2 id=\"table-%d\">%s</h2>\n", i, escape(counts.Table))
		if t.rows > pageRows {
			fmt.Fprintf(w, "<p>These are the first %s of %s. %s has all.</p>\n", human.Count(pageRows), human.Counted(t.rows, "record"), escape(t.file))
		}
		if err := moveInto(w, filepath.Join(f.dir, t.part())); err != nil {
			return err
		}
		fmt.Fprintln(w, "</table>")
	}
	return nil
}

func moveInto(w io.Writer, path string) error {
	part, err := os.Open(path)
	if err != nil {
		return err
	}
	_, err = io.Copy(w, part)
	return cmp.Or(err, part.Close(), os.Remove(path))
}
