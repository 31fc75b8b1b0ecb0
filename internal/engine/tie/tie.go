// Package tie decides which units must stay because they can only go together with others.
package tie

// Tie says that a unit can only go together with a row outside it: one that refers to it, or that
// is another parent of its child. That row goes with any unit that it belongs to, and there is a
// tie for each of them.
type Tie[ID comparable] struct {
	Bond[ID]
	// Needs is the root of a unit that has the row. It is zero if no unit has it, so the row never goes.
	Needs ID
}

// Bond is a unit, and the row outside it that it is tied to.
type Bond[ID comparable] struct {
	Unit, Row ID
}

// UnseenNeeds lists the needed units that are not in seen, and adds them to it.
func UnseenNeeds[ID comparable](ties []Tie[ID], seen map[ID]bool) []ID {
	var none ID
	var needs []ID
	for _, t := range ties {
		if t.Needs != none && !seen[t.Needs] {
			seen[t.Needs] = true
			needs = append(needs, t.Needs)
		}
	}
	return needs
}

// Blocked lists the units that are bound, directly or through others, to a row that no free unit takes.
func Blocked[ID comparable](ties []Tie[ID], free map[ID]bool) []ID {
	neededBy := map[ID][]Bond[ID]{}
	takers := map[Bond[ID]]int{}
	for _, t := range ties {
		if free[t.Needs] {
			neededBy[t.Needs] = append(neededBy[t.Needs], t.Bond)
			takers[t.Bond]++
		}
	}
	isBlocked := map[ID]bool{}
	var found []ID
	check := func(b Bond[ID]) {
		if takers[b] == 0 && !isBlocked[b.Unit] {
			isBlocked[b.Unit] = true
			found = append(found, b.Unit)
		}
	}
	for _, t := range ties {
		check(t.Bond)
	}
	for i := 0; i < len(found); i++ {
		for _, b := range neededBy[found[i]] {
			takers[b]--
			check(b)
		}
	}
	return found
}
