package draft

import (
	"regexp"
	"slices"
	"strings"

	"github.com/ebb/ebb/internal/catalog"
)

// Almost every table has a created_at, and in most an old row is as alive as a new one. So an age is offered only on evidence.

var (
	logNames       = endsIn(`log|event|audit|audit_trail|history|historie|attempt|login|click|view|visit|hit|metric|measurement|reading|trace|span`)
	sessionNames   = endsIn(`session|cache`)
	referenceNames = regexp.MustCompile(`._(id|uuid)$`)
)

// weighEvidence keeps the ages by which the table's rows can be seen to end.
func (t *sizedTable) weighEvidence() {
	name := snakeCase(t.Name)
	ends := slices.DeleteFunc(slices.Clone(t.ages), func(g ageGuess) bool {
		return g.mark > lastUse || g.mark == lastUse && !sessionNames.MatchString(name)
	})
	byTime := len(t.ages) > 0 && t.ages[0].column.Name == t.Members[0].RangeKey
	switch {
	case len(t.ages) > 0 && (len(ends) == 0 || byTime) && t.isOnlyAppendedTo(byTime || logNames.MatchString(name)):
		t.evidence = "It seems to be only appended to, and nothing refers to it."
	case len(ends) > 0:
		t.ages, t.evidence = ends, "Its column "+ends[0].column.Name+" says when a row has ended."
	default:
		t.ages = nil
	}
}

// isOnlyAppendedTo goes by the table's shape as well as by the statistics, which know nothing of a restored or empty database.
func (t *sizedTable) isOnlyAppendedTo(seemsALog bool) bool {
	// A few corrections do not make a table one that is updated.
	rare := t.writes.Inserted / 1000
	if len(t.Inbound) > 0 || t.writes.Updated > rare || slices.ContainsFunc(t.Indexes, func(index catalog.Index) bool { return t.keysAState(index, seemsALog) }) {
		return false
	}
	if seemsALog {
		return true // a framework gives it an updated_at unasked, and a script may delete from it already
	}
	return t.writes.Inserted > 0 && t.writes.Deleted <= rare && !t.onlyLinks() && t.ages[0].mark == creation &&
		!slices.ContainsFunc(t.Columns, func(c catalog.Column) bool {
			return markOf(t.Name, c.Name) == change || markOf(t.Name, c.Name) == lastUse
		})
}

// keysAState reports whether an index allows only one row for each thing. That row is then the thing's state, and no record of the past.
func (t *sizedTable) keysAState(index catalog.Index, seemsALog bool) bool {
	if !index.Unique || slices.ContainsFunc(index.Columns, func(name string) bool { return t.isAge(name) || t.isOwnID(name) }) {
		return false
	}
	return !seemsALog || !slices.ContainsFunc(index.Columns, func(name string) bool { return !t.isReference(name) })
}

// onlyLinks is true of a table such as follows, whose rows say no more than that two others belong together.
func (t *sizedTable) onlyLinks() bool {
	references := 0
	for _, column := range t.Columns {
		if t.isReference(column.Name) {
			references++
		} else if !t.isAge(column.Name) && !t.isOwnID(column.Name) {
			return false
		}
	}
	return references > 1
}

func (t *sizedTable) isAge(column string) bool {
	return slices.ContainsFunc(t.ages, func(g ageGuess) bool { return g.column.Name == column })
}

// isOwnID is true of id, and of event_id in events.
func (t *sizedTable) isOwnID(column string) bool {
	name := snakeCase(column)
	thing, named := strings.CutSuffix(name, "_id")
	return !slices.Contains(t.refersBy, column) && (name == "id" || named && strings.HasSuffix(strings.TrimSuffix(snakeCase(t.Name), "s"), thing))
}

func (t *sizedTable) isReference(column string) bool {
	return slices.Contains(t.refersBy, column) || referenceNames.MatchString(snakeCase(column)) && !t.isOwnID(column)
}
