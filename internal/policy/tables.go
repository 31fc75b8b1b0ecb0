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

// AllSQL lists the rule's Fragments, its children's conditions and its search fields.
func (r *Rule) AllSQL() []*Fragment {
	all := append(r.Fragments(), r.ChildConditions()...)
	for i := range r.Search {
		all = append(all, &r.Search[i].Value)
	}
	return all
}

// ChildConditions lists the where of each child, and of each child's tombstone.
func (r *Rule) ChildConditions() []*Fragment { return conditionsOf(r.Children) }

func conditionsOf(children []Child) (conditions []*Fragment) {
	for _, child := range children {
		if child.Where != nil {
			conditions = append(conditions, child.Where)
		}
		if child.Tombstone != nil && child.Tombstone.Where != nil {
			conditions = append(conditions, child.Tombstone.Where)
		}
		conditions = append(conditions, conditionsOf(child.Children)...)
	}
	return conditions
}
