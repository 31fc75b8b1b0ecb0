package export

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/ebb/ebb/internal/archive/erase"
	"github.com/ebb/ebb/internal/policy"
)

// The files that every folder has. No table's can have such a name, since those have a schema and a dot in front.
const (
	pageFile   = "index.html"
	reportFile = "export.json"
)

// folder is an export in the making.
type folder struct {
	dir    string
	tables map[string]*table
	// taken has the names of the tables' files in small letters, as some file systems compare them.
	taken map[string]bool
	// Only the files of the current table are open, since there may be thousands of tables.
	current    *table
	rows, html *file
	line       []byte
}

// table is what has been written of one table. Its part of the page waits in a file of its own.
type table struct {
	file string
	rows int64
	// heading is the last one in its part of the page.
	heading string
}

func (t *table) part() string { return t.file + ".part" }

// CheckFolder refuses a path at which no new folder can be made. The error is a *policy.Error.
func CheckFolder(path string) error {
	if _, err := os.Lstat(path); err == nil {
		return policy.Position{}.Errorf("%s exists already, and an export overwrites nothing: give --out a new name", path)
	}
	if parent, err := os.Stat(filepath.Dir(filepath.Clean(path))); err != nil || !parent.IsDir() {
		return policy.Position{}.Errorf("there is no folder in which to make %s: create that first, or give --out another name", path)
	}
	return nil
}

// Folder writes a new folder that only the user can read. It has its name only once all is written.
func Folder(ctx context.Context, from *erase.Export, path string) (report erase.ExportReport, err error) {
	if err := CheckFolder(path); err != nil {
		return report, err
	}
	path = filepath.Clean(path)
	f := &folder{tables: map[string]*table{}, taken: map[string]bool{}}
	if f.dir, err = os.MkdirTemp(filepath.Dir(path), filepath.Base(path)+".unfinished-"); err != nil {
		return report, fmt.Errorf("cannot make the export's folder (%w): give --out a place where you may write", err)
	}
	report, err = from.Read(ctx, f.add)
	if err = cmp.Or(err, f.closeTable()); err == nil {
		err = f.finish(report)
	}
	if err == nil {
		if err = os.Rename(f.dir, path); errors.Is(err, fs.ErrExist) {
			err = cmp.Or(CheckFolder(path), err)
		}
	}
	if err != nil {
		return report, errors.Join(err, os.RemoveAll(f.dir))
	}
	return report, nil
}

func (f *folder) add(row erase.ExportedRow) error {
	if err := f.openTable(row.Table); err != nil {
		return err
	}
	t, separator := f.current, byte(',')
	if t.rows++; t.rows == 1 {
		separator = '['
	}
	if t.rows <= pageRows {
		t.addToPage(f.html.Writer, row)
	}
	f.line = appendRow(append(f.line[:0], separator), row)
	_, err := f.rows.Write(f.line)
	return err
}

func (f *folder) openTable(name string) (err error) {
	t := f.table(name)
	if t == f.current {
		return nil
	}
	if err := f.closeTable(); err != nil {
		return err
	}
	if f.rows, err = f.open(t.file); err != nil {
		return err
	}
	if f.html, err = f.open(t.part()); err != nil {
		return errors.Join(err, f.rows.close())
	}
	f.current = t
	return nil
}

func (f *folder) closeTable() error {
	if f.current == nil {
		return nil
	}
	f.current = nil
	return cmp.Or(f.rows.close(), f.html.close())
}

// unsafeInNames is whatever could mean something in a path or a link.
var unsafeInNames = regexp.MustCompile(`[^\pL\pN_.-]+|^[.-]+`)

// mostNameRunes keeps a name within 255 bytes.
const mostNameRunes = 60

func (f *folder) table(name string) *table {
	if f.tables[name] == nil {
		plain := []rune(unsafeInNames.ReplaceAllString(strings.ReplaceAll(name, `"`, ""), "_"))
		base := string(plain[:min(len(plain), mostNameRunes)])
		file := base + ".json"
		for n := 2; f.taken[strings.ToLower(file)]; n++ {
			file = fmt.Sprintf("%s-%d.json", base, n)
		}
		f.tables[name], f.taken[strings.ToLower(file)] = &table{file: file}, true
	}
	return f.tables[name]
}

// finish ends each table's file, and writes the report and the page.
func (f *folder) finish(report erase.ExportReport) error {
	for _, counts := range report.Tables {
		t, end := f.table(counts.Table), "\n]\n"
		if t.rows == 0 {
			end = "[]\n"
		}
		if err := f.end(t.file, func(w *bufio.Writer) error { _, err := w.WriteString(end); return err }); err != nil {
			return err
		}
	}
	err := f.end(reportFile, func(w *bufio.Writer) error {
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		return encoder.Encode(report)
	})
	if err != nil {
		return err
	}
	return f.end(pageFile, func(w *bufio.Writer) error { return f.writePage(w, report) })
}

// end adds the last bytes to a file, and has all of it on disk before the folder gets its name.
func (f *folder) end(name string, write func(*bufio.Writer) error) error {
	out, err := f.open(name)
	if err != nil {
		return err
	}
	return cmp.Or(write(out.Writer), out.Flush(), out.file.Sync(), out.close())
}

// file keeps the first failure of a write until it is closed.
type file struct {
	*bufio.Writer
	file *os.File
}

func (f *folder) open(name string) (*file, error) {
	opened, err := os.OpenFile(filepath.Join(f.dir, name), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	return &file{bufio.NewWriterSize(opened, 64<<10), opened}, nil
}

func (f *file) close() error { return cmp.Or(f.Flush(), f.file.Close()) }
