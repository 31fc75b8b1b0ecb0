// Package views writes the SQL with which other programs read exactly what an archive holds.
package views

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/archive/search"
)

// View is one archived table.
type View struct {
	Schema, Name string
	// parts are in the order in which they were archived.
	parts []part
}

// part is one data file.
type part struct {
	location string
	table    format.Table
	// database is where the table's OID holds, and names has what the view calls each of its columns.
	database string
	names    []string
	// rows are those that count, or nil if all do.
	rows format.RowSet
}

// Of returns a view for each table of some rules, or of all if there are none, with the rows that a search finds.
// It also names the segments of which nobody can tell whether all their rows have left the database.
func Of(ctx context.Context, r *search.Reader, rules []string) (views []*View, unsure []string, err error) {
	if len(rules) == 0 {
		found, err := r.Survey(ctx)
		if err != nil {
			return nil, nil, err
		}
		if len(found.Faults) > 0 {
			return nil, nil, found.Faults[0]
		}
		for _, segment := range found.Segments {
			if !segment.Undo {
				rules = append(rules, segment.Rule)
			}
		}
	}
	root := rootOf(r.Store.URL())
	for _, rule := range slices.Compact(slices.Sorted(slices.Values(rules))) {
		selection, err := r.Select(ctx, search.Query{Rule: rule})
		if err != nil {
			return nil, nil, err
		}
		for _, pick := range selection.Picks {
			rows, err := rowsOf(ctx, r, pick)
			if err != nil {
				return nil, nil, err
			}
			if pick.Unsure() {
				unsure = append(unsure, pick.Manifest.Segment)
			}
			for slot, table := range pick.Tables {
				views = add(views, part{location: root + table.Path, table: table, database: pick.Database, rows: rows[slot]})
			}
		}
	}
	for _, v := range views {
		v.nameColumns()
	}
	return views, unsure, nil
}

func add(views []*View, p part) []*View {
	switch p.rows.Count() {
	case 0:
		return views
	case p.table.Rows:
		p.rows = nil
	}
	i := slices.IndexFunc(views, func(v *View) bool { return v.Schema == p.table.Schema && v.Name == p.table.Name })
	if i < 0 {
		i, views = len(views), append(views, &View{Schema: p.table.Schema, Name: p.table.Name})
	}
	views[i].parts = append(views[i].parts, p)
	return views
}

// rowsOf returns the rows of a pick's units, table by table. It reads files only if some rows may not count.
func rowsOf(ctx context.Context, r *search.Reader, pick *search.Pick) ([]format.RowSet, error) {
	rows := make([]format.RowSet, len(pick.Tables))
	if pick.Sealed && pick.Roots.Count() == pick.Tables[0].Rows {
		for slot, table := range pick.Tables {
			rows[slot] = format.AllRows(table.Rows)
		}
		return rows, nil
	}
	contents, err := r.Load(ctx, pick)
	if err != nil {
		return nil, err
	}
	defer contents.Close()
	if whole, err := contents.Whole(ctx); whole != nil || err != nil {
		return whole, err
	}
	groups, err := contents.Groups(ctx)
	for _, group := range groups {
		for _, place := range group.Rows {
			rows[place.Slot].Add(place.Row)
		}
	}
	return rows, err
}

// rootOf returns what goes before a file's key. A bucket's options mean nothing to other programs.
func rootOf(url string) string {
	if strings.Contains(url, "://") && !strings.HasPrefix(url, "/") {
		url, _, _ = strings.Cut(url, "?")
	}
	return strings.TrimSuffix(url, "/") + "/"
}

// groups gathers the whole files that have the same columns, so that one scan reads them. The newest come first.
func (v *View) groups() (groups [][]part) {
	sameColumn := func(a, b format.Column) bool {
		return a.Name == b.Name && a.Encoding == b.Encoding && a.Precision == b.Precision && a.Scale == b.Scale
	}
	for _, p := range slices.Backward(v.parts) {
		i := slices.IndexFunc(groups, func(group []part) bool {
			return p.rows == nil && group[0].rows == nil && slices.Equal(p.names, group[0].names) && slices.EqualFunc(p.table.Columns, group[0].table.Columns, sameColumn)
		})
		if i < 0 {
			i, groups = len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], p)
	}
	return groups
}

// encodings lists the encodings that each column has in the view's files.
func (v *View) encodings() map[string][]string {
	of := map[string][]string{}
	for _, p := range v.parts {
		for i, column := range p.table.Columns {
			if name := p.names[i]; !slices.Contains(of[name], column.Encoding) {
				of[name] = append(of[name], column.Encoding)
			}
		}
	}
	return of
}

// checkDistinct refuses two views of which one would replace the other, since both programs ignore case in names.
func checkDistinct(views []*View, nameOf func(*View) string) error {
	taken := map[string]bool{}
	for _, v := range views {
		name := strings.ToLower(nameOf(v))
		if taken[name] {
			return fmt.Errorf("two tables would get a view named %s: choose one of their rules with --rule", name)
		}
		taken[name] = true
	}
	return nil
}

// rowTest lists the rows that count, or the others if those are fewer.
func (p part) rowTest() string {
	test, rows := "IN", p.rows
	if others := format.AllRows(p.table.Rows).Without(rows); others.Count() < rows.Count() {
		test, rows = "NOT IN", others
	}
	var numbers []string
	for n := range rows.All() {
		numbers = append(numbers, strconv.Itoa(n))
	}
	return test + " (" + strings.Join(numbers, ", ") + ")"
}
