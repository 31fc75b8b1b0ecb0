package plan

import (
	"slices"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/reads"
	"github.com/ebb/ebb/internal/policy"
)

// Effect is a way in which an action changes a table.
type Effect int

// The effects.
const (
	Removes Effect = iota
	Changes
	// Hides takes a partition out of its table for a while.
	Hides
	Adds
)

// Write is one effect of a rule on one table. With its Copies, a rule's writes are all that it does.
type Write struct {
	Effect Effect
	Table  *catalog.Table
	// Columns are those that change, with the generated ones that are computed from them.
	Columns []string

	// node has the rows that are removed or changed.
	node *Node
	at   policy.Position
}

// columnCopy says that a rule writes a column with values that are computed from some columns of a table.
type columnCopy struct {
	from    *catalog.Table
	columns []string
	to      *catalog.Table
	column  string
}

// movesOf lists the tables to which some rules move rows.
func movesOf(rules []*Rule) (moves []ledger.MovedTable) {
	for _, rule := range rules {
		for _, table := range rule.Tables[:len(rule.Targets)] {
			moves = append(moves, ledger.MovedTable{Source: table.Relation, Schema: rule.To})
		}
	}
	return moves
}

// Moves lists those of the whole policy as it was when this rule was planned, for holds to follow.
func (r *Rule) Moves() []ledger.MovedTable { return r.moves }

// Alters reports whether the write can change what is read from some columns of a table.
func (w Write) Alters(table *catalog.Table, columns []string) bool {
	return w.Table.Overlaps(table.OID) && (w.Effect != Changes || reads.Share(w.Columns, columns) != "")
}

// Does reports whether the rule has an effect on a table, or on any if that is nil.
func (r *Rule) Does(effect Effect, table *catalog.Table) bool {
	return slices.ContainsFunc(r.Writes, func(w Write) bool { return w.Effect == effect && (table == nil || w.Table.Overlaps(table.OID)) })
}

// changedIn lists the columns of a table that the rule changes.
func (r *Rule) changedIn(table *catalog.Table) (columns []string) {
	for _, w := range r.Writes {
		if w.Table.Overlaps(table.OID) {
			columns = append(columns, w.Columns...)
		}
	}
	return columns
}

// FiresTriggers reports whether the user's own code runs in the rule's transactions.
func (r *Rule) FiresTriggers() bool {
	return slices.ContainsFunc(r.Writes, func(w Write) bool {
		return slices.ContainsFunc(w.Table.Members, func(m catalog.Member) bool {
			return w.Effect == Removes && len(m.OnDelete) > 0 || w.Effect == Changes && m.RunsOnUpdate || w.Effect == Adds && m.RunsOnInsert
		})
	})
}
