package catalog

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ebb/ebb/internal/postgres"
)

// Link joins a referring table, the child, to the table it refers to, the parent.
type Link []Match

// Match is one pair of a link's columns.
type Match struct {
	Child, Parent, Operator string
	// Cast follows the child's column, so that it compares as its foreign key does.
	Cast string
}

// ChildSQL is the child's column under an alias, as the join compares it.
func (m Match) ChildSQL(alias string) string { return alias + "." + postgres.Ident(m.Child) + m.Cast }

// Link is the join that the key enforces.
func (key ForeignKey) Link() Link {
	joined := make(Link, len(key.FromColumns))
	for i := range joined {
		joined[i] = Match{Child: key.FromColumns[i], Parent: key.ToColumns[i], Operator: key.Operators[i], Cast: key.Casts[i]}
	}
	return joined
}

// Covers reports whether l joins every pair of rows that other joins.
func (l Link) Covers(other Link) bool {
	return !slices.ContainsFunc(l, func(m Match) bool {
		return !slices.ContainsFunc(other, func(o Match) bool { return m.Child == o.Child && m.Parent == o.Parent })
	})
}

// Equals reports whether two links join the same pairs of rows.
func (l Link) Equals(other Link) bool { return l.Covers(other) && other.Covers(l) }

// Columns lists the joined columns, pair by pair.
func (l Link) Columns() (child, parent []string) {
	for _, m := range l {
		child, parent = append(child, m.Child), append(parent, m.Parent)
	}
	return child, parent
}

// On is the join condition between two aliases.
func (l Link) On(child, parent string) string {
	terms := make([]string, len(l))
	for i, m := range l {
		terms[i] = fmt.Sprintf("%s.%s %s %s", parent, postgres.Ident(m.Parent), m.Operator, m.ChildSQL(child))
	}
	return strings.Join(terms, " AND ")
}
