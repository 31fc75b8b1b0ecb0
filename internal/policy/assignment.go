package policy

import (
	"slices"
	"strings"

	"github.com/ebb/ebb/internal/yamlfile"
)

// Assignment is one column that a redaction changes.
type Assignment struct {
	Column ColumnName
	// Value is nil for NULL.
	Value *Fragment
}

var valueKeys = []string{"sql"}

// Assignments reads a mapping of columns to null or {sql: EXPRESSION}.
func (r Reader) Assignments(node *yamlfile.Node) (set []Assignment, err error) {
	if !node.IsMapping() {
		return nil, node.Errorf(`%s must give each column its new value: write it like {ip: null, name: {sql: "'removed'"}}`, node.Name)
	}
	entries, err := node.Entries()
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		column, err := r.keyColumn(entry)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(set, func(a Assignment) bool { return a.Column.Name == column.Name }) {
			return nil, entry.Errorf("column %q is given twice in %s: remove one", column.Name, node.Name)
		}
		value, err := r.assigned(entry)
		if err != nil {
			return nil, err
		}
		set = append(set, Assignment{column, value})
	}
	return set, nil
}

// assigned refuses a bare value, which could be meant as text or as SQL.
func (r Reader) assigned(node *yamlfile.Node) (*Fragment, error) {
	if node.Null {
		return nil, nil
	}
	if node.IsMapping() {
		if _, err := node.Fields(valueKeys); err != nil {
			return nil, err
		}
	}
	if node.Get("sql") == nil {
		return nil, node.Errorf(`column %s needs its new value: write null, or an expression such as {sql: "'removed'"}`, node.Name)
	}
	return r.fragment(node.Get("sql"))
}

// done refuses a constant: true would pass every row as finished, and so change none.
func (r Reader) done(node *yamlfile.Node) (*Fragment, error) {
	done, err := r.fragment(node)
	if err == nil && !done.readsRow() {
		return nil, node.Errorf("done is the same for every row: write SQL that picks the rows that are finished, such as email IS NULL, or remove it")
	}
	return done, err
}

func (r Reader) schema(node *yamlfile.Node) (string, error) {
	name, err := r.table(node)
	if err == nil && (name.Schema != "" || name.Name == "ebb" || strings.HasPrefix(name.Name, "pg_")) {
		err = node.Errorf("%s cannot be %s: name a schema of your own, in which the tables keep their names", node.Name, name)
	}
	return name.Name, err
}

// Fragments lists the SQL that the rule applies to rows of its own table, but for its search fields.
func (r *Rule) Fragments() []*Fragment {
	all := []*Fragment{r.Where, r.Unless, r.Age.Expression, r.Keep.PerRow, r.Done}
	for _, assignment := range r.Set {
		all = append(all, assignment.Value)
	}
	if r.Tombstone != nil {
		all = append(all, r.Tombstone.Where)
	}
	return slices.DeleteFunc(all, func(fragment *Fragment) bool { return fragment == nil })
}
