package format

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/parquet-go/parquet-go"

	"github.com/ebb/ebb/internal/archive/storage"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
)

// Search describes a segment's search file, which has one row for each unit.
type Search struct {
	Fields []Field `json:"fields"`
	File
}

// Field is one of a rule's search fields.
type Field struct {
	Name string `json:"name"`
	SQL  string `json:"sql"`
	Type string `json:"type"`
}

// A search file's columns: the number of the unit's root row, its age, and then the fields.
const (
	SearchRow = iota
	searchAge
	SearchFirstField
)

// SearchKey does not end in .parquet, so that a glob over the whole archive finds only data.
func SearchKey(rule, segment string) string {
	return path.Join("_search", rule, segment+"."+strings.ToLower(rand.Text()[:6])+".search")
}

// FieldsOf lists a rule's search fields, without their types.
func FieldsOf(rule *policy.Rule) []Field {
	fields := []Field{}
	for _, field := range rule.Search {
		fields = append(fields, Field{Name: field.Name, SQL: field.Value.SQL})
	}
	return fields
}

// Same reports whether two fields have one name and one expression.
func (f Field) Same(other Field) bool { return f.Name == other.Name && f.SQL == other.SQL }

// Table describes the search file's columns.
func (s *Search) Table() Table {
	columns := []Column{{Name: "$row", Encoding: "int32"}, {Name: "$age", Encoding: "timestamptz"}}
	for _, field := range s.Fields {
		columns = append(columns, Column{Name: field.Name, Encoding: EncodingText})
	}
	return Table{Columns: columns, File: s.File}
}

// SelectSQL selects the fields, each after a comma.
func (s *Search) SelectSQL() (list string) {
	for _, field := range s.Fields {
		list += ", (" + field.SQL + ")::text"
	}
	return list
}

// FindTypes asks once for the type that each field has on the rows of a FROM clause.
func (s *Search) FindTypes(ctx context.Context, tx pgx.Tx, from string, args ...any) error {
	for i := range s.Fields {
		if field := &s.Fields[i]; field.Type == "" {
			sql := fmt.Sprintf("SELECT %s FROM pg_typeof((SELECT (%s) FROM %s LIMIT 0)) AS ebb_type", postgres.TypeNameSQL("ebb_type", "-1"), field.SQL, from)
			if err := tx.QueryRow(ctx, sql, args...).Scan(&field.Type); err != nil {
				return fmt.Errorf("search field %s: %w", field.Name, err)
			}
		}
	}
	return nil
}

// SearchWriter spools a search file.
type SearchWriter struct {
	Search *Search
	File   *FileWriter
	folds  []func([]byte) []byte
	row    parquet.Row
}

// NewSearchWriter starts a search file.
func NewSearchWriter(search *Search) (*SearchWriter, error) {
	table := search.Table()
	file, err := NewFileWriter(table.Columns, nil, table.ColumnNames()[SearchFirstField:]...)
	return &SearchWriter{Search: search, File: file}, err
}

// Add adds a unit: the number of its root row, its age and its fields' texts.
func (w *SearchWriter) Add(root int, age parquet.Value, fields [][]byte) error {
	for _, field := range w.Search.Fields[len(w.folds):] {
		w.folds = append(w.folds, Folding(field.Type))
	}
	w.row = append(w.row[:0], parquet.Int32Value(int32(root)), age)
	for i, text := range fields {
		var value parquet.Value
		if text != nil && w.folds[i] != nil {
			value = parquet.ByteArrayValue(w.folds[i](text))
		} else if text != nil {
			value = parquet.ByteArrayValue(text)
		}
		w.row = append(w.row, value)
	}
	for i, value := range w.row {
		w.row[i] = value.Level(0, 1, i)
		if value.IsNull() {
			w.row[i] = value.Level(0, 0, i)
		}
	}
	return w.File.Add(w.row)
}

// AgeColumn says how a column of the root rows gives their units' ages.
type AgeColumn struct {
	Column string `json:"column"`
	// UnitNanos is the step of an integer, and TimeZone the zone of a timestamp or a date.
	UnitNanos int64  `json:"unit_ns,omitempty"`
	TimeZone  string `json:"time_zone,omitempty"`
}

// Reader returns what turns the column's values into moments.
func (a *AgeColumn) Reader(root Table) (func(parquet.Value) time.Time, error) {
	places, ok := root.Places(a.Column)
	zone, err := time.LoadLocation(a.TimeZone)
	if !ok || err != nil {
		return nil, cmp.Or(err, fmt.Errorf("it has no column %q for the age", a.Column))
	}
	inZone := func(t time.Time) time.Time {
		return time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), t.Nanosecond(), zone).UTC()
	}
	switch column := root.Columns[places[0]]; {
	case column.Encoding == "timestamptz":
		return func(v parquet.Value) time.Time { return time.UnixMicro(v.Int64()).UTC() }, nil
	case column.Encoding == "timestamp":
		return func(v parquet.Value) time.Time { return inZone(time.UnixMicro(v.Int64()).UTC()) }, nil
	case column.Encoding == "date":
		return func(v parquet.Value) time.Time { return inZone(dayOf(v)) }, nil
	case column.Integer() && a.UnitNanos > 0 && a.UnitNanos <= int64(time.Second):
		perSecond := int64(time.Second) / a.UnitNanos
		return func(v parquet.Value) time.Time {
			return time.Unix(IntegerOf(v)/perSecond, IntegerOf(v)%perSecond*a.UnitNanos).UTC()
		}, nil
	}
	return nil, fmt.Errorf("column %q cannot give an age", a.Column)
}

// ScanSearch shows the root row and the age of each unit in the search file.
func (m *Manifest) ScanSearch(ctx context.Context, store storage.Reader, see func(root int, age parquet.Value)) error {
	file, err := OpenChecked(ctx, store, m.Search.Table())
	if err != nil {
		return err
	}
	defer file.Close()
	return file.Scan(ctx, []int{SearchRow, searchAge}, AllRows(m.Search.Rows), func(_ int, values []parquet.Value) error {
		root, err := m.RootNumber(values[0])
		if err == nil {
			see(root, values[1])
		}
		return err
	})
}

// RootNumber reads a row number from the search file, and refuses one that the segment lacks.
func (m *Manifest) RootNumber(v parquet.Value) (int, error) {
	if n := IntegerOf(v); n >= 0 && n < m.Tables[0].Rows {
		return int(n), nil
	}
	return 0, Damaged(m.Search.Path, fmt.Sprintf("it names row %d, which the segment lacks", IntegerOf(v)))
}
