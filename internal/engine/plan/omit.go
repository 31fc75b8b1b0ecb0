package plan

import (
	"slices"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/resolve"
	"github.com/ebb/ebb/internal/policy"
)

// omittedNames lists what the policy omits from a table, at any of its places in the unit.
func (r *Rule) omittedNames(slot int) (names []policy.ColumnName) {
	if slot == 0 {
		names = slices.Clone(r.Omit)
	}
	for _, node := range r.Nodes[1:] {
		if node.Slot == slot {
			names = append(names, node.omit...)
		}
	}
	return names
}

// Omitted names the columns of one of the rule's tables that stay out of the archive.
func (r *Rule) Omitted(slot int) (names []string) {
	for _, column := range r.omittedNames(slot) {
		if !slices.Contains(names, column.Name) {
			names = append(names, column.Name)
		}
	}
	return names
}

// ArchivedColumns lists the other columns of the table.
func (r *Rule) ArchivedColumns(slot int) []catalog.Column {
	omitted := r.Omitted(slot)
	return slices.DeleteFunc(slices.Clone(r.Tables[slot].Columns), func(c catalog.Column) bool { return slices.Contains(omitted, c.Name) })
}

// checkOmitted refuses to omit a column that the archive needs, or would show in another way.
func (r *Rule) checkOmitted() error {
	for slot, table := range r.Tables {
		for _, name := range r.omittedNames(slot) {
			if _, err := resolve.Column(table, name); err != nil {
				return err
			}
			if use := r.useInArchive(slot, name.Name); use != "" {
				return name.At.Errorf("column %q of %s %s, so the archive needs it: remove it from omit", name.Name, table, use)
			}
		}
	}
	return nil
}

func (r *Rule) useInArchive(slot int, column string) string {
	joins := slices.ContainsFunc(r.Nodes[1:], func(node *Node) bool {
		child, parent := node.JoinColumns()
		if node.Kind != nil {
			child = append(child, node.Kind.Column)
		}
		return node.Slot == slot && slices.Contains(child, column) || node.Parent.Slot == slot && slices.Contains(parent, column)
	})
	searched := slices.ContainsFunc(r.Search, func(field policy.SearchField) bool { return slices.Contains(resolve.WordsIn(field.Value.SQL), column) })
	switch {
	case slices.Contains(r.Tables[slot].PrimaryKey(), column):
		return "is in the primary key"
	case joins:
		return "joins a child to its parent"
	case slot == 0 && r.Age.Column != nil && r.Age.Column.Name == column:
		return "is the age"
	case slot == 0 && searched:
		return "is in a search field"
	case len(r.ArchivedColumns(slot)) == 0:
		return "would leave with all the others"
	}
	return ""
}
