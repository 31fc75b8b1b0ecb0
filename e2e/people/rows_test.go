package people_test

import (
	"fmt"
	"slices"
	"strings"
)

// person is a human being. Two may have the same ID, in two tenants or one after the other.
type person struct {
	id string
	// marker is in each value that an erasure must take.
	marker  string
	schemas []string
	// keys are those of their rows.
	keys   []string
	erased bool
}

func (tr *trial) idOf(n int) string { return when(!tr.numbers, "u") + fmt.Sprint(n) }

func (tr *trial) newPerson(id string) *person {
	p := &person{id: id, marker: fmt.Sprintf("MARKER%dX", len(tr.people))}
	tr.people = append(tr.people, p)
	return p
}

// giveAway gives an erased person's ID to a stranger, whose rows refer to nobody else's.
func (tr *trial) giveAway(from *person) {
	tr.did("a stranger gets the ID", from.id)
	tr.join(tr.home, tr.newPerson(from.id))
}

// batch gathers the statements for some new rows.
type batch struct {
	*trial
	schema, sql string
}

// add inserts a row that some people own. Its values follow uid, note, at and id.
func (b *batch) add(table string, old bool, values string, owners ...*person) (key int) {
	uid, note := fmt.Sprint(len(b.owners)+1), ""
	b.owners[uid], b.lastKey = owners, b.lastKey+1
	for _, p := range owners {
		note, p.keys = note+when(table != "chats" && table != "journal", p.marker), append(p.keys, fmt.Sprint(b.lastKey))
	}
	at := map[bool]string{true: "2020-01-01Z", false: "2999-01-01Z"}[old]
	b.sql += fmt.Sprintf("INSERT INTO %s.%s VALUES (%s, '%s of %[3]s', '%[5]s', %s%s);", b.schema, table, uid, note, at, when(table != "users", fmt.Sprint(b.lastKey, ", ")), values)
	return b.lastKey
}

// join gives a person rows in a schema. Only the first people's rows have to do with each other, and those are made before any rule runs there.
func (tr *trial) join(schema string, p *person) *person {
	b := &batch{trial: tr, schema: schema}
	known := slices.DeleteFunc(slices.Clone(tr.people), func(other *person) bool {
		return slices.Contains(tr.schemas, schema) || !slices.Contains(other.schemas, schema)
	})
	if slices.Contains(tr.schemas, schema) {
		clear(tr.keys)
	}
	p.schemas = append(p.schemas, schema)
	// The first person is the one to be erased, and so has the most to do with others.
	other := func() *person { return append(known, p)[tr.random.IntN(len(known)+1)*tr.random.IntN(2)] }
	old, id := func() bool { return tr.chance(2) }, "'"+p.id+"'"
	b.add("users", false, fmt.Sprintf("%s, '%s@x.test', nullif('%s', %[1]s)::%[4]s", id, p.marker, other().id, map[bool]string{true: "int", false: "text"}[tr.numbers]), p)
	for n := range 3 {
		order := b.add("orders", n == 0 || old(), id, p)
		for range 1 + tr.random.IntN(2) {
			b.add("items", n == 0 || old(), fmt.Sprint(order), p)
		}
		tr.keys[schema+p.marker+"orders"] = append(tr.keys[schema+p.marker+"orders"], order)
		if partner := other(); tr.shared && tr.chance(2) {
			b.add("transfers", old(), fmt.Sprint("'{", p.id, ",", partner.id, "}', ", order, ", ", pick(tr, tr.keys[schema+partner.marker+"orders"]...)), p, partner)
		}
		if tr.ring && n == 2 {
			b.sql += fmt.Sprintf("UPDATE %s.users SET last_order = %d WHERE id = %s;", schema, order, id)
		}
	}
	for range 2 {
		parent := "NULL"
		if keys := tr.keys[schema+other().marker+"comments"]; keys != nil {
			parent = fmt.Sprint(pick(tr, keys...))
		}
		comment := b.add("comments", !tr.chance(4), fmt.Sprintf("%s, %t, %s", id, !tr.chance(3), parent), p)
		tr.keys[schema+p.marker+"comments"] = append(tr.keys[schema+p.marker+"comments"], comment)
		recipient, member := other(), other()
		b.add("messages", old(), fmt.Sprintf("%s, '%s'", id, recipient.id), p, recipient)
		b.add("chats", old(), fmt.Sprintf("'{%s,%s}'", p.id, member.id), p, member)
		b.add("invoices", old(), id, p)
		b.add("journal", old(), id, p)
		b.add("events", old(), fmt.Sprintf(`'{"who": "%s"}'`, p.id), p)
	}
	tr.Exec(b.sql)
	return p
}

// reuseKey gives a person's new order the key of someone else's archived one, whose items lie apart from it.
func (tr *trial) reuseKey(p *person) {
	if tr.orders != itemsFirst || !tr.chance(2) {
		return
	}
	rows := tr.stored()
	for _, r := range rows {
		// A live item would join the new order, and so be the person's to the application too.
		isLive := func(other row) bool {
			return !other.archived && (other.values["id"] == r.values["id"] || other.values["of"] == r.values["id"])
		}
		if r.archived && r.table == tr.home+".orders" && !tr.owns(r, p) && !slices.ContainsFunc(rows, isLive) {
			b := &batch{trial: tr, schema: tr.home}
			key := b.add("orders", false, "'"+p.id+"'", p)
			tr.Exec(strings.Replace(b.sql, fmt.Sprint(", ", key, ", "), ", "+r.values["id"]+", ", 1))
			tr.did("a key is used again", r)
			return
		}
	}
}
