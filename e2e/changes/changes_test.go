package changes

import (
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/require"
)

// change is something that people do to a database or a policy. It alters the model to match.
type change struct {
	name string
	// apply reports false, and does nothing, if the change does not suit the table.
	apply func(*trial, *table) bool
}

const policyEdited, ageRetyped = "policy edited", "age retyped"

var changes = []change{
	{"table renamed", (*trial).renameTable},
	{"table moved", (*trial).moveTable},
	{"table rebuilt", (*trial).rebuild},
	{"table rebuilt and moved", func(tr *trial, t *table) bool { return tr.rebuild(t) && tr.moveTable(t) }},
	{"column renamed", func(tr *trial, t *table) bool {
		return tr.renameColumn(t, pick(tr, &t.age, &t.kind, &t.spared, &t.link), false)
	}},
	{"column under a hold renamed", func(tr *trial, t *table) bool { return tr.hasHold(t) && tr.renameColumn(t, &t.tag, false) }},
	{"column under a hold replaced", func(tr *trial, t *table) bool { return tr.hasHold(t) && tr.renameColumn(t, &t.tag, true) }},
	{"column retyped", (*trial).retypeColumn},
	{ageRetyped, (*trial).retypeAge},
	{"vacuum", func(tr *trial, t *table) bool { return tr.alter("VACUUM (ANALYZE) %s", t) }},
	{"vacuum full", func(tr *trial, t *table) bool { return tr.alter("VACUUM FULL %s", t) }},
	{"vacuum that truncates", (*trial).cutTail},
	{"foreign key added", (*trial).addForeignKey},
	{"hold added", (*trial).addHold},
	{"hold released", (*trial).releaseHold},
	{policyEdited, (*trial).editPolicy},
}

// alter runs statements in one transaction, and again if a deadlock with the run ended it.
func (tr *trial) alter(format string, args ...any) bool {
	sql := fmt.Sprintf(format, args...)
	tr.log("%s", sql)
	for {
		_, err := tr.Pool.Exec(tr.t.Context(), sql)
		if server, ok := errors.AsType[*pgconn.PgError](err); !ok || server.Code != pgerrcode.DeadlockDetected {
			require.NoError(tr.t, err, sql)
			return true
		}
	}
}

func (tr *trial) renameTable(t *table) bool {
	name := tr.freshName("table")
	tr.alter("ALTER TABLE %s RENAME TO %s", t, name)
	t.formerNames, t.name = append(t.formerNames, t.String()), name
	return true
}

func (tr *trial) moveTable(t *table) bool {
	if t.schema != "public" {
		return false
	}
	tr.alter("ALTER TABLE %s SET SCHEMA moved", t)
	t.formerNames, t.schema = append(t.formerNames, t.String()), "moved"
	return true
}

// rebuild puts a copy in the table's place, with a new OID and its rows in another order.
func (tr *trial) rebuild(t *table) bool {
	if t.shape != plain {
		return false
	}
	restore := t.foreignKeySQL() + t.triggerSQL(t.String()) + t.stampSQL()
	if t.child != nil {
		restore += t.child.foreignKeySQL()
	}
	for _, r := range t.referrers {
		restore += r.foreignKeySQL(t)
	}
	t.rebuilds++
	return tr.alter(`LOCK %[1]s; CREATE TABLE %[2]s.%[3]s (LIKE %[1]s INCLUDING ALL); INSERT INTO %[2]s.%[3]s SELECT * FROM %[1]s ORDER BY id DESC;
		DROP TABLE %[1]s CASCADE; ALTER TABLE %[2]s.%[3]s RENAME TO %[4]s; %[5]s`, t, t.schema, tr.freshName("copy"), t.name, restore)
}

// renameColumn can give the old name to a new, empty column, as a migration in several steps does.
func (tr *trial) renameColumn(t *table, c *column, reuse bool) bool {
	name := tr.freshName("column")
	sql := fmt.Sprintf("ALTER TABLE %s RENAME %s TO %s;", t, c.name, name)
	if reuse {
		sql += fmt.Sprintf("ALTER TABLE %s ADD %s int", t, c.name)
	}
	c.name = name
	t.root().layouts++
	return tr.alter("%s", sql)
}

func (tr *trial) retypeColumn(t *table) bool {
	c, to := pick(tr, &t.kind, &t.tag), pick(tr, "bigint", "text")
	if c.text {
		return false
	}
	c.text = to == "text"
	t.root().layouts++
	return tr.alter("ALTER TABLE %s ALTER %s TYPE %s", t, c.name, to)
}

func (tr *trial) retypeAge(t *table) bool {
	if t.shape == partitioned {
		return false
	}
	to, using := instant, fmt.Sprintf(t.ageKind.toInstant, t.age.name)
	if t.ageKind == instant {
		to, using = localTime, t.age.name+" AT TIME ZONE 'UTC'"
	}
	t.ageKind = to
	t.root().layouts++
	return tr.alter("ALTER TABLE %s ALTER %s TYPE %s USING %s", t, t.age.name, to.sqlType, using)
}

// cutTail has the application delete all but each heap's first block, which VACUUM then gives back.
func (tr *trial) cutTail(t *table) bool {
	// In mid-run the model could not tell which rows are the newest of those that are left.
	if t.child != nil || len(t.referrers) > 0 || tr.midRun && t.keys[keepLastKey] {
		return false
	}
	copied := tr.freshName("erased")
	tr.alter("CREATE TABLE %[1]s (id bigint); WITH gone AS (DELETE FROM %[2]s WHERE ctid >= '(1,0)' RETURNING id) INSERT INTO %[1]s TABLE gone", copied, t)
	erased := tr.countIDs(tr.Texts("TABLE " + copied))
	tr.forget(func(r *row) bool { return erased[r.id] > 0 })
	return tr.alter("VACUUM %s", t)
}

func (tr *trial) addForeignKey(t *table) bool {
	return tr.addReferrer(t, pick(tr, "NO ACTION", onCascade, onSetNull))
}

func (tr *trial) addReferrer(t *table, onDelete string) bool {
	if t.shape == partitioned {
		return false
	}
	added := &referrer{name: tr.freshName("referrer"), onDelete: onDelete}
	tr.alter("LOCK %[1]s IN SHARE ROW EXCLUSIVE MODE; "+
		"CREATE TABLE %[2]s AS SELECT id, id AS target, text '' AS body FROM ONLY %[1]s WHERE id %% 5 = %[3]d; %[4]s",
		t, added.name, tr.rand.IntN(5), added.foreignKeySQL(t))
	added.targets = tr.countIDs(tr.Texts("SELECT id FROM " + added.name))
	for _, r := range tr.rows {
		if added.targets[r.id] > 0 {
			r.referrers = append(r.referrers, added)
		}
	}
	t.referrers = append(t.referrers, added)
	return true
}

func (tr *trial) editPolicy(t *table) bool {
	own := slices.DeleteFunc(tr.running(), func(r *rule) bool { return r.table != t })
	if len(own) == 0 {
		return false
	}
	r := pick(tr, own...)
	switch {
	case tr.chance(40) || r.noAge:
		r.unless = !r.unless
	case tr.chance(40) && t.parent == nil && !r.moves && !r.redacts:
		r.archives = !r.archives
	default:
		r.keep = periods[0] + periods[1] - r.keep
	}
	tr.mendRules(r)
	tr.log("%s", r.lines())
	return true
}
