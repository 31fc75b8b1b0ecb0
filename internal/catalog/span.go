package catalog

import "regexp"

// rangeBound matches the bound of a partition by one column of times or numbers.
var rangeBound = regexp.MustCompile(`^FOR VALUES FROM \((?:'([^']*)'|([-\d.]+)|MINVALUE)\) TO \((?:'([^']*)'|([-\d.]+)|MAXVALUE)\)$`)

// Span is what the catalog says of one column in a partition. An open end is "".
type Span struct {
	Column   *Column
	From, To string
}

// Spans lists the range bounds of a member and of the partitions above it. A partition's name is never taken for its range.
func (t *Table) Spans(member Member) []Span {
	var found []Span
	for parent := t.Member(member.Parent); parent != nil; member, parent = *parent, t.Member(parent.Parent) {
		if parts := rangeBound.FindStringSubmatch(member.Bound); parts != nil && parent.RangeKey != "" {
			found = append(found, Span{t.Column(parent.RangeKey), parts[1] + parts[2], parts[3] + parts[4]})
		}
	}
	return found
}
