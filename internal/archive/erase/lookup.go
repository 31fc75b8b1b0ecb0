package erase

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/reads"
	"github.com/ebb/ebb/internal/engine/resolve"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
)

// lookup finds a table's rows by a list of values: people's IDs, or the keys of their erased rows.
// Its SQL reads them from a setting of the transaction, so the engine can run it as a rule's where.
type lookup struct {
	table *catalog.Table
	// terms is the SQL that is compared. columns is nil unless each term is a column.
	terms, columns []string
	// types are those of the values, without their lengths.
	types   []string
	values  [][]string
	setting string
	// inArray means that the one term is an array, any of whose elements may match.
	inArray bool
	// people has, for each value that is an ID, its places in the request.
	people [][]int
}

func columnTerms(table *catalog.Table, columns []string) (terms []string) {
	for _, column := range columns {
		terms = append(terms, postgres.Ident(table.Name, column))
	}
	return terms
}

// from gives the values as ebb_value, counted from 1 by ebb_number.
func (l *lookup) from() string {
	return fmt.Sprintf("jsonb_array_elements(nullif(current_setting('%s', true), '')::jsonb) WITH ORDINALITY AS ebb_values(ebb_value, ebb_number)", l.setting)
}

func (l *lookup) typed() string {
	casts := make([]string, len(l.types))
	for i, sqlType := range l.types {
		casts[i] = fmt.Sprintf("(ebb_value->>%d)::%s", i, sqlType)
	}
	return strings.Join(casts, ", ")
}

func (l *lookup) compared() string { return strings.Join(l.terms, ", ") }

func (l *lookup) where() string {
	if l.inArray {
		return fmt.Sprintf("%s && ARRAY(SELECT %s FROM %s)", l.compared(), l.typed(), l.from())
	}
	return fmt.Sprintf("(%s) IN (SELECT %s FROM %s)", l.compared(), l.typed(), l.from())
}

// narrowedBy is where for the rows that a condition, which may be nil, picks too.
func (l *lookup) narrowedBy(condition *policy.Fragment) string {
	if condition == nil {
		return l.where()
	}
	return l.where() + " AND (" + condition.SQL + ")"
}

// join follows the table in a FROM clause, and puts each row beside the values that it has.
func (l *lookup) join() string {
	if l.inArray {
		return fmt.Sprintf(" CROSS JOIN unnest(%s) AS ebb_element JOIN %s ON ebb_element = %s", l.compared(), l.from(), l.typed())
	}
	return fmt.Sprintf(" JOIN %s ON (%s) = (%s)", l.from(), l.compared(), l.typed())
}

// lengths finds the modifier of a type under which a cast would cut or round a value.
var lengths = regexp.MustCompile(`\([\d,-]+\)`)

// byColumns is a lookup with no values yet.
func byColumns(table *catalog.Table, columns []string, setting string) lookup {
	l := lookup{table: table, columns: columns, terms: columnTerms(table, columns), setting: setting}
	for _, column := range columns {
		sqlType := lengths.ReplaceAllString(table.Column(column).Type, "")
		// With no length, these two names mean a length of one.
		l.types = append(l.types, cmp.Or(map[string]string{"character": "bpchar", "bit": "varbit"}[sqlType], sqlType))
	}
	return l
}

// with is the lookup for other values.
func (l *lookup) with(values [][]string) *lookup {
	other := *l
	other.values, other.people = values, nil
	return &other
}

// renamed is the lookup under a setting of its own, so that one transaction can have both.
func (l *lookup) renamed(suffix string) *lookup {
	other := *l
	other.setting += "_" + suffix
	return &other
}

// on is the lookup for another table that has the same columns.
func (l *lookup) on(table *catalog.Table) *lookup {
	other := *l
	if other.table = table; l.columns != nil {
		other.terms = columnTerms(table, l.columns)
	}
	return &other
}

// only is the lookup for some of the people.
func (l *lookup) only(people format.RowSet) *lookup {
	some := l.with(nil)
	for i, value := range l.values {
		if wanted := slices.DeleteFunc(slices.Clone(l.people[i]), func(person int) bool { return !people.Has(person) }); len(wanted) > 0 {
			some.values, some.people = append(some.values, value), append(some.people, wanted)
		}
	}
	return some
}

// peopleIn returns those who have a live row that meets a condition.
func (l *lookup) peopleIn(ctx context.Context, tx pgx.Tx, where string) (people format.RowSet, err error) {
	found := l.compared()
	if l.inArray {
		found = "unnest(" + found + ")"
	}
	var values []int
	err = tx.QueryRow(ctx, fmt.Sprintf(`
		WITH ebb_found AS MATERIALIZED (SELECT %s FROM %s WHERE %s)
		SELECT ARRAY(SELECT ebb_number - 1 FROM %s WHERE (%s) IN (TABLE ebb_found))`, found, resolve.Aliased(l.table), where, l.from(), l.typed())).Scan(&values)
	for _, value := range values {
		for _, person := range l.people[value] {
			people.Add(person)
		}
	}
	return people, err
}

// selectKeys reads some columns of the live rows that meet a condition, where none is NULL.
func selectKeys(ctx context.Context, tx pgx.Tx, table *catalog.Table, columns []string, where, limit string) ([][]string, error) {
	alias := postgres.Ident(table.Name)
	rows, _ := tx.Query(ctx, fmt.Sprintf("SELECT %s FROM %s WHERE (%s) AND num_nulls(%s) = 0 %s",
		textsOf(alias, columns), resolve.Aliased(table), where, postgres.Idents(alias, columns), limit))
	return pgx.CollectRows(rows, pgx.RowTo[[]string])
}

// supply gives a transaction the values of some lookups.
func supply(ctx context.Context, tx pgx.Tx, lookups ...*lookup) error {
	var settings, lists []string
	for _, l := range lookups {
		list, _ := json.Marshal(append([][]string{}, l.values...)) // strings always encode
		settings, lists = append(settings, l.setting), append(lists, string(list))
	}
	_, err := tx.Exec(ctx, `SELECT count(set_config(name, list, true)) FROM unnest($1::text[], $2::text[]) AS given(name, list)`, settings, lists)
	return err
}

// mentions lists the table's columns that some SQL may read.
func mentions(table *catalog.Table, sql string) []string {
	return reads.Mentioned(table.ColumnNames(), table.Name, sql)
}
