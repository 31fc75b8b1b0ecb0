package policy

import (
	"slices"

	"github.com/ebb/ebb/internal/yamlfile"
)

var (
	childKeys     = []string{"table", "join", "where", "children", "omit", "tombstone"}
	tombstoneKeys = []string{"table", "columns", "where"}
)

func (r Reader) children(node *yamlfile.Node) ([]Child, error) {
	items, err := node.List()
	if err != nil {
		return nil, err
	}
	var children []Child
	for _, item := range items {
		child, err := r.child(item)
		if err != nil {
			return nil, err
		}
		children = append(children, child)
	}
	return children, nil
}

func (r Reader) child(node *yamlfile.Node) (Child, error) {
	if text, err := node.Text(); err == nil {
		return Child{}, node.Errorf(`a child is a mapping: write "- table: %s"`, text)
	}
	fields, err := node.Fields(childKeys)
	if err != nil {
		return Child{}, err
	}
	if node.Get("table") == nil {
		return Child{}, node.Errorf("this child has no table: add one")
	}
	var child Child
	for _, field := range fields {
		switch field.Name {
		case "table":
			child.Table, err = r.table(field)
		case "join":
			child.Join, err = r.columnPairs(field)
		case "tombstone":
			child.Tombstone, err = r.tombstone(field)
		case "omit":
			child.Omit, err = r.columns(field)
		case "where":
			child.Where, err = r.fragment(field)
		case "children":
			child.Children, err = r.children(field)
		}
		if err != nil {
			return Child{}, err
		}
	}
	return child, nil
}

func (r Reader) tombstone(node *yamlfile.Node) (*Tombstone, error) {
	if _, err := node.Fields(tombstoneKeys); err != nil {
		return nil, err
	}
	for _, key := range []string{"table", "columns"} {
		if node.Get(key) == nil {
			return nil, node.Errorf("tombstone has no %s: write {table: T, columns: {its_column: row_column}}", key)
		}
	}
	table, err := r.table(node.Get("table"))
	if err != nil {
		return nil, err
	}
	tombstone := &Tombstone{Table: table}
	tombstone.Columns, err = r.columnPairs(node.Get("columns"))
	if where := node.Get("where"); where != nil && err == nil {
		tombstone.Where, err = r.fragment(where)
	}
	return tombstone, err
}

func (r Reader) columnPairs(node *yamlfile.Node) ([]ColumnPair, error) {
	entries, err := node.Entries()
	if err != nil {
		return nil, err
	}
	var pairs []ColumnPair
	for _, entry := range entries {
		own, err := r.keyColumn(entry)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(pairs, func(pair ColumnPair) bool { return pair.Own.Name == own.Name }) {
			return nil, entry.Errorf("column %q is given twice in %s: remove one", own.Name, node.Name)
		}
		source, err := r.column(entry)
		if err != nil {
			return nil, err
		}
		pairs = append(pairs, ColumnPair{Own: own, Source: source})
	}
	return pairs, nil
}

// Tombstones lists the rule's own tombstone, and those of its children.
func (r *Rule) Tombstones() []*Tombstone {
	return tombstonesOf(Child{Tombstone: r.Tombstone, Children: r.Children})
}

func tombstonesOf(parent Child) (all []*Tombstone) {
	if parent.Tombstone != nil {
		all = append(all, parent.Tombstone)
	}
	for _, child := range parent.Children {
		all = append(all, tombstonesOf(child)...)
	}
	return all
}

// in returns the tombstone for one tenant. It may be nil.
func (t *Tombstone) in(schema string) *Tombstone {
	if t == nil {
		return nil
	}
	own := *t
	own.Table = qualified(schema, t.Table)[0]
	return &own
}
