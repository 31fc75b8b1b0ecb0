package changes

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/testkit/pgtest"
)

const (
	rowsPerDay = 120
	tags       = 8
	// idsPerDay is more than a day can use, so each day fills another partition by id.
	idsPerDay = 2000
	// bodySQL is wide enough to spread a day's rows over several blocks. DuckDB reads it too.
	bodySQL = "repeat(md5(%s::text), 8)"
)

// belongingKinds are those that a child's where selects.
var belongingKinds = []int{1, 2}

func partOfID(id int) int { return min(id/idsPerDay, len(partitionBounds)) }

// fill gives each table a day's new rows, most of them old already.
func (tr *trial) fill() {
	if tr.lastRow > 0 {
		tr.lastRow += idsPerDay - tr.lastRow%idsPerDay
	}
	for _, t := range tr.tables {
		if t.shape == partitioned {
			tr.addPartitions(t)
		}
		if t.parent != nil || t.empty {
			continue
		}
		values := map[string][]string{}
		// A partition can go whole only on a day when all of its rows are due.
		uniform := tr.chance(40) || t.keys[dropsByID] && tr.lastRow < idsPerDay
		for range rowsPerDay {
			parent := tr.inventRow(t, nil, uniform, values)
			if t.child != nil && !t.child.empty {
				for range tr.rand.IntN(3) {
					child := tr.inventRow(t.child, parent, uniform, values)
					if t.keys[childWhere] && !slices.Contains(belongingKinds, child.kind) {
						child.parent = nil
					} else {
						parent.children = append(parent.children, child)
					}
				}
			}
		}
		tr.insert(t, values)
		if t.child != nil {
			tr.insert(t.child, values)
		}
	}
	tr.Exec(fmt.Sprintf("SELECT setval(to_regclass('public.row_ids'), %d)", max(tr.lastRow, 1)))
	values := tr.values()
	for _, r := range tr.rows {
		r.values = cmp.Or(r.values, values[r.id])
	}
}

// inventRow adds a row to the model, and its SQL to the values of the table that takes it.
func (tr *trial) inventRow(t *table, parent *row, uniform bool, values map[string][]string) *row {
	tr.lastRow++
	r := &row{id: tr.lastRow, table: t, parent: parent, days: pick(tr, rowAges...), kind: 2, spared: "false", tag: tr.rand.IntN(tags)}
	if !uniform {
		r.kind = pick(tr, 0, 1, 2, 2, 2, 3)
		if tr.chance(15) {
			r.spared = pick(tr, "true", "NULL")
		}
	}
	// A partition by id goes whole only if none of its rows is young or without an age.
	allDue := uniform && t.root().keys[dropsByID]
	if allDue {
		r.days = max(r.days, 400)
	}
	age := tr.daysAgo(t.ageKind, r.days)
	switch {
	case allDue:
	case t.ageKind == uuid7 && tr.chance(5):
		r.null, age = true, randomUUID
	case tr.chance(5):
		r.unset, age = true, pick(tr, t.ageKind.unset...)
	case tr.chance(4) && (t.shape != partitioned || t.hasDefault):
		r.null, age = true, "NULL"
	}
	into := t.String()
	switch {
	case t.shape == inherited:
		r.part = pick(tr, "", t.parts()[0], t.parts()[0]) // the other heir stays empty
		into = cmp.Or(r.part, into)
	case t.keys[dropsByID]:
		r.part = t.parts()[partOfID(r.id)]
	case t.shape == partitioned && age == randomUUID:
		r.part = t.parts()[0]
	case t.shape == partitioned && !r.null:
		n := 0
		for !r.unset && n < len(partitionBounds) && r.days < partitionBounds[n] {
			n++
		}
		r.part = t.parts()[n]
	}
	kind, link := "NULL", "NULL"
	if r.kind != 0 {
		kind = strconv.Itoa(r.kind)
	}
	if parent != nil {
		link = strconv.Itoa(parent.id)
	}
	values[into] = append(values[into], fmt.Sprintf("(%d, %s, %s, %s, %d, %s, %[6]s, %s)",
		r.id, age, kind, r.spared, r.tag, link, fmt.Sprintf(bodySQL, strconv.Itoa(r.id))))
	tr.rows = append(tr.rows, r)
	return r
}

func (tr *trial) insert(t *table, values map[string][]string) {
	for _, into := range append(t.parts(), t.String()) {
		if len(values[into]) > 0 {
			tr.Exec(fmt.Sprintf("INSERT INTO %s (id, %s, %s, %s, %s, %s, parent_copy, body) VALUES %s",
				into, t.age.name, t.kind.name, t.spared.name, t.tag.name, t.link.name, strings.Join(values[into], ",")))
		}
	}
}

// present finds the rows that are in the database. It reads each partition by its own name, because
// one that ebb has detached may yet come back.
func (tr *trial) present() map[int]bool { return tr.presentIn(tr.DB) }

func (tr *trial) presentIn(db *pgtest.DB) map[int]bool {
	var names []string
	for _, t := range tr.tables {
		names = append(append(names, t.String(), t.firstName+"_rest"), t.parts()...)
	}
	found := map[int]bool{}
	for _, name := range names {
		for id := range tr.countIDs(db.Texts("SELECT ids_in($1)", name)) {
			found[id] = true
		}
	}
	return found
}

// countIDs says how often each id occurs.
func (tr *trial) countIDs(texts []string) map[int]int {
	counts := map[int]int{}
	for _, text := range texts {
		id, err := strconv.Atoi(text)
		require.NoError(tr.t, err)
		counts[id]++
	}
	return counts
}

func (r *row) String() string {
	return fmt.Sprintf("row %d of %s: part %q, %d days, null %t, unset %t, kind %d, spared %s, tag %d",
		r.id, r.table, r.part, r.days, r.null, r.unset, r.kind, r.spared, r.tag)
}
