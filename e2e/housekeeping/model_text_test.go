package housekeeping_test

import (
	"fmt"
	"strings"
	"time"
)

// This file writes a model's SQL and its rules.

var snowflakeEpoch = time.Date(2015, 1, 1, 0, 0, 0, 0, time.UTC)

// ageSQL gives the type of the table's age, and the row's value. Only the rule's own table has its age in a key.
func (m *model) ageSQL(r *modelRow, now time.Time) (sqlType, value string) {
	at := now.Add(-time.Duration(r.seconds()) * time.Second)
	sqlType, value = "timestamptz", "'"+at.Format(time.RFC3339)+"'"
	unset := "'epoch'"
	switch ms := at.UnixMilli(); {
	case r.table != m.tables[0]:
	case m.uses[withUUID]:
		const layout = "'%012x%d0008000%012x'"
		sqlType, value, unset = "uuid", fmt.Sprintf(layout, ms, 7, r.kind), fmt.Sprintf(layout, ms, 4, r.kind)
	case m.uses[withSnowflake]:
		sqlType, value, unset = "bigint", fmt.Sprint((ms-snowflakeEpoch.UnixMilli())<<m.shift()+int64(r.kind)), fmt.Sprint(r.id)
	}
	if r.ageless {
		value = []string{"NULL", unset, unset}[r.id%3]
	}
	return sqlType, value
}

func (m *model) shift() int { return map[bool]int{true: 22, false: 16}[m.ranged] }

func (m *model) partition(n int) string { return fmt.Sprintf("%s_p%d", m.tables[0].name, n) }

func (m *model) sql(now time.Time) string {
	var sql strings.Builder
	for _, table := range m.tables {
		sql.WriteString(m.tableSQL(table, now))
		var rows []string
		for _, r := range table.rows {
			_, age := m.ageSQL(r, now)
			values := fmt.Sprintf("%d, '%s', %d, nullif(%d, 0), %s, %t, %t, %t, 'secret'", r.id, r.label(), r.group(), r.kind, age, r.owned, r.pinned, r.flagged)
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
		_, young := m.ageSQL(&modelRow{table: m.tables[0]}, now)
		fmt.Fprintf(&sql, "INSERT INTO %s (id, at) SELECT n, %s FROM generate_series(101, 200) n; CREATE INDEX ON %[1]s (at);\n", m.tables[0].name, young)
	}
	if m.uses[withTombstone] {
		fmt.Fprintf(&sql, "CREATE TABLE %s_graves (name text, kind int);\n", m.name)
	}
	if m.taken != nil {
		fmt.Fprintf(&sql, "CREATE SCHEMA IF NOT EXISTS cold; CREATE TABLE cold.%[1]s (LIKE %[1]s, PRIMARY KEY (id)); INSERT INTO cold.%[1]s VALUES (%d);\n",
			m.taken.table.name, m.taken.id)
	}
	return sql.String()
}

func (m *model) tableSQL(table *modelTable, now time.Time) string {
	ageType, _ := m.ageSQL(table.rows[0], now)
	sql := fmt.Sprintf("CREATE TABLE %s (id int PRIMARY KEY, label text, grp int, kind int, at %s, owned boolean, pinned boolean, flagged boolean, secret text", table.name, ageType)
	for i, link := range table.links {
		sql += fmt.Sprintf(", ref%d int", i)
		if link.onDelete != "" {
			sql += fmt.Sprintf(" REFERENCES %s ON DELETE %s", link.parent.name, link.onDelete)
		}
	}
	sql += ")"
	switch {
	case table == m.tables[0] && m.uses[withDrops]:
		sql += " PARTITION BY RANGE (id)"
		for n := range modelRows / idsPerPartition {
			sql += fmt.Sprintf("; CREATE TABLE %s PARTITION OF %s FOR VALUES FROM (%d) TO (%d)", m.partition(n), table.name, n*idsPerPartition+1, (n+1)*idsPerPartition+1)
		}
		sql += fmt.Sprintf("; CREATE TABLE %[1]s_last PARTITION OF %[1]s FOR VALUES FROM (%d) TO (1000)", table.name, modelRows+1)
	case table.partitioned:
		sql += fmt.Sprintf(` PARTITION BY RANGE (id); CREATE TABLE %[1]s_low PARTITION OF %[1]s FOR VALUES FROM (1) TO (8);
			CREATE TABLE %[1]s_high PARTITION OF %[1]s DEFAULT`, table.name)
	}
	return sql
}

func (m *model) ageKeys(table *modelTable) []string {
	switch {
	case table != m.tables[0]:
	case m.uses[withUUID]:
		return []string{"age_unit: uuidv7"}
	case m.uses[withSnowflake]:
		return []string{"age_unit: snowflake", "age_epoch: " + snowflakeEpoch.Format(time.DateOnly), fmt.Sprint("age_shift: ", m.shift())}
	}
	return nil
}

func (m *model) redaction() string { return m.name + "-secrets" }

func (m *model) rules() string {
	keys := append(m.ageKeys(m.tables[0]), "name: "+m.name, "where: owned", "unless: pinned", "pace: "+m.pace)
	add := func(wanted bool, key string) {
		if wanted {
			keys = append(keys, key)
		}
	}
	var unlinked []string
	for _, table := range m.tables {
		if table.unlinked {
			unlinked = append(unlinked, table.name)
		}
	}
	children := m.children(m.tables[0])
	add(children != "", children)
	add(unlinked != nil, "unlink: ["+strings.Join(unlinked, ", ")+"]")
	add(m.uses[withCascade], "cascade: true")
	add(m.uses[withKeepLast], fmt.Sprintf("keep_last: {rows: %d%s}", m.keepLast, map[bool]string{true: ", per: [kind]"}[m.perKind]))
	add(m.uses[withTombstone], "tombstone: {table: "+m.name+"_graves, columns: {name: label}, where: kind = 1}")
	add(m.uses[withDrops], "partitions: drop")
	add(m.uses[withSwitch], "switch: {above: 1%}")
	add(m.uses[withRedaction], "after: "+m.redaction())
	add(m.action == moves, "to: cold")
	rules := rule(m.tables[0].name, keys...)
	if m.uses[withNoAge] {
		rules = strings.Replace(rules, "age: at\n    keep: 30d", "keep: 0", 1)
	}
	for _, table := range m.tables {
		if table.guarded {
			rules += rule(table.name, "where: pinned", "keep: forever")
		}
	}
	if m.redacted != nil {
		rules += rule(m.redacted.name, append(m.ageKeys(m.redacted), "name: "+m.redaction(), "action: redact", "set: {secret: null}", "unless: kind = 2")...)
	}
	return rules
}

// children leaves out those that cascade finds by itself.
func (m *model) children(parent *modelTable) string {
	var children []string
	for _, table := range m.tables {
		for i, link := range table.links {
			if link.parent != parent || !link.listed && !m.follows(table, link) {
				continue
			}
			child := fmt.Sprintf("table: %s, join: {ref%d: %s}", table.name, i, map[bool]string{false: "id", true: "grp"}[link.byGroup])
			if link.kind != 0 {
				child += fmt.Sprint(", where: kind = ", link.kind)
			}
			if nested := m.children(table); nested != "" {
				child += ", " + nested
			} else if m.follows(table, link) && link.kind == 0 {
				continue
			}
			children = append(children, "{"+child+"}")
		}
	}
	if len(children) == 0 {
		return ""
	}
	return "children: [" + strings.Join(children, ", ") + "]"
}
