package erase

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/archive/search"
	"github.com/ebb/ebb/internal/policy"
)

// find returns the archived rows that a lookup and a condition, which may be nil, pick. It also says whose they are.
func (v *verdict) find(ctx context.Context, f tableMatch, by *lookup, where *policy.Fragment) (rows, people format.RowSet, err error) {
	var found [][2]int
	rows, err = v.match(ctx, f, by, func(row, value int) {
		if by.people != nil {
			found = append(found, [2]int{row, value})
		}
	})
	if err == nil {
		rows, err = v.narrow(ctx, f, where, by.columns, rows)
	}
	for _, pair := range found {
		for i := 0; rows.Has(pair[0]) && i < len(by.people[pair[1]]); i++ {
			people.Add(by.people[pair[1]][i])
		}
	}
	return rows, people, err
}

// match returns the archived rows that have one of a lookup's values, and tells which.
func (v *verdict) match(ctx context.Context, f tableMatch, by *lookup, tell func(row, value int)) (rows format.RowSet, err error) {
	if len(by.values) == 0 || f.unsure != "" && v.subject.isOthersTenant(f) {
		return nil, nil
	}
	needed := mentions(f.live, by.compared())
	if by.columns != nil {
		needed = by.columns
	}
	for _, name := range needed {
		if slices.Contains(f.archived.Omitted, name) {
			return nil, doubtf("%s was archived without the column %q, which tells whose a row is, so its segments must expire", f.archived, name)
		}
	}
	if err := v.subject.checkNotReplaced(f, needed); err != nil {
		return nil, err
	}
	if rows, err = v.matchIn(ctx, f, by, needed, tell); err != nil {
		return nil, err
	}
	return rows, v.checkFormerNames(ctx, f, by, needed, rows)
}

// matchIn is match for the places that f gives the needed columns.
func (v *verdict) matchIn(ctx context.Context, f tableMatch, by *lookup, needed []string, tell func(row, value int)) (rows format.RowSet, err error) {
	had, places := f.placesOf(needed)
	if len(had) == 0 || by.columns != nil && len(had) < len(needed) {
		if f.unsure == "" {
			v.notes = append(v.notes, fmt.Sprintf("some rows of %s were archived before it had the columns by which the subject finds them, and stay", f.archived))
		}
		return nil, nil
	}
	for i, name := range had {
		if was := f.archived.Columns[places[i]].Type; f.unsure == "" && search.TypeFamily(was) != search.TypeFamily(f.cast(name)) {
			v.notes = append(v.notes, fmt.Sprintf("the column %q of %s was once %s, and any archived value that a migration has converted since is not found", name, f.archived, was))
		}
	}
	see := func(row, value int) {
		rows.Add(row)
		tell(row, value)
	}
	folds := slices.ContainsFunc(by.types, func(sqlType string) bool { return format.Folding(sqlType) != nil })
	if by.columns != nil && !folds && !slices.ContainsFunc(had, func(name string) bool { return !f.comparesAsText(name) }) {
		err = v.findByText(ctx, f, by, places, see)
	} else {
		err = v.findByServer(ctx, f, by, had, see)
	}
	if err == nil && f.unsure != "" && rows.Count() > 0 {
		return nil, f.unsure
	}
	return rows, err
}

// findByText reads only the compared columns, and no file at all where the manifest's bounds rule the values out.
// It passes over the row groups that the file's statistics and bloom filters rule out.
func (v *verdict) findByText(ctx context.Context, f tableMatch, by *lookup, places []int, see func(row, value int)) error {
	bounds, bounded := f.archived.Bounds[f.archived.Columns[places[0]].Name]
	keyer, wanted := format.NewKeyer(f.archived, places), map[string]int{}
	texts := make([][]byte, len(places))
	var firsts []string
	for number, value := range by.values {
		if n, err := strconv.ParseInt(value[0], 10, 64); bounded && err == nil && (n < bounds[0] || n > bounds[1]) {
			continue
		}
		for i := range texts {
			texts[i] = []byte(value[i])
		}
		key, _ := keyer.Key(texts)
		wanted[string(key)], firsts = number, append(firsts, value[0])
	}
	if len(wanted) == 0 {
		return nil
	}
	file, err := format.OpenLazily(ctx, v.Store, f.archived)
	if err != nil {
		return err
	}
	defer file.Close()
	possible, err := file.MayHaveText(places[0], firsts)
	if err != nil {
		return err
	}
	return file.ScanText(ctx, places, possible, func(row int, texts [][]byte) error {
		key, _ := keyer.Key(texts)
		if number, found := wanted[string(key)]; found {
			see(row, number)
		}
		return nil
	})
}

func (v *verdict) findByServer(ctx context.Context, f tableMatch, by *lookup, columns []string, see func(row, value int)) error {
	return v.evaluate(ctx, f, columns, format.AllRows(f.archived.Rows), func(tx pgx.Tx, from string, args []any, numbers []int) error {
		if err := supply(ctx, tx, by); err != nil {
			return err
		}
		// The planner takes both sides for small, and would compare each row with each value.
		if _, err := tx.Exec(ctx, `SET LOCAL enable_nestloop = off`); err != nil {
			return err
		}
		var row, value int
		rows, _ := tx.Query(ctx, fmt.Sprintf("SELECT ebb_n, ebb_number - 1 FROM %s%s", from, by.join()), args...)
		_, err := pgx.ForEachRow(rows, []any{&row, &value}, func() error {
			see(numbers[row], value)
			return nil
		})
		return err
	})
}

// narrow returns those of some rows, which were found by some columns, that a where picks.
func (v *verdict) narrow(ctx context.Context, f tableMatch, where *policy.Fragment, columns []string, joined format.RowSet) (rows format.RowSet, err error) {
	if where == nil || joined.Count() == 0 {
		return joined, nil
	}
	needed := append(mentions(f.live, where.SQL), columns...)
	if err := v.subject.checkNotReplaced(f, needed); err != nil {
		return nil, err
	}
	err = v.evaluate(ctx, f, slices.Compact(slices.Sorted(slices.Values(needed))), joined, func(tx pgx.Tx, from string, args []any, numbers []int) error {
		var i int
		picked, _ := tx.Query(ctx, fmt.Sprintf("SELECT ebb_n FROM %s WHERE (%s)", from, where.SQL), args...)
		_, err := pgx.ForEachRow(picked, []any{&i}, func() error {
			rows.Add(numbers[i])
			return nil
		})
		return err
	})
	return rows, err
}

// isOthersTenant reports whether an archived table was that of a tenant which the request is not about.
func (s *subject) isOthersTenant(f tableMatch) bool {
	schema := f.archived.Schema
	if schema == f.live.Schema || !s.policy.IsTenant(schema) {
		return false
	}
	return !s.IsAbout(schema) || !slices.ContainsFunc(s.written.Appearances, func(entry policy.Appearance) bool { return entry.Matches(schema) })
}
