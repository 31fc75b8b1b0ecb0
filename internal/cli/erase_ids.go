package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/ebb/ebb/internal/archive/erase"
	"github.com/ebb/ebb/internal/human"
	"github.com/ebb/ebb/internal/policy"
)

// readIDs returns the arguments, and then the file's lines that are not empty, without the spaces around them.
func (a commands) readIDs(ids []string, file string, subject *policy.Subject) (_ []string, err error) {
	lines, err := a.readLines(file)
	if err != nil {
		return nil, fmt.Errorf("cannot read the IDs: %w", err)
	}
	if len(ids)+len(lines) > erase.MaxIDs {
		return nil, fmt.Errorf("there are too many IDs for one request: give up to %s at a time", human.Count(erase.MaxIDs))
	}
	for i, line := range lines {
		if mark := spreadsheetMark(line, file); mark != "" {
			return nil, fmt.Errorf("ID number %d has %s: save the file with one bare ID on each line, or give the ID as an argument if it is spelled so", len(ids)+i+1, mark)
		}
	}
	if len(lines) > 0 && isHeading(lines[0], lines[1:], subject) {
		return nil, errors.New("the file's first line looks like a heading: remove it, and give it as an argument if it is an ID")
	}
	if allRounded(lines) {
		return nil, errors.New("each long number in the file has only zeros after its 15th digit, as a spreadsheet rounds them: export the IDs as text, or give them as arguments if they are right")
	}
	if ids = append(ids, lines...); len(ids) == 0 {
		return nil, errors.New("there is no ID to erase: give some after the subject, or with --from-file")
	}
	if i := slices.IndexFunc(ids, func(id string) bool {
		return strings.TrimSpace(id) == "" || !utf8.ValidString(id) || strings.ContainsFunc(id, unicode.IsControl)
	}); i >= 0 {
		return nil, fmt.Errorf("ID number %d is empty, is not UTF-8 or has a control character such as a tab: correct it, and save a file as UTF-8 with one ID on each line", i+1)
	}
	return ids, nil
}

// maxIDFile is ample for the most IDs that one request takes.
const maxIDFile = 32 << 20

// readLines stops at one more than a request takes.
func (a commands) readLines(file string) (lines []string, err error) {
	in := a.Stdin
	switch file {
	case "":
		return nil, nil
	case "-":
	default:
		opened, err := os.Open(file)
		if err != nil {
			return nil, err
		}
		defer opened.Close()
		in = opened
	}
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(in, textunicode.BOMOverride(transform.Nop)), maxIDFile+1))
	for line := range strings.FieldsFuncSeq(string(data), func(r rune) bool { return r == '\n' || r == '\r' }) {
		// Files that were joined have a byte-order mark at the start of each.
		if id := strings.TrimSpace(strings.TrimLeft(line, "\ufeff")); id != "" {
			if lines = append(lines, id); len(lines) > erase.MaxIDs {
				return lines, nil
			}
		}
	}
	if len(data) > maxIDFile {
		return nil, errors.New("the file is larger than 32 MB, and so is no list of IDs for one request")
	}
	return lines, err
}

var (
	scientific   = regexp.MustCompile(`(?i)^-?\d([.,]\d+)?e\+\d+$`)
	longNumber   = regexp.MustCompile(`^[1-9]\d{15,}$`)
	digitsOnly   = regexp.MustCompile(`^\d+$`)
	notLetters   = regexp.MustCompile(`[^\pL\d]+`)
	headingWords = []string{"id", "ids", "uuid", "key", "number", "no", "email", "mail", "address", "login", "username", "name"}
)

func allRounded(lines []string) bool {
	long := slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return !longNumber.MatchString(line) })
	return len(long) > 0 && !slices.ContainsFunc(long, func(line string) bool { return strings.Trim(line[15:], "0") != "" })
}

// isHeading reports whether a first line is made of the subject's own names, or lacks the shape of all the other lines.
func isHeading(first string, rest []string, subject *policy.Subject) bool {
	names := append([]string{subject.Name}, headingWords...)
	for _, entry := range subject.Appearances {
		if names = append(names, entry.Table.Name); entry.ByColumn != nil {
			names = append(names, entry.ByColumn.Name)
		}
	}
	plain := func(text string) string { return notLetters.ReplaceAllString(strings.ToLower(text), "") }
	for i, name := range names {
		names[i] = plain(name)
	}
	if !strings.Contains(first, "@") && regexp.MustCompile(`^(`+strings.Join(names, "|")+`)+s?$`).MatchString(plain(first)) && plain(first) != "" {
		return true
	}
	isOdd := func(shaped func(string) bool) bool {
		return len(rest) > 1 && !shaped(first) && !slices.ContainsFunc(rest, func(line string) bool { return !shaped(line) })
	}
	return isOdd(digitsOnly.MatchString) || isOdd(func(line string) bool { return strings.Contains(line, "@") })
}

// spreadsheetMark names what a spreadsheet has left on a line, if anything. Taken as part of a text ID it would match
// no row, and the request would finish with the person still there. Taken off, it might leave someone else's ID.
func spreadsheetMark(line, file string) string {
	const separators = ",;"
	switch {
	case scientific.MatchString(line):
		return "an exponent, as a spreadsheet rounds a long number"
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
