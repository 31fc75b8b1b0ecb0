package search

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/parquet-go/parquet-go"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
)

// QueryTimeout bounds each statement that a reader sends.
const QueryTimeout = 5 * time.Minute

// matcher applies one query to segments.
type matcher struct {
	*Reader
	query Query
	// segments are all of the rule's.
	segments []*Segment

	mu     sync.Mutex
	parsed map[typedText][]byte
}

// typedText is a user's value for a column, or for a field if the column has no encoding.
type typedText struct {
	column format.Column
	text   string
}

// match returns the root rows that the query chooses. It opens no file that the manifest rules out.
func (m *matcher) match(ctx context.Context, s *Segment) (rows format.RowSet, err error) {
	if !m.query.overlaps(s.Manifest) {
		return nil, nil
	}
	if len(m.query.Match) > 0 {
		rows = s.Offered(0)
	} else if rows, err = m.roots(ctx, s); err != nil {
		return nil, err
	}
	for name, texts := range m.query.Match {
		if rows.Count() == 0 {
			return nil, nil
		}
		found, err := m.matchName(ctx, s, name, texts)
		if err != nil {
			return nil, err
		}
		rows = rows.Within(found)
	}
	if rows.Count() == 0 || m.query.includes(s.Oldest) && m.query.includes(s.Newest) {
		return rows, nil
	}
	root, err := format.OpenLazily(ctx, m.Store, s.Tables[0])
	if err != nil {
		return nil, err
	}
	defer root.Close()
	var inTime format.RowSet
	err = m.scanAges(ctx, s, root, rows, func(n int, age time.Time) {
		if m.query.includes(age) {
			inTime.Add(n)
		}
	})
	return inTime, err
}

func (m *matcher) matchName(ctx context.Context, s *Segment, name string, texts []string) (format.RowSet, error) {
	var current []format.Field
	if rule := m.policy.Rule(s.Rule); rule != nil {
		current = slices.DeleteFunc(format.FieldsOf(rule), func(f format.Field) bool { return f.Name != name })
	}
	root := s.Tables[0]
	// A field that is just a column compares as that column does.
	plain := name
	if len(current) > 0 {
		plain = current[0].SQL
	}
	if places, ok := root.Places(plain); ok && (len(current) > 0 || slices.Contains(root.Key, name)) {
		collation, err := m.looseCollation(ctx, s, root, root.Columns[places[0]])
		if err != nil {
			return nil, err
		}
		if collation != "" {
			found, err := m.matchCollated(ctx, root, places[0], texts, collation)
			if err != nil {
				return nil, err
			}
			roots, err := m.roots(ctx, s)
			return found.Within(roots), err
		}
	}
	if s.Search != nil {
		for i, field := range s.Search.Fields {
			if field.Name == name && (len(current) == 0 || field.Same(current[0])) {
				return m.matchField(ctx, s, i, texts)
			}
		}
	}
	if slices.Contains(s.Tables[0].Key, name) && (len(current) == 0 || current[0].SQL == name) {
		places, _ := s.Tables[0].Places(name)
		return m.matchKey(ctx, s.Tables[0], places[0], texts)
	}
	if place, ok := m.keyPlace(s, name); ok && len(current) == 0 {
		return m.matchKey(ctx, root, place, texts)
	}
	return nil, fmt.Errorf("segment %s has no search data for %q: have it in the rule's search, and run ebb archive reindex", s.Segment, name)
}

// keyPlace finds a column that is in another segment's key, since a key may have been widened or renamed.
func (m *matcher) keyPlace(s *Segment, name string) (int, bool) {
	for _, other := range m.segments {
		if slices.Contains(other.Tables[0].Key, name) {
			places, ok := other.placesIn(s, []string{name})
			return places[0], ok
		}
	}
	return 0, false
}

func (m *matcher) matchField(ctx context.Context, s *Segment, i int, texts []string) (roots format.RowSet, err error) {
	field := s.Search.Fields[i]
	var wanted []parquet.Value
	for _, text := range texts {
		value, err := m.parse(ctx, typedText{format.Column{Name: field.Name, Type: field.Type}, text})
		if err != nil {
			return nil, err
		}
		if fold := format.Folding(field.Type); fold != nil {
			value = fold(value)
		}
		wanted = append(wanted, parquet.ByteArrayValue(value))
	}
	file, err := format.OpenLazily(ctx, m.Store, s.Search.Table())
	if err != nil {
		return nil, err
	}
	defer file.Close()
	found, err := file.Find(ctx, format.SearchFirstField+i, wanted)
	if err != nil {
		return nil, err
	}
	err = file.Scan(ctx, []int{format.SearchRow}, found, func(_ int, values []parquet.Value) error {
		root, err := s.RootNumber(values[0])
		roots.Add(root)
		return err
	})
	return roots, err
}

func (m *matcher) matchKey(ctx context.Context, table format.Table, place int, texts []string) (found format.RowSet, err error) {
	column := table.Columns[place]
	wanted, err := m.keyValues(ctx, table, column, texts)
	if err != nil || len(wanted) == 0 {
		return nil, err
	}
	file, err := format.OpenLazily(ctx, m.Store, table)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	fold := format.Folding(column.Type)
	if fold == nil || column.Encoding != format.EncodingText {
		return file.Find(ctx, place, wanted)
	}
	// The bloom filter knows only the spelling that was stored.
	err = file.ScanText(ctx, []int{place}, format.AllRows(table.Rows), func(n int, texts [][]byte) error {
		if slices.ContainsFunc(wanted, func(v parquet.Value) bool { return bytes.Equal(fold(v.ByteArray()), fold(texts[0])) }) {
			found.Add(n)
		}
		return nil
	})
	return found, err
}

// keyValues returns those of the user's values that the table's file could hold.
func (m *matcher) keyValues(ctx context.Context, table format.Table, column format.Column, texts []string) (values []parquet.Value, err error) {
	c, err := column.Codec()
	if err != nil {
		return nil, err
	}
	for _, text := range texts {
		wire, err := m.parse(ctx, typedText{column, text})
		if err != nil {
			return nil, err
		}
		if wire == nil {
			continue
		}
		value, err := c.Encode(wire)
		bounds, bounded := table.Bounds[column.Name]
		if err == nil && (!bounded || format.IntegerOf(value) >= bounds[0] && format.IntegerOf(value) <= bounds[1]) {
			values = append(values, value)
		}
	}
	return values, nil
}

// parse has PostgreSQL read a user's value, so that any spelling of it is found. It returns a key's
// wire form or a field's text, and nil for a value that the column could not hold.
func (m *matcher) parse(ctx context.Context, value typedText) ([]byte, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if parsed, ok := m.parsed[value]; ok {
		return parsed, nil
	}
	var parsed []byte
	column := value.column
	err := postgres.Read(ctx, m.pool, QueryTimeout, func(tx pgx.Tx) error {
		if _, err := format.PassRawText(ctx, tx); err != nil {
			return err
		}
		exact, loose, err := column.SQLType(ctx, tx)
		if err != nil {
			return err
		}
		selected := column.SelectSQL("given")
		if column.Encoding == "" {
			selected = postgres.Ident(column.Name) + "::text"
		}
		sql := fmt.Sprintf("SELECT %s FROM (SELECT $1::text::%s AS %s) AS given", selected, exact, postgres.Ident(column.Name))
		if exact != loose && column.Encoding != "" {
			// A cast cuts and rounds silently, and would find another key.
			sql += fmt.Sprintf(" WHERE $1::text::%s = $1::text::%s", exact, loose)
		}
		rows, _ := tx.Query(ctx, sql, pgx.QueryResultFormats{pgtype.BinaryFormatCode}, value.text)
		defer rows.Close()
		for rows.Next() {
			parsed = append([]byte{}, rows.RawValues()[0]...)
		}
		return rows.Err()
	})
	switch code := postgres.Code(err); {
	case code == pgerrcode.NumericValueOutOfRange || code == pgerrcode.CheckViolation:
		// The column may be wider in other segments.
	case pgerrcode.IsDataException(code):
		return nil, policy.Position{}.Errorf("the value for %s is not a valid %s: write it as in SQL, without quotes", column.Name, column.Type)
	case err != nil:
		return nil, err
	}
	m.parsed[value] = parsed
	return parsed, nil
}
