package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// readIDs returns the arguments, and then the file's lines that are not empty, without the spaces around them.
func (a commands) readIDs(ids []string, file string) (_ []string, err error) {
	var data []byte
	switch file {
	case "":
	case "-":
		data, err = io.ReadAll(a.Stdin)
	default:
		data, err = os.ReadFile(file)
	}
	if err == nil {
		data, _, err = transform.Bytes(textunicode.BOMOverride(transform.Nop), data)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the IDs: %w", err)
	}
	for line := range strings.FieldsFuncSeq(string(data), func(r rune) bool { return r == '\n' || r == '\r' }) {
		// Files that were joined have a byte-order mark at the start of each.
		if id := strings.TrimSpace(strings.TrimLeft(line, "\ufeff")); id != "" {
			if mark := spreadsheetMark(id, file); mark != "" {
				return nil, fmt.Errorf("ID number %d has %s: save the file with one bare ID on each line, or give the ID as an argument if it is spelled so", len(ids)+1, mark)
			}
			ids = append(ids, id)
		}
	}
	if len(ids) == 0 {
		return nil, errors.New("there is no ID to erase: give some after the subject, or with --from-file")
	}
	if i := slices.IndexFunc(ids, func(id string) bool {
		return strings.TrimSpace(id) == "" || !utf8.ValidString(id) || strings.ContainsFunc(id, unicode.IsControl)
	}); i >= 0 {
		return nil, fmt.Errorf("ID number %d is empty, is not UTF-8 or has a control character such as a tab: correct it, and save a file as UTF-8 with one ID on each line", i+1)
	}
	return ids, nil
}

// spreadsheetMark names what a spreadsheet has left on a line, if anything. Taken as part of a text ID it would match
// no row, and the request would finish with the person still there. Taken off, it might leave someone else's ID.
func spreadsheetMark(line, file string) string {
	const separators = ",;"
	switch {
	case strings.HasPrefix(line, `"`) && strings.HasSuffix(line, `"`):
		return "quotes around it"
	case strings.Trim(line, separators) != line:
		return "a comma or a semicolon at one end"
	case strings.EqualFold(filepath.Ext(file), ".csv") && strings.ContainsAny(line, separators):
		return "several columns"
	case strings.TrimFunc(line, func(r rune) bool { return unicode.Is(unicode.Cf, r) }) != line:
		return "an invisible character at one end"
	}
	return ""
}
