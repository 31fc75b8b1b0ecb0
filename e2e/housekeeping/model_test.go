package housekeeping_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
)

// model is a small schema with its rows and one rule. It works out which rows must go from the
// policy's documented meaning, with none of the engine's code or SQL.
type model struct {
	name, action string
	// tables starts with the rule's own, and ends with one that the rule does not list as a child.
	tables []*modelTable
	pace   string
	// ranged adds an index on the age and so many young rows that ebb follows it.
	ranged bool
	uses   map[feature]bool
	// keepLast is the number of rows that keep_last keeps, of each kind or else of all.
	keepLast int
	perKind  bool
	// held has a hold on its flagged rows. redacted has a redact rule, which runs first.
	held, redacted *modelTable
	// taken is a row whose key is in the move's target already.
	taken *modelRow
}

type feature string

const (
	withCascade   feature = "cascade"
	withWhere     feature = "where on a child"
	withUnlink    feature = "unlink"
	withKeepLast  feature = "keep_last"
	withNoAge     feature = "no age"
	withUUID      feature = "uuidv7"
	withSnowflake feature = "snowflake"
	withTombstone feature = "where on a tombstone"
	withDrops     feature = "drops by id"
	withRedaction feature = "redact"
	withHold      feature = "hold"
	withSwitch    feature = "switch"
)

var features = []feature{withCascade, withWhere, withUnlink, withKeepLast, withNoAge, withUUID,
	withSnowflake, withTombstone, withDrops, withRedaction, withHold, withSwitch}

const (
	moves    = "move"
	cascades = "CASCADE"
	setsNull = "SET NULL"
	// idsPerPartition divides the rule's table where it drops partitions.
	idsPerPartition = 4
	modelRows       = 16
)

type modelTable struct {
	name  string
	links []modelLink
	rows  []*modelRow
	// guarded tables have a rule that keeps their pinned rows forever.
	guarded, indexed, partitioned, unlinked bool
}

type modelLink struct {
	parent *modelTable
	// listed links are among the rule's children. Any other is a foreign key.
	listed bool
	// onDelete is "" where there is no foreign key.
	onDelete string
	// byGroup joins to a column that two parents share.
	byGroup bool
	// kind is the one that the child's where asks for, or 0 if it has no where.
	kind int
}

type modelRow struct {
	table *modelTable
	// A kind of 0 is NULL.
	id, kind int
	// refs has a value for each of the table's links, with 0 for NULL.
	refs                                 []int
	old, ageless, owned, pinned, flagged bool
}

func (r *modelRow) label() string { return fmt.Sprintf("%s.%d", r.table.name, r.id) }

func (r *modelRow) group() int { return (r.id + 1) / 2 }

// seconds is the row's age. Several rows share each.
func (r *modelRow) seconds() int {
	if r.old {
		return 60*24*3600 + r.id*r.id%11
	}
	return r.id * r.id % 11
}

type dice struct{ *rand.Rand }

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

// randomModel has the given feature, and any others by chance.
func randomModel(name, action string, sure feature, d dice) *model {
	m := &model{name: name, action: action, ranged: d.oneIn(2), uses: map[feature]bool{},
		pace: fmt.Sprintf("{workers: %d, batch_rows: %d}", 1+d.IntN(2), []int{2, 5, 12, 1000}[d.IntN(4)])}
	for _, f := range features {
		m.uses[f] = f == sure || d.oneIn(4)
	}
	for _, rivals := range [][2]feature{{withUUID, withSnowflake}, {withUUID, withNoAge}, {withSnowflake, withNoAge}, {withKeepLast, withNoAge}} {
		if rivals[1] == sure {
			m.uses[rivals[0]] = false
		} else if m.uses[rivals[0]] {
			m.uses[rivals[1]] = false
		}
	}
	m.uses[withSwitch] = m.uses[withSwitch] && action == deletes
	listed := 1 + d.IntN(4)
	if m.uses[withWhere] {
		listed = max(listed, 2)
	}
	for n := range listed + 1 {
		m.addTable(n, listed, d)
	}
	if m.uses[withKeepLast] {
		m.keepLast, m.perKind = 2+d.IntN(3), d.oneIn(2)
	}
	if m.uses[withHold] {
		m.held = m.tables[d.IntN(listed+1)]
	}
	if m.uses[withRedaction] {
		m.redacted = m.tables[d.IntN(listed)]
	}
	if action == moves && d.oneIn(3) {
		m.taken = m.tables[d.IntN(listed)].rows[d.IntN(modelRows)]
	}
	return m
}

func (m *model) addTable(n, listed int, d dice) {
	table := &modelTable{name: fmt.Sprintf("%s_t%d", m.name, n), indexed: d.oneIn(2) || m.uses[withSwitch],
		partitioned: d.oneIn(4) && !m.uses[withSwitch], guarded: n > 0 && n < listed && d.oneIn(3)}
	m.tables = append(m.tables, table)
	size := modelRows
	switch {
	case n == listed && (m.uses[withDrops] || m.uses[withSwitch]) && d.oneIn(2):
		size = 2 // without a key into the unit, which would rule both techniques out
	case n == listed:
		size = 2 + d.IntN(3)
		table.links = []modelLink{{parent: m.tables[d.IntN(n)], onDelete: m.onDelete(d)}}
		if table.links[0].onDelete == setsNull && m.uses[withUnlink] {
			size = modelRows / 2
		}
	case n > 0:
		for i := range 1 + d.IntN(2) {
			link := modelLink{parent: m.tables[d.IntN(n)], listed: i == 0 || !d.oneIn(3), onDelete: m.onDelete(d)}
			if link.listed && d.oneIn(2) {
				link.onDelete, link.byGroup = "", d.oneIn(2)
			}
			if link.listed && m.uses[withWhere] && (n == 1 || d.oneIn(2)) {
				link.kind = 1 + i
			}
			table.links = append(table.links, link)
		}
	}
	if n < listed && d.oneIn(4) {
		table.links = append(table.links, modelLink{parent: table, onDelete: m.onDelete(d)})
	}
	table.unlinked = m.uses[withUnlink] && !d.oneIn(6) &&
		slices.ContainsFunc(table.links, func(link modelLink) bool { return link.onDelete == setsNull && !link.listed })
	for id := 1; id <= size; id++ {
		table.addRow(id, n == 0, d)
	}
	if n == 0 && m.uses[withDrops] {
		for _, r := range table.rows[d.IntN(4)*idsPerPartition:][:idsPerPartition] {
			r.old, r.ageless, r.owned, r.pinned = true, false, true, false
		}
	}
}

// onDelete favours the actions that the rule lets act.
func (m *model) onDelete(d dice) string {
	actions := []string{cascades, setsNull, "RESTRICT", "NO ACTION"}
	if m.uses[withCascade] {
		actions = append(actions, slices.Repeat([]string{cascades}, 6)...)
	}
	if m.uses[withUnlink] {
		actions = append(actions, slices.Repeat([]string{setsNull}, 6)...)
	}
	return actions[d.IntN(len(actions))]
}

func (t *modelTable) addRow(id int, isRoot bool, d dice) {
	row := &modelRow{table: t, id: id, kind: []int{0, 1, 1, 1, 1, 2, 2, 2}[d.IntN(8)],
		old: !d.oneIn(6), ageless: d.oneIn(12), owned: !d.oneIn(12), pinned: d.oneIn(12), flagged: d.oneIn(5)}
	for i, link := range t.links {
		ref := 1 + d.IntN(modelRows)
		if d.oneIn(8) || (i > 0 || isRoot) && d.oneIn(2) {
			ref = 0
		} else if link.byGroup {
			ref = (ref + 1) / 2
		}
		row.refs = append(row.refs, ref)
	}
	t.rows = append(t.rows, row)
}
