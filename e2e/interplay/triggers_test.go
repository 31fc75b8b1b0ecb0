package interplay

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var notesSQL = aged("t") + aged("notes") + "ALTER TABLE notes ADD uses int DEFAULT 1, ADD pinned bool DEFAULT true; CREATE TABLE audit (what jsonb, at timestamptz);"

func TestATriggerThatTouchesWhatIsAtStakeFailsItsRule(t *testing.T) {
	const tidy, later = "DELETE FROM notes WHERE id = OLD.id", "{name: notes, table: notes, age: at, keep: 10y, action: "
	for name, c := range map[string]struct{ body, rule, hold, says string }{
		"held rows":          {tidy, "", "notes: id <= 10", `removed rows of public.notes that hold "case" keeps`},
		"a hold's column":    {"UPDATE notes SET customer = 0 WHERE id = OLD.id", "", "notes: customer = 7", `changed rows of public.notes that hold "case" keeps`},
		"any held column":    {"UPDATE notes SET uses = 0 WHERE id = OLD.id", "", "notes: customer = 7", `changed rows of public.notes that hold "case" keeps`},
		"rows that it reads": {tidy, "", "audit: EXISTS (SELECT FROM notes WHERE id = 3)", `that hold "case" reads`},
		"kept rows":          {tidy, "{name: notes, table: notes, keep: forever, where: id = 50}", "", `that rule "notes" is to keep`},
		"rows to archive":    {tidy, later + "archive}", "", `that rule "notes" is to archive`},
		"a truncate":         {"TRUNCATE notes", later + "archive}", "", "removed rows of public.notes"},
		"an unless":          {"UPDATE notes SET pinned = false WHERE id = OLD.id", later + "delete, unless: pinned, after: t}", "", "changed column pinned of public.notes"},
		"an age, in SQL that is built": {
			"EXECUTE 'UPDATE no' || 'tes SET a' || 't = now() WHERE id = $1' USING OLD.id", later + "delete}", "", `add after: [t] to rule "notes"`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			rules := []string{rule("t", "delete")}
			if c.rule != "" {
				rules = append(rules, c.rule)
			}
			s := newSite(t, notesSQL+trigger("act", "AFTER DELETE ON t", c.body), rules...)
			if table, where, held := strings.Cut(c.hold, ": "); held {
				s.hold(table, where)
			}
			before := s.Texts("SELECT notes FROM notes ORDER BY id")
			require.Contains(t, s.reason(1, "t"), c.says)
			require.Equal(t, before, s.Texts("SELECT notes FROM notes ORDER BY id"))
			require.Equal(t, 100, s.count("t"))
		})
	}
}

func TestTriggersThatCountAuditAndTidyGoOnWorking(t *testing.T) {
	s := newSite(t, notesSQL+"DELETE FROM t WHERE id <= 10;"+
		trigger("count_uses", "AFTER DELETE ON t", "UPDATE notes SET uses = uses - 1 WHERE id = OLD.id % 10 + 1 AND at < now()")+
		trigger("tidy", "AFTER DELETE ON t", "DELETE FROM notes WHERE id = OLD.id")+
		trigger("audit", "AFTER DELETE OR UPDATE ON notes", "EXECUTE 'INSERT INTO audit VALUES ($1, now())' USING to_jsonb(OLD)"),
		rule("t", "delete"), "{name: notes, table: notes, age: at, keep: 10y, action: delete, unless: id <= 10 AND uses > -50}", rule("audit", "archive"))
	s.Exec("INSERT INTO notes VALUES (101)")
	s.hold("notes", "id = 101")
	s.Run(0)
	require.Equal(t, []int{0, 11, 10, 180}, []int{s.count("t"), s.count("notes"), s.count("notes WHERE uses = -8"), s.count("audit")})
}

func TestATriggerRemovesNoUnarchivedRowOfTheRulesOwnTable(t *testing.T) {
	s := newSite(t, aged("t")+"UPDATE t SET at = now() WHERE id > 50;"+trigger("act", "AFTER DELETE ON t", "DELETE FROM t WHERE id = OLD.id + 50"), rule("t", "archive"))
	require.Contains(t, s.reason(1, "t"), "that this rule is to archive")
	require.Equal(t, 100, s.count("t"))
}

func TestAnArchiveRulesTriggerRemovesOnlyWhatIsArchived(t *testing.T) {
	s := newSite(t, notesSQL+trigger("tidy", "AFTER DELETE ON t", "DELETE FROM notes WHERE id = OLD.id"), rule("t", "archive"))
	require.Contains(t, s.reason(1, "t"), "removed rows of public.notes, of which this rule keeps no copy")
	require.Equal(t, 100, s.count("notes"))

	s.WritePolicy(policyOf(rule("t", "archive", "children: [{table: notes, join: {id: id}}]")))
	s.Run(0)
	require.Len(t, s.Archived("public.notes", "id"), 100)
}

func TestARedactionRestartsNoPeriodUnannounced(t *testing.T) {
	const scrub = "{name: scrub, table: t, age: at, keep: 7d, action: redact, set: {customer: null}}"
	s := newSite(t, aged("t")+trigger("touch", "BEFORE UPDATE ON t", "NEW.at := now()"), scrub, "{name: t, table: t, age: at, keep: 2y, action: delete}")
	require.Contains(t, s.reason(1, "scrub"), "changed column at of public.t")
	require.Equal(t, 100, s.count("t WHERE at < now() - interval '1 year'"))

	s.WritePolicy(policyOf(scrub, "{name: t, table: t, age: at, keep: 2y, action: delete, after: scrub}"))
	s.Run(0)
	require.Equal(t, 100, s.count("t WHERE customer IS NULL"))
}

func TestAnErasuresTriggerRemovesNoHeldRow(t *testing.T) {
	s := newSite(t, notesSQL+trigger("tidy", "AFTER DELETE ON t", "DELETE FROM notes WHERE id = OLD.id"), rule("audit", "delete"))
	s.Setenv("EBB_KEY", strings.TrimSpace(s.Ebb(0, "key", "new").Stdout))
	s.WritePolicy(policyOf(rule("audit", "delete")) + "subjects: {person: [{table: t, by: id, erase: delete}]}")
	s.hold("notes", "id = 7")
	s.Ebb(0, "erase", "person", "3", "--with-worker")
	s.Ebb(1, "erase", "person", "7", "--with-worker")
	require.Equal(t, []string{"7"}, s.Texts("SELECT id FROM notes WHERE id IN (3, 7)"))
}

func TestMovedRowsKeepTheirLargeObjects(t *testing.T) {
	s := newSite(t, aged("t")+"ALTER TABLE t ADD body oid; UPDATE t SET body = lo_from_bytea(0, 'content');"+
		trigger("manage", "BEFORE DELETE ON t", "PERFORM lo_unlink(OLD.body)"), rule("t", "move", "to: cold"))
	require.Contains(t, s.reason(1, "t"), "removed large objects")
	require.Equal(t, 100, s.count("t JOIN pg_largeobject_metadata m ON m.oid = body"))
}

func TestAnUnlinkLeavesNoReference(t *testing.T) {
	for name, sql := range map[string]string{
		"in the replica role":    `DO $$ BEGIN EXECUTE format('ALTER DATABASE %I SET session_replication_role = replica', current_database()); END $$`,
		"with disabled triggers": "ALTER TABLE t DISABLE TRIGGER ALL",
		"undone by a trigger":    trigger("undo", "BEFORE UPDATE ON c", "NEW.t := OLD.t"),
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, aged("t")+"CREATE TABLE c (t int REFERENCES t ON DELETE SET NULL); INSERT INTO c SELECT id FROM t;"+sql, rule("t", "delete", "unlink: c"))
			require.Contains(t, s.reason(1, "t"), "rows of public.c would still refer to removed rows")
			require.Equal(t, 100, s.count("t"))
		})
	}
}

func TestANewRowDoesNotPassForAKeptOneInATableWithoutAKey(t *testing.T) {
	s := newSite(t, aged("t")+"CREATE TABLE notes AS SELECT id, 'kept' AS body FROM t;"+
		trigger("swap", "AFTER DELETE ON t", "DELETE FROM notes WHERE id = OLD.id; INSERT INTO notes VALUES (OLD.id + 100, 'gone')"),
		rule("t", "delete"), "{name: notes, table: notes, keep: forever}")
	require.Contains(t, s.reason(1, "t"), "removed rows of public.notes")
	require.Equal(t, 100, s.count("notes WHERE body = 'kept'"))
}
