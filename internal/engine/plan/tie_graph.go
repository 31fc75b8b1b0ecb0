package plan

// This file decides which units must stay because they can only go together with others.

// tie says that a unit can only go together with a row outside it: one that refers to it, or that
// is another parent of its child. That row goes with any unit that it belongs to, and there is a
// tie for each of them.
type tie[ID comparable] struct {
	bond[ID]
	// Needs is the root of a unit that has the row. It is zero if no unit has it, so the row never goes.
	Needs ID
}

// bond is a unit, and the row outside it that it is tied to.
type bond[ID comparable] struct {
	Unit, Row ID
}

// unseenNeeds lists the needed units that are not in seen, and adds them to it.
func unseenNeeds[ID comparable](ties []tie[ID], seen map[ID]bool) []ID {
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

// blockedUnits lists the units that are bound, directly or through others, to a row that no free unit takes.
func blockedUnits[ID comparable](ties []tie[ID], free map[ID]bool) []ID {
	neededBy := map[ID][]bond[ID]{}
	takers := map[bond[ID]]int{}
	for _, t := range ties {
		if free[t.Needs] {
			neededBy[t.Needs] = append(neededBy[t.Needs], t.bond)
			takers[t.bond]++
		}
	}
	isBlocked := map[ID]bool{}
	var found []ID
	check := func(b bond[ID]) {
		if takers[b] == 0 && !isBlocked[b.Unit] {
			isBlocked[b.Unit] = true
			found = append(found, b.Unit)
		}
	}
	for _, t := range ties {
		check(t.bond)
	}
	for i := 0; i < len(found); i++ {
		for _, b := range neededBy[found[i]] {
			takers[b]--
			check(b)
		}
	}
	return found
}
