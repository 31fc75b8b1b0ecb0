package policy

// NamedTables lists the rule's table and those of the children that it names.
func (r *Rule) NamedTables() []TableName {
	return append([]TableName{r.Table}, tablesOf(r.Children)...)
}
