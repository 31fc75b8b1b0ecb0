package housekeeping_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/ebb/ebb/job"
)

// model is a small schema with its rows and one rule. It works out which rows must go from the
// policy's documented meaning, with none of the engine's code or SQL.
type model struct {
	name string
	// tables starts with the rule's own, and ends with one that the rule does not name.
	tables []*modelTable
	pace   string
	// ranged adds an index on the age and so many young rows that ebb follows it.
	ranged bool
}

type modelTable struct {
	name  string
	links []modelLink
	rows  []*modelRow
	// guarded tables have a rule that keeps their pinned rows forever.
	guarded, indexed, partitioned bool
}

type modelLink struct {
	parent *modelTable
	// listed links are among the rule's children. Any other is a foreign key.
	listed bool
	// onDelete is "" where there is no foreign key.
	onDelete string
	// byGroup joins to a column that two parents share.
	byGroup bool
}

type modelRow struct {
	table *modelTable
	id    int
	// refs has a value for each of the table's links, with 0 for NULL.
	refs                        []int
	old, ageless, owned, pinned bool
}

func (r *modelRow) label() string { return fmt.Sprintf("%s.%d", r.table.name, r.id) }

func (r *modelRow) group() int { return (r.id + 1) / 2 }

func randomModel(name string, random *rand.Rand) *model {
	oneIn := func(n int) bool { return random.IntN(n) == 0 }
	onDelete := func() string { return []string{"CASCADE", "SET NULL", "RESTRICT", "NO ACTION"}[random.IntN(4)] }
	m := &model{name: name, ranged: oneIn(2), pace: fmt.Sprintf("{workers: %d, batch_rows: %d}", 1+random.IntN(2), []int{2, 5, 12, 1000}[random.IntN(4)])}
	listed := 1 + random.IntN(4)
	for n := range listed + 1 {
		table := &modelTable{name: fmt.Sprintf("%s_t%d", name, n), indexed: oneIn(2), partitioned: oneIn(4), guarded: n > 0 && n < listed && oneIn(3)}
		m.tables = append(m.tables, table)
		size := 16
		switch {
		case n == listed:
			size = 2
			table.links = []modelLink{{parent: m.tables[random.IntN(n)], onDelete: onDelete()}}
		case n > 0:
			for i := range 1 + random.IntN(2) {
				link := modelLink{parent: m.tables[random.IntN(n)], listed: i == 0 || !oneIn(3), onDelete: onDelete()}
				if link.listed && oneIn(2) {
					link.onDelete, link.byGroup = "", oneIn(2)
				}
				table.links = append(table.links, link)
			}
		}
		if n < listed && oneIn(4) {
			table.links = append(table.links, modelLink{parent: table, onDelete: onDelete()})
		}
		for id := 1; id <= size; id++ {
			row := &modelRow{table: table, id: id, old: !oneIn(6), ageless: oneIn(12), owned: !oneIn(12), pinned: oneIn(12)}
			for i, link := range table.links {
				ref := 1 + random.IntN(16)
				if oneIn(8) || (i > 0 || n == 0) && oneIn(2) {
					ref = 0
				} else if link.byGroup {
					ref = (ref + 1) / 2
				}
				row.refs = append(row.refs, ref)
			}
			table.rows = append(table.rows, row)
		}
	}
	return m
}

func (m *model) sql() string {
	var sql strings.Builder
	for _, table := range m.tables {
		var columns string
		for i, link := range table.links {
			columns += fmt.Sprintf(", ref%d int", i)
			if link.onDelete != "" {
				columns += fmt.Sprintf(" REFERENCES %s ON DELETE %s", link.parent.name, link.onDelete)
			}
		}
		fmt.Fprintf(&sql, "CREATE TABLE %s (id int PRIMARY KEY, label text, grp int, at timestamptz, owned boolean, pinned boolean%s)", table.name, columns)
		if table.partitioned {
			fmt.Fprintf(&sql, ` PARTITION BY RANGE (id); CREATE TABLE %[1]s_low PARTITION OF %[1]s FOR VALUES FROM (1) TO (8);
				CREATE TABLE %[1]s_high PARTITION OF %[1]s DEFAULT`, table.name)
		}
		var rows []string
		for _, r := range table.rows {
			values := fmt.Sprintf("%d, '%s', %d, CASE WHEN NOT %t THEN aged(%t) - interval '%d s' END, %t, %t",
				r.id, r.label(), r.group(), r.ageless, r.old, r.id*r.id%11, r.owned, r.pinned)
			for _, ref := range r.refs {
				values += fmt.Sprintf(", nullif(%d, 0)", ref)
			}
			rows = append(rows, "("+values+")")
		}
		fmt.Fprintf(&sql, ";\nINSERT INTO %s VALUES\n%s;\n", table.name, strings.Join(rows, ",\n"))
		for i := 0; table.indexed && i < len(table.links); i++ {
			fmt.Fprintf(&sql, "CREATE INDEX ON %s (ref%d);\n", table.name, i)
		}
	}
	if m.ranged {
		fmt.Fprintf(&sql, "INSERT INTO %s (id, at) SELECT n, now() FROM generate_series(101, 200) n; CREATE INDEX ON %[1]s (at);\n", m.tables[0].name)
	}
	return sql.String()
}

func (m *model) rules() string {
	keys := []string{"name: " + m.name, "where: owned", "unless: pinned", "pace: " + m.pace}
	if children := m.children(m.tables[0]); children != "" {
		keys = append(keys, children)
	}
	rules := rule(m.tables[0].name, keys...)
	for _, table := range m.tables {
		if table.guarded {
			rules += rule(table.name, "where: pinned", "keep: forever")
		}
	}
	return rules
}

func (m *model) children(parent *modelTable) string {
	var children []string
	for _, table := range m.tables {
		for i, link := range table.links {
			if link.parent != parent || !link.listed {
				continue
			}
			child := fmt.Sprintf("table: %s, join: {ref%d: %s}", table.name, i, map[bool]string{false: "id", true: "grp"}[link.byGroup])
			if nested := m.children(table); nested != "" {
				child += ", " + nested
			}
			children = append(children, "{"+child+"}")
		}
	}
	if len(children) == 0 {
		return ""
	}
	return "children: [" + strings.Join(children, ", ") + "]"
}

// edge is one row's reference to another.
type edge struct {
	child, parent *modelRow
	listed        bool
}

func (m *model) edges() (edges []edge) {
	for _, table := range m.tables {
		for i, link := range table.links {
			for _, child := range table.rows {
				for _, parent := range link.parent.rows {
					if link.byGroup && child.refs[i] == parent.group() || !link.byGroup && child.refs[i] == parent.id {
						edges = append(edges, edge{child, parent, link.listed})
					}
				}
			}
		}
	}
	return edges
}

// unitsOf returns the rows of these roots' units. One round is enough, since edges has parents' tables first.
func unitsOf(edges []edge, roots ...*modelRow) map[*modelRow]bool {
	rows := map[*modelRow]bool{}
	for _, root := range roots {
		rows[root] = true
	}
	for _, e := range edges {
		if e.listed && rows[e.parent] {
			rows[e.child] = true
		}
	}
	return rows
}

// judge returns the rows that must go, and why the other old units stay.
func (m *model) judge() (gone map[*modelRow]bool, kept job.Kept) {
	edges := m.edges()
	var going []*modelRow
	for _, root := range m.tables[0].rows {
		protected := root.pinned
		for r := range unitsOf(edges, root) {
			protected = protected || r.pinned && r.table.guarded
		}
		switch {
		case !root.owned:
		case root.ageless:
			kept.NoAge++
		case !root.old:
		case protected:
			kept.Unless++
		default:
			going = append(going, root)
		}
	}
	// A unit stays if a row that stays refers to it, or is a parent of one of its children.
	for {
		gone = unitsOf(edges, going...)
		stuck := slices.IndexFunc(going, func(root *modelRow) bool {
			unit := unitsOf(edges, root)
			return slices.ContainsFunc(edges, func(e edge) bool {
				return unit[e.parent] && !gone[e.child] || e.listed && unit[e.child] && !gone[e.parent]
			})
		})
		if stuck < 0 {
			return gone, kept
		}
		going = slices.Delete(going, stuck, stuck+1)
		kept.Referenced++
	}
}
