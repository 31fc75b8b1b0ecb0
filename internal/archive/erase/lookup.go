package erase

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/reads"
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
	return fmt.Sprintf("(%s) IN (SELECT %s FROM %s)", l.compared(), l.typed(), l.from())
}

// supply gives a transaction the values.
func (l *lookup) supply(ctx context.Context, tx pgx.Tx) error {
	list, _ := json.Marshal(append([][]string{}, l.values...)) // strings always encode
	_, err := tx.Exec(ctx, `SELECT set_config($1, $2, true) IS NULL`, l.setting, string(list))
	return err
}

// mentions lists the table's columns that some SQL may read.
func mentions(table *catalog.Table, sql string) []string {
	return reads.Mentioned(table.ColumnNames(), table.Name, sql)
}

// spell returns each ID as a type spells it, and the place of the first that does not fit, or -1.
func (s *subject) spell(ctx context.Context, ids []string, loose, exact string) (spelt []string, misfit int, err error) {
	var fits []bool
	err = postgres.Read(ctx, s.pool, postgres.CatalogTimeout, func(tx pgx.Tx) error {
		return tx.QueryRow(ctx, fmt.Sprintf(`
			SELECT array_agg(concat(id::%[1]s) ORDER BY n), array_agg(id::%[2]s = id::%[1]s ORDER BY n) FROM unnest($1::text[]) WITH ORDINALITY AS given(id, n)`,
			loose, exact), ids).Scan(&spelt, &fits)
	})
	if code := postgres.Code(err); !pgerrcode.IsDataException(code) && !pgerrcode.IsIntegrityConstraintViolation(code) {
		return spelt, slices.Index(fits, false), err
	}
	half := len(ids) / 2
	if half == 0 {
		return nil, 0, nil
	}
	if _, misfit, err = s.spell(ctx, ids[:half], loose, exact); misfit >= 0 || err != nil {
		return nil, misfit, err
	}
	_, misfit, err = s.spell(ctx, ids[half:], loose, exact)
	return nil, half + misfit, err
}

// spellIDs gives each place its values. Where IDs are kept as text, it also looks for them as the
// other places spell them, or a UUID in capitals would be found in one table and missed in the next.
func (s *subject) spellIDs(ctx context.Context) error {
	spellings := make([][]string, len(s.places))
	for i, at := range s.places {
		spelt, misfit, err := s.spell(ctx, s.ids, at.types[0], at.exactType)
		if err != nil {
			return err
		}
		if misfit >= 0 {
			return at.At.Errorf("ID number %d is not a value of type %s, by which %s knows a %s: correct it", misfit+1, at.exactType, at.table, s.Name)
		}
		spellings[i] = spelt
	}
	for i, at := range s.places {
		numbers := map[string]int{}
		for j, other := range s.places {
			if i != j && (!at.textual || other.textual) {
				continue
			}
			for person, text := range spellings[j] {
				if _, known := numbers[text]; !known {
					numbers[text], at.values, at.people = len(at.values), append(at.values, []string{text}), append(at.people, nil)
				}
				at.people[numbers[text]] = append(at.people[numbers[text]], person)
			}
		}
	}
	return nil
}
