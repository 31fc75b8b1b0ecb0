package archive

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/parquet-go/parquet-go"

	"github.com/ebb/ebb/internal/plan"
	"github.com/ebb/ebb/internal/policy"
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
	searchRow = iota
	searchAge
	searchFields
)

// searchKey does not end in .parquet, so that a glob over the whole archive finds only data.
func searchKey(rule, segment string) string {
	return path.Join("_search", rule, segment+"."+strings.ToLower(rand.Text()[:6])+".search")
}

func fieldsOf(rule *policy.Rule) []Field {
	fields := []Field{}
	for _, field := range rule.Search {
		fields = append(fields, Field{Name: field.Name, SQL: field.Value.SQL})
	}
	return fields
}

func (f Field) same(other Field) bool { return f.Name == other.Name && f.SQL == other.SQL }

// searchDataOf leaves the search file out where the root rows alone tell the units and their ages.
func searchDataOf(rule *plan.Rule, root Table) (*AgeColumn, *Search) {
	var age *AgeColumn
	if column := rule.Age.Column; column != nil {
		age = &AgeColumn{Column: column.Name, UnitNanos: int64(rule.Age.Unit), TimeZone: rule.Age.TimeZone}
		if _, err := age.reader(root); err != nil {
			age = nil
		}
	}
	nests := slices.ContainsFunc(rule.Nodes[1:], func(node *plan.Node) bool { return node.Slot == 0 })
	if age != nil && len(rule.Search) == 0 && !nests {
		return age, nil
	}
	return age, &Search{Fields: fieldsOf(rule.Rule)}
}

func (s *Search) table() Table {
	columns := []Column{{Name: "$row", Encoding: "int32"}, {Name: "$age", Encoding: "timestamptz"}}
	for _, field := range s.Fields {
		columns = append(columns, Column{Name: field.Name, Encoding: encodingText})
	}
	return Table{Columns: columns, File: s.File}
}

// selectSQL selects the fields, each after a comma.
func (s *Search) selectSQL() (list string) {
	for _, field := range s.Fields {
		list += ", (" + field.SQL + ")::text"
	}
	return list
}

// findTypes asks once for the type that each field has on the rows of a FROM clause.
func (s *Search) findTypes(ctx context.Context, tx pgx.Tx, from string, args ...any) error {
	for i := range s.Fields {
		if field := &s.Fields[i]; field.Type == "" {
			sql := fmt.Sprintf("SELECT format_type(pg_typeof((SELECT (%s) FROM %s LIMIT 0)), -1)", field.SQL, from)
			if err := tx.QueryRow(ctx, sql, args...).Scan(&field.Type); err != nil {
				return fmt.Errorf("search field %s: %w", field.Name, err)
			}
		}
	}
	return nil
}

// searchWriter spools a search file.
type searchWriter struct {
	search *Search
	file   *fileWriter
	folds  []func([]byte) []byte
	row    parquet.Row
}

func newSearchWriter(search *Search) (*searchWriter, error) {
	table := search.table()
	file, err := newFileWriter(table.Columns, nil, table.ColumnNames()[searchFields:]...)
	return &searchWriter{search: search, file: file}, err
}

func (w *searchWriter) add(root int, age parquet.Value, fields [][]byte) error {
	for _, field := range w.search.Fields[len(w.folds):] {
		w.folds = append(w.folds, folding(field.Type))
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
		if w.row[i] = value.Level(0, 1, i); value.IsNull() {
			w.row[i] = value.Level(0, 0, i)
		}
	}
	return w.file.add(w.row)
}

// copySearch fills the draft's search file from that of a segment of which it takes these root rows.
func (d *draft) copySearch(ctx context.Context, store Store, old *Search, taken bitmap) error {
	if old == nil {
		return nil
	}
	renumbered := map[int32]int32{}
	for n := range RowSet(taken).All() {
		renumbered[int32(n)] = int32(len(renumbered))
	}
	return readFile(ctx, store, old.File, func(_ int, row parquet.Row) error {
		number, ok := renumbered[row[searchRow].Int32()]
		if !ok {
			return nil
		}
		row[searchRow] = parquet.Int32Value(number).Level(0, 1, searchRow)
		return d.search.file.add(row)
	})
}

// AgeColumn says how a column of the root rows gives their units' ages.
type AgeColumn struct {
	Column string `json:"column"`
	// UnitNanos is the step of an integer, and TimeZone the zone of a timestamp or a date.
	UnitNanos int64  `json:"unit_ns,omitempty"`
	TimeZone  string `json:"time_zone,omitempty"`
}

// reader returns what turns the column's values into moments.
func (a *AgeColumn) reader(root Table) (func(parquet.Value) time.Time, error) {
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
			return time.Unix(integerOf(v)/perSecond, integerOf(v)%perSecond*a.UnitNanos).UTC()
		}, nil
	}
	return nil, fmt.Errorf("column %q cannot give an age", a.Column)
}
