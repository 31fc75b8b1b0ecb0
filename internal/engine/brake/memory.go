package brake

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/policy"
)

const (
	// A surprise counts towards what is usual for usualTerm, which takes in the end of a quarter. The largest few are kept.
	usualTerm     = 100 * 24 * time.Hour
	keptSurprises = 8
	// A rule that has been gone for goneTerm, while others ran on its table, has no successor.
	goneTerm = 30 * 24 * time.Hour
	day      = 24 * time.Hour
)

// The parts of a definition that are more than a name in a message.
const (
	partKeep = "keep"
	partAge  = "age"
)

const forever = "forever"

func hashOf[Part any](part Part) string {
	text, _ := json.Marshal(part) // the policy's own hash is made in the same way
	return fmt.Sprintf("%.6x", sha256.Sum256(text))
}

// definitionOf leaves out the name, so that a renamed rule is known again.
func definitionOf(r *plan.Rule) ledger.Definition {
	definition := ownDefinition(r)
	var ahead []*policy.Fragment
	for _, other := range r.Neighbours() {
		if other == r || r.Redacts() {
			break
		}
		ahead = append(ahead, other.Where)
	}
	definition["place among the table's rules"] = hashOf(ahead)
	return definition
}

func ownDefinition(r *plan.Rule) ledger.Definition {
	keep := r.Keep.Period.String()
	switch {
	case r.Keep.Forever:
		keep = forever
	case r.Keep.PerRow != nil:
		keep = "SQL " + hashOf(r.Keep)
	}
	return ledger.Definition{
		partKeep: keep, partAge: hashOf(r.Age), "where": hashOf(r.Where), "unless": hashOf(r.Unless), "keep_last": hashOf(r.KeepLast),
		"children": hashOf(r.Children), "cascade": hashOf(r.Cascade), "unlink": hashOf(r.Unlink), "set": hashOf(r.Set), "done": hashOf(r.Done),
	}
}

// differences names the parts of a definition that are not as they were.
func differences(before, now ledger.Definition) (changes []string) {
	for _, part := range slices.Sorted(maps.Keys(now)) {
		switch was, known := before[part]; {
		case !known || was == now[part]:
		case part == partKeep && !strings.Contains(was+now[part], "SQL"):
			changes = append(changes, fmt.Sprintf("keep went from %s to %s", was, now[part]))
		default:
			changes = append(changes, "its "+part+" has changed")
		}
	}
	return changes
}

// recall picks the memory to compare with: the rule's own, or else that of a rule which it may have replaced or joined.
// It picks none for a first backlog.
func (j *judgement) recall(memories []ledger.Remembered) {
	r := j.q.Rule
	former := slices.IndexFunc(memories, func(m ledger.Remembered) bool { return m.Rule == r.Name && m.Memory.Redacts && !r.Redacts() })
	if former >= 0 { // it has left all its rows so far
		last := memories[former]
		last.Memory.Definition, last.Memory.Cutoff, last.Memory.Surprises = ledger.Definition{partKeep: forever}, time.Time{}, nil
		j.Against, j.changes = &last, []string{"its action went from redact to " + string(r.Action)}
		return
	}
	memories = slices.DeleteFunc(memories, func(m ledger.Remembered) bool { return m.Memory.Redacts != r.Redacts() })
	pick := func(fits func(ledger.Remembered) bool) bool {
		i := slices.IndexFunc(memories, fits)
		if i >= 0 {
			j.Against, j.changes = &memories[i], differences(memories[i].Memory.Definition, j.definition)
		}
		return i >= 0
	}
	if len(memories) == 0 {
		j.founders = r.Neighbours()
		return
	}
	known, founder := map[string]bool{}, false
	for _, m := range memories {
		known[m.Rule] = true
	}
	for _, m := range memories {
		for name, definition := range m.Memory.Founders {
			// One that has been there from the start, and has yet to run, has its first backlog before it.
			founder = founder || !known[name] && len(differences(definition, j.definition)) == 0
			known[name] = true
		}
	}
	isGone := func(m ledger.Remembered) bool {
		return !slices.ContainsFunc(r.Neighbours(), func(other *plan.Rule) bool { return other.Name == m.Rule })
	}
	switch {
	case pick(func(m ledger.Remembered) bool { return m.Rule == r.Name }):
		j.Memory.Founders = j.Against.Memory.Founders
	case r.Origin != "":
	case pick(func(m ledger.Remembered) bool {
		return isGone(m) && m.Memory.Definition != nil && len(differences(m.Memory.Definition, ownDefinition(r))) == 0
	}):
	case founder:
	case pick(func(m ledger.Remembered) bool { return isGone(m) && memories[0].PassedAt.Sub(m.PassedAt) < goneTerm }):
		j.changes = append([]string{fmt.Sprintf("it has taken the place of rule %q", j.Against.Rule)}, j.changes...)
	case !r.Redacts():
		j.join(memories[0], known)
	}
}

// join compares a rule that has no memory with the known rules from which it takes rows.
func (j *judgement) join(latest ledger.Remembered, known map[string]bool) {
	neighbours := j.q.Neighbours()
	for _, other := range neighbours[slices.Index(neighbours, j.q.Rule):] {
		// A rule that keeps its rows forever never runs, and so leaves no memory.
		if known[other.Name] || other.Keep.Forever {
			j.forerunners = append(j.forerunners, other)
		}
	}
	if j.forerunners == nil {
		return
	}
	latest.Memory = ledger.Memory{Definition: ledger.Definition{}, AsOf: j.q.AsOf, Cutoff: j.q.Cutoff, Holds: []string{}}
	j.Against, j.changes = &latest, []string{fmt.Sprintf("it takes rows that have been under rule %q", j.forerunners[0].Name)}
}

func (j *judgement) unchanged() bool { return j.Against != nil && len(j.changes) == 0 }

// limitFor raises the least limit to several times what is usual for the time since the last run.
func (j *judgement) limitFor(floor int64) int64 {
	last := j.Against.Memory
	surprises := last.Surprises
	// A first backlog says what is usual only for a table that works as a queue, and only until there is more to go by.
	if emptied := last.Rows-last.Due <= minUnits; last.First && j.unchanged() && (emptied || j.isQueue() && !j.q.HasAge()) {
		surprises = []ledger.Surprise{{AsOf: last.AsOf, Units: last.Due}}
	}
	var usual int64
	var all []int64
	for _, surprise := range surprises {
		units := int64(float64(surprise.Units) * max(1, float64(j.q.AsOf.Sub(last.AsOf))/float64(max(day, surprise.Gap))))
		if all = append(all, units); !surprise.Approved {
			usual = max(usual, units)
		}
	}
	// What had to be approved is usual once it has happened twice.
	if slices.Sort(all); len(all) > 1 {
		usual = max(usual, all[len(all)-2])
	}
	limit := max(floor, usualTimes*usual)
	if j.Against.HeldAtLimit != nil {
		return min(limit, *j.Against.HeldAtLimit)
	}
	return limit
}

// remember fills in the memory that the rule leaves if it goes ahead.
func (j *judgement) remember(found census, rows int64) {
	q, m := j.q, &j.Memory
	m.Definition, m.Redacts, m.AsOf, m.Cutoff, m.First = j.definition, q.Redacts(), q.AsOf, q.Cutoff, j.Against == nil
	m.Rows, m.Due, m.Held, m.Holds = rows, found.due, found.held, q.HoldNames()
	if found.estimated {
		m.Margin = min(found.due+found.held, rows/tableShare)
	}
	if j.Against == nil {
		return
	}
	last := j.Against.Memory
	m.AgesConfirmed = last.AgesConfirmed && (last.Definition == nil || last.Definition[partAge] == j.definition[partAge])
	m.Surprises = slices.DeleteFunc(slices.Clone(last.Surprises), func(s ledger.Surprise) bool { return q.AsOf.Sub(s.AsOf) > usualTerm })
	if units := found.surprising(); units > 0 && j.unchanged() && j.Against.Completed {
		m.Surprises = append(m.Surprises, ledger.Surprise{AsOf: q.AsOf, Units: units, Gap: q.AsOf.Sub(last.AsOf), Approved: j.Why != ""})
	}
	// The latest always stays, so that there is something to go by when the largest have aged out.
	if older := len(m.Surprises) - 1; older >= keptSurprises {
		smallest := slices.MinFunc(m.Surprises[:older], func(a, b ledger.Surprise) int { return cmp.Compare(a.Units, b.Units) })
		i := slices.Index(m.Surprises, smallest)
		m.Surprises = slices.Delete(m.Surprises, i, i+1)
	}
}

// OfGuardians returns the memories that a rule's run leaves for those that keep whole tables forever, and so never run themselves.
func OfGuardians(r *plan.Rule) (memories []ledger.Guardian) {
	for _, guardian := range r.Guardians() {
		memory := ledger.Memory{Definition: ledger.Definition{partKeep: forever}, AsOf: r.AsOf, Holds: []string{}}
		memories = append(memories, ledger.Guardian{Table: guardian.Table().Display, Relation: guardian.Table().OID, Rule: guardian.Name, Memory: memory})
	}
	return memories
}
