package plan

import "github.com/ebb/ebb/internal/engine/cond"

// This file writes the SQL for the rows about which a rule cannot decide, because what it reads is NULL or no age.

// Undecided is one way in which that comes about.
type Undecided struct {
	// Among is true for the rows that it could befall, and Kept for those of them that it does.
	Among, Kept string
}

// Ageless describes the rows that have no age or no period. Kept is "" if there can be none.
func (r *Rule) Ageless() Undecided {
	if !r.HasAge() {
		return Undecided{}
	}
	return Undecided{Among: cond.OrTrue(r.owned()), Kept: r.Ages.IsMissing(r.periodSQL())}
}

// NullUnless describes the old rows whose unless is NULL. Kept is "" if there can be none.
func (r *Rule) NullUnless() Undecided {
	if r.Unless == nil {
		return Undecided{}
	}
	return Undecided{Among: r.Candidates(Scope{}), Kept: "(" + r.Unless.SQL + ") IS NULL"}
}

func (r *Rule) periodSQL() string {
	if r.Keep.PerRow == nil {
		return ""
	}
	return r.Keep.PerRow.SQL
}
