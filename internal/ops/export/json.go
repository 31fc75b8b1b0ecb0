// Package export writes one person's rows as JSON, or as a folder with a page that they can read.
package export

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"strconv"

	"github.com/ebb/ebb/internal/archive/erase"
)

// JSON writes one object, with the rows first and the report last. After a failure it is cut short, and so is not JSON.
func JSON(ctx context.Context, from *erase.Export, w io.Writer) (erase.ExportReport, error) {
	out := bufio.NewWriter(w)
	line, separator := []byte(nil), ""
	_, _ = out.WriteString(`{"rows": [`) // Flush reports any failure
	report, err := from.Read(ctx, func(row erase.ExportedRow) error {
		line, separator = appendRow(append(line[:0], separator...), row), ","
		_, err := out.Write(line)
		return err
	})
	if err == nil {
		end, _ := json.Marshal(report) // it always encodes
		_, _ = out.WriteString("\n], " + string(end[1:]) + "\n")
	}
	if failure := out.Flush(); err == nil {
		err = failure
	}
	return report, err
}

// appendRow adds a row on a new line.
func appendRow(line []byte, row erase.ExportedRow) []byte {
	table, _ := json.Marshal(row.Table) // neither can fail
	values, _ := row.Row.MarshalJSON()
	line = append(append(line, "\n  "+`{"table":`...), table...)
	line = strconv.AppendBool(append(line, `,"archived":`...), row.Archived)
	if row.Partial {
		line = append(line, `,"partial":true`...)
	}
	return append(append(append(line, `,"row":`...), values...), '}')
}
