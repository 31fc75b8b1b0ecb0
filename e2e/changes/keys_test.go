package changes

import (
	"fmt"
	"slices"
	"strings"
)

// key is something that only some tables and their rules use.
type key string

const (
	cascadeKey   key = "cascade"
	childWhere   key = "where on a child"
	unlinkKey    key = "unlink"
	keepLastKey  key = "keep_last"
	noAgeKey     key = "no age"
	uuidKey      key = "uuidv7"
	snowflakeKey key = "snowflake"
	moveKey      key = "move"
	tombstoneKey key = "where on a tombstone"
	dropsByID    key = "drops by id"
	redactKey    key = "redact"
)

// hands are dealt to the tables in turn, so that each three seeds have every key.
var hands = [][]key{
	{cascadeKey}, {uuidKey, redactKey}, {moveKey}, {unlinkKey}, {dropsByID}, {childWhere},
	{keepLastKey, snowflakeKey}, {noAgeKey}, {tombstoneKey},
}

// deal gives a table its hand, and other keys by chance.
func (tr *trial) deal(n int) map[key]bool {
	keys, hand := map[key]bool{}, hands[n%len(hands)]
	for _, k := range slices.Concat(hands...) {
		keys[k] = slices.Contains(hand, k) || tr.chance(15)
	}
	for _, rivals := range [][2]key{{uuidKey, snowflakeKey}, {keepLastKey, noAgeKey}, {uuidKey, noAgeKey}, {snowflakeKey, noAgeKey}} {
		if slices.Contains(hand, rivals[1]) {
			keys[rivals[0]] = false
		} else if keys[rivals[0]] {
			keys[rivals[1]] = false
		}
	}
	return keys
}

// useKeys has a rule take up those of its table.
func (tr *trial) useKeys(r *rule) {
	keys := r.table.keys
	r.cascades, r.unlinks, r.buries = keys[cascadeKey], keys[unlinkKey], keys[tombstoneKey]
	r.drops = r.drops || keys[dropsByID]
	if keys[moveKey] {
		r.moves, r.archives = true, false
	}
	if keys[keepLastKey] {
		r.keepLast = pick(tr, 25, 60)
	}
	if keys[noAgeKey] {
		r.noAge = true
		if r.kinds == nil {
			r.kinds = []int{1, 2}
		}
	}
}

// addActingKeys gives cascade and unlink a foreign key to act on from the first night.
func (tr *trial) addActingKeys() {
	for _, t := range tr.tables {
		if t.root().keys[cascadeKey] {
			tr.addReferrer(t, onCascade)
		}
		if t.root().keys[unlinkKey] {
			tr.addReferrer(t, onSetNull)
		}
	}
	tr.mendRules(tr.rules...)
}

// keysAtWork lists the keys that have had an effect if the rule has removed this row.
func (r *rule) keysAtWork(gone *row) (keys []key) {
	for k, acted := range map[key]bool{
		cascadeKey:   r.cascades && slices.ContainsFunc(gone.referrers, func(by *referrer) bool { return by.onDelete == onCascade }),
		unlinkKey:    slices.ContainsFunc(gone.referrers, func(by *referrer) bool { return slices.Contains(r.unlinked, by) }),
		childWhere:   gone.table.keys[childWhere] && len(gone.children) > 0,
		keepLastKey:  r.keepLast > 0,
		noAgeKey:     r.noAge && gone.days < periods[0],
		uuidKey:      gone.table.ageKind == uuid7,
		snowflakeKey: gone.table.ageKind == snowflake,
		moveKey:      r.moves,
		tombstoneKey: r.buries && gone.kind == buriedKind,
	} {
		if acted {
			keys = append(keys, k)
		}
	}
	return keys
}

func (k key) atWork() string { return "effects of " + string(k) }

// checkTraces requires one copy in a target for each moved row, one tombstone for each buried row, and no others.
func (tr *trial) checkTraces(c complaints) {
	var moved []string
	for _, name := range tr.Texts(`SELECT oid::regclass FROM pg_class WHERE relkind = 'r' AND relnamespace::regnamespace::text LIKE 'cold%'`) {
		moved = append(moved, tr.Texts(fmt.Sprintf("SELECT id FROM ONLY %s WHERE body = "+bodySQL, name, "id"))...)
	}
	for what, traces := range map[string]struct {
		want []*row
		got  []string
	}{"moved rows": {tr.moved, moved}, "tombstones": {tr.buried, tr.Texts("TABLE graves")}} {
		counts := tr.countIDs(traces.got)
		for _, r := range traces.want {
			if counts[r.id] != 1 {
				c.add(what+" are not there once", "%d times: %s", counts[r.id], r)
			}
			delete(counts, r.id)
		}
		for id := range counts {
			c.add("there are "+what+" too many", "row %d", id)
		}
	}
}

// secrets says of each row that can be seen whether it is redacted.
func (tr *trial) secrets() map[int]bool {
	redacted := map[int]bool{}
	for _, t := range tr.tables {
		for is, condition := range map[bool]string{true: "secret IS NULL", false: "secret IS NOT NULL"} {
			for id := range tr.countIDs(tr.Texts(fmt.Sprintf("SELECT id FROM %s WHERE %s", t, condition))) {
				redacted[id] = is
			}
		}
	}
	return redacted
}

func (tr *trial) checkRedacted(n *night, c complaints) {
	secrets := tr.secrets()
	for _, r := range tr.rows {
		redacted, seen := secrets[r.id]
		before, after := n.before[r].redactedBy, n.after[r].redactedBy
		switch {
		case !seen || redacted && r.redacted:
		case r.redacted:
			c.add("redacted values are back", "%s", r)
		case redacted:
			r.redacted = true
			tr.seen.Add(redactKey.atWork(), 1)
			// A row that was hidden at the change may have been redacted by then.
			early, seenThen := n.secretsAtChange[r.id]
			if after == nil && (before == nil || seenThen && !early && n.change != policyEdited) {
				c.add("rows that were not due are redacted", "%s", r)
			}
		case before != nil && before == after && n.completed(before):
			c.add("due rows are left unredacted in silence", "%s", r)
		}
	}
}

// checkDropsByID requires that the partition for the newest ids stays, since no later one has ever had rows.
func (tr *trial) checkDropsByID(c complaints) {
	for _, t := range tr.tables {
		if !t.keys[dropsByID] {
			continue
		}
		for n, part := range t.parts() {
			switch {
			case tr.Int("SELECT count(to_regclass($1))", part) == 1:
			case n >= partOfID(tr.lastRow):
				c.add("partitions that can still get rows are dropped", "%s", part)
			default:
				tr.seen.Add(dropsByID.atWork(), 1)
			}
		}
	}
}

// keyLines are the rule's lines for the keys that no change can outdate.
func (r *rule) keyLines() (lines []string) {
	if r.cascades {
		lines = append(lines, "cascade: true")
	}
	var names []string
	for _, by := range r.unlinked {
		names = append(names, by.name)
	}
	if names != nil {
		lines = append(lines, "unlink: ["+strings.Join(names, ", ")+"]")
	}
	return lines
}
