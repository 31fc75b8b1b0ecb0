package policy

import "slices"

// NamedTables lists the rule's table and those of the children that it names.
func (r *Rule) NamedTables() []TableName {
	return append([]TableName{r.Table}, tablesOf(r.Children)...)
}

// NamesTable reports whether the rule or one of its children has a name that may mean this table.
func (r *Rule) NamesTable(schema, name string) bool {
	return slices.ContainsFunc(r.NamedTables(), func(t TableName) bool { return t.MayMean(schema, name) })
}
