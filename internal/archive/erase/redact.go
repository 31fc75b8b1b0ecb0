package erase

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/parquet-go/parquet-go"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/archive/search"
	"github.com/ebb/ebb/internal/postgres"
)

// redaction is the people's rows in one archived table, whose columns are to change.
type redaction struct {
	tableMatch
	place *place
	rows  format.RowSet
}

// newValues has the values that change, by row and by place.
type newValues map[int]map[int]parquet.Value

func (n newValues) rows() (rows format.RowSet) {
	for row := range n {
		rows.Add(row)
	}
	return rows
}

// changes works out what a redaction writes into some of its rows. A row that it would leave as it is has no entry.
func (v *verdict) changes(ctx context.Context, r redaction, rows format.RowSet) (newValues, error) {
	var places []int
	var assigned, selected []string
	read, due := "", "true"
	if r.place.Done != nil {
		read, due = r.place.Done.SQL, "("+r.place.Done.SQL+") IS NOT TRUE"
	}
	for _, assignment := range r.place.Set {
		if err := r.checkNotRenamed([]string{assignment.Column.Name}); err != nil {
			return nil, err
		}
		place, archived := r.places[assignment.Column.Name]
		if !archived || slices.Contains(places, place) {
			continue
		}
		column, value := r.archived.Columns[place], "NULL"
		sqlType, _, err := column.SQLType(ctx, v.pool)
		if err != nil {
			return nil, err
		}
		if assignment.Value != nil {
			value = assignment.Value.SQL
		}
		places, read = append(places, place), read+"; "+postgres.Ident(assignment.Column.Name)+"; "+value
		assigned, selected = append(assigned, fmt.Sprintf("(%s)::%s AS %s", value, sqlType, postgres.Ident(column.Name))), append(selected, column.SelectSQL("ebb_new"))
	}
	values, err := v.droppedValues(ctx, r, rows)
	if err != nil || len(places) == 0 || rows.Count() == 0 {
		return values, err
	}
	dropped := values
	values = newValues{}
	err = v.evaluate(ctx, r.tableMatch, mentions(r.live, read), rows, func(tx pgx.Tx, from string, args []any, numbers []int) error {
		if r.place.inArray {
			if err := supply(ctx, tx, &r.place.lookup); err != nil {
				return err
			}
		}
		sql := fmt.Sprintf("SELECT ebb_n, %s FROM (SELECT ebb_n, %s FROM %s WHERE %s OFFSET 0) AS ebb_new", strings.Join(selected, ", "), strings.Join(assigned, ", "), from, due)
		result, _ := tx.Query(ctx, sql, slices.Concat([]any{pgx.QueryResultFormats{pgtype.BinaryFormatCode}}, args)...)
		var i int
		_, err := pgx.ForEachRow(result, append([]any{&i}, make([]any, len(places))...), func() (err error) {
			values[numbers[i]], err = r.encode(places, result.RawValues()[1:])
			return err
		})
		return err
	})
	if err == nil {
		err = v.dropUnchanged(ctx, r.archived, places, values)
	}
	for row, nulls := range dropped {
		maps.Copy(nulls, values[row])
		values[row] = nulls
	}
	return values, err
}

// droppedValues empties the columns that only the archive still has, as the entry says, and waits where it does not say.
func (v *verdict) droppedValues(ctx context.Context, r redaction, rows format.RowSet) (newValues, error) {
	values := newValues{}
	for place, column := range r.archived.Columns {
		erased, decided := r.place.Dropped[column.Name]
		if r.place.unlinks || r.place.inArray || decided && !erased || column.Generated || v.holdsTogether(r.slot, place) || slices.Contains(slices.Collect(maps.Values(r.places)), place) {
			continue
		}
		err := v.contents.Scan(ctx, r.slot, []int{place}, rows, func(row int, texts [][]byte) error {
			switch {
			case texts[0] == nil:
			case !decided:
				v.wait("archived rows of %s have the column %s, which the table has lost: give its entry dropped_columns: {%[2]s: erase} or {%[2]s: keep}", r.live, postgres.Ident(column.Name))
			case values[row] == nil:
				values[row] = map[int]parquet.Value{place: parquet.NullValue()}
			default:
				values[row][place] = parquet.NullValue()
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return values, nil
}

// holdsTogether reports whether a column is one that a segment cannot do without: of the key, a join or the age.
func (v *verdict) holdsTogether(slot, place int) bool {
	table := v.segment.Tables[slot]
	name := table.Columns[place].Name
	return slot == 0 && v.segment.Age != nil && v.segment.Age.Column == name || slices.Contains(table.Key, name) || v.joins(slot, place)
}

// clearDerived empties the columns that a trigger makes of the redacted ones, and so changes in a live row.
func (v *verdict) clearDerived(r redaction, values map[int]parquet.Value) {
	had, places := r.placesOf(r.place.derived)
	for i, place := range places {
		switch _, isSet := values[place]; {
		case isSet || v.holdsTogether(r.slot, place) || slices.Contains(impersonalTypes, r.live.Column(had[i]).BaseType):
		case r.live.Column(had[i]).NotNull && search.TypeFamily(r.archived.Columns[place].Type) == search.TypeFamily("text"):
			values[place] = parquet.ByteArrayValue([]byte{})
		default:
			values[place] = parquet.NullValue()
		}
	}
}

func (r redaction) encode(places []int, wires [][]byte) (map[int]parquet.Value, error) {
	values := map[int]parquet.Value{}
	for i, place := range places {
		values[place] = parquet.NullValue()
		if wires[i] == nil {
			continue
		}
		codec, err := r.archived.Columns[place].Codec()
		if err == nil {
			values[place], err = codec.Encode(bytes.Clone(wires[i]))
		}
		if err != nil {
			return nil, doubtf("the new value of %q does not fit the archived column of %s: set another", r.archived.Columns[place].Name, r.archived)
		}
	}
	return values, nil
}

func (v *verdict) dropUnchanged(ctx context.Context, table format.Table, places []int, values newValues) error {
	file, err := format.OpenLazily(ctx, v.Store, table)
	if err != nil {
		return err
	}
	defer file.Close()
	return file.Scan(ctx, places, values.rows(), func(row int, old []parquet.Value) error {
		for i, place := range places {
			if value := values[row][place]; value.IsNull() == old[i].IsNull() && bytes.Equal(value.Bytes(), old[i].Bytes()) {
				delete(values[row], place)
			}
		}
		if len(values[row]) == 0 {
			delete(values, row)
		}
		return nil
	})
}

// joins reports whether units hang together by one of a table's columns.
func (v *verdict) joins(slot, place int) bool {
	name := v.segment.Tables[slot].Columns[place].Name
	return slices.ContainsFunc(v.segment.Joins, func(join format.Join) bool {
		return join.Table == slot && slices.Contains(join.Columns, name) || v.segment.SlotOf(join.Parent) == slot && slices.Contains(join.ParentColumns, name)
	})
}

// breaksUnit reports whether a row's new values would part it from its parent or its children.
func (v *verdict) breaksUnit(slot int, values map[int]parquet.Value) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(values)), func(place int) bool { return v.joins(slot, place) })
}

// clearGenerated empties a redacted row's generated and full-text columns, which may be made of what it lost. A restore computes them anew.
func (v *verdict) clearGenerated(slot int, values map[int]parquet.Value) {
	table := v.segment.Tables[slot]
	for place, column := range table.Columns {
		if column.Generated && !v.holdsTogether(slot, place) {
			values[place] = parquet.NullValue()
		} else if _, isSet := values[place]; !isSet && strings.HasSuffix(column.Type, "tsvector") {
			values[place] = parquet.ByteArrayValue([]byte{})
		}
	}
}
