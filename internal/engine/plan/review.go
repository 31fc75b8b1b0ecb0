package plan

import (
	"slices"
	"strings"
)

// This file has what a reviewer of the policy asks of a rule, with no row read.

// InboundKey is a foreign key into one of a rule's tables.
type InboundKey struct {
	Name     string
	From, To string
	Columns  []string
}

// UnacknowledgedKeys lists the foreign keys that can keep a unit, and that the rule neither follows nor expects.
func (r *Rule) UnacknowledgedKeys() (keys []InboundKey) {
	for _, node := range r.Nodes {
		for _, other := range slices.Concat(node.outsiders, node.insiders) {
			listed := func(key InboundKey) bool { return key.Name == other.key && key.From == other.table.Display }
			if !r.expects(other) && !slices.ContainsFunc(keys, listed) {
				columns, _ := other.link.Columns()
				keys = append(keys, InboundKey{Name: other.key, From: other.table.Display, To: node.Table.Display, Columns: columns})
			}
		}
	}
	return keys
}

// keyColumns returns the referring columns of a foreign key into the rule's tables.
func (r *Rule) keyColumns(table, key string) (columns []string) {
	for _, node := range r.Nodes {
		for _, other := range node.outsiders {
			if key != "" && other.key == key && other.table.Display == table {
				columns, _ = other.link.Columns()
			}
		}
	}
	return columns
}

// IsGrant reports whether an obstacle is only a privilege that this role lacks.
func IsGrant(obstacle string) bool { return strings.HasPrefix(obstacle, "this role may not ") }

// AssumeGrants makes previews count the rule as a role would run it that may also remove its rows. It returns the obstacles that it set aside.
func (r *Rule) AssumeGrants() (lacking []string) {
	if r.unreadable {
		return nil
	}
	lacking = slices.DeleteFunc(slices.Clone(r.Obstacles), func(obstacle string) bool { return !IsGrant(obstacle) })
	r.Obstacles = slices.DeleteFunc(r.Obstacles, IsGrant)
	return lacking
}

// IsCountable reports whether the role sees all that decides which of the rule's rows are due.
func (r *Rule) IsCountable() bool { return !r.unreadable }
