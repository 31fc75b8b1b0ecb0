package archive_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	restoring "github.com/ebb/ebb/internal/archive/restore"
	"github.com/ebb/ebb/internal/testkit/archivetest"
	"github.com/ebb/ebb/internal/testkit/ebbtest"
)

// undo requires this exit status of a dry run that changes nothing, and then of the undo, with the same counts.
func undo(t *testing.T, p *ebbtest.Project, status int, run int64, flags ...string) restoring.Undo {
	t.Helper()
	args := append([]string{"undo", fmt.Sprint(run), "--json", "--with-worker"}, flags...)
	tables := p.Sorted(`SELECT oid::regclass FROM pg_class WHERE relkind = 'r' AND relnamespace::regnamespace::text !~ '^(pg_|information_schema|ebb)'`)
	before := p.Dump(tables...)
	dry := ebbtest.Decode[restoring.Undo](t, p.Ebb(status, append(args, "--dry-run")...))
	require.Equal(t, before, p.Dump(tables...))
	done := ebbtest.Decode[restoring.Undo](t, p.Ebb(status, args...))
	for i, rule := range done.Rules {
		require.Equal(t, counts(rule.RestoreOutcome), counts(dry.Rules[i].RestoreOutcome), rule.Rule)
	}
	return done
}

func leftOut(u restoring.Undo) (text string) {
	for _, rule := range u.Rules {
		text += rule.Rule + ": " + strings.Join(rule.LeftOut, "; ") + "\n"
	}
	return text
}

func shopWith(action string) string {
	return strings.Replace(archivetest.ShopPolicy("archive", "", ""), "action: archive", "action: "+action, 1)
}

const shopSubject = "\nsubjects: {customer: [{table: shop.orders, by: customer_id, erase: delete, children: [{table: shop.items}]}]}"

func TestUndoPutsBackExactlyOneRun(t *testing.T) {
	for _, action := range []string{"archive", "move, to: cold", "delete, undo: 7d"} {
		t.Run(action, func(t *testing.T) {
			t.Parallel()
			p := ebbtest.New(t, archivetest.ShopSQL, shopWith(action))
			p.Run(0, "--as-of", "2020-06-01")
			before := p.Dump("shop.orders", "shop.items")
			run := p.Run(0).Run
			require.Zero(t, p.Int(`SELECT count(*) FROM shop.orders`))

			require.Equal(t, [3]int64{239, 0, 0}, counts(undo(t, p, 0, run).Rules[0].RestoreOutcome))
			require.Equal(t, before, p.Dump("shop.orders", "shop.items"))
			require.Equal(t, [3]int64{0, 239, 0}, counts(undo(t, p, 0, run).Rules[0].RestoreOutcome))
			if strings.HasPrefix(action, "move") {
				require.Equal(t, "61 122", p.Text(`SELECT count(*) || ' ' || (SELECT count(*) FROM cold.items) FROM cold.orders`))
			}
			require.EqualValues(t, 239, p.Run(0).Rules[0].Kept.Held)
			require.Contains(t, p.Ebb(0, "receipts", "list").Stdout, "restore")
			p.Ebb(0, "receipts", "verify")

			p.Ebb(0, "hold", "release", "restore-1")
			later := p.Run(0).Run
			undo(t, p, 1, run)
			require.Zero(t, p.Int(`SELECT count(*) FROM shop.orders`), "they are the later run's now")
			undo(t, p, 0, later)
			require.Equal(t, before, p.Dump("shop.orders", "shop.items"))
		})
	}
}

func TestUndoLeavesErasedPeopleOut(t *testing.T) {
	for _, action := range []string{"archive", "delete, undo: 7d"} {
		t.Run(action, func(t *testing.T) {
			t.Parallel()
			p := ebbtest.New(t, archivetest.ShopSQL, shopWith(action)+shopSubject)
			p.Setenv("EBB_KEY", "0123456789abcdef0123456789abcdef")
			p.Run(0, "--as-of", "2020-06-01")
			others := p.Dump("(SELECT * FROM shop.orders WHERE customer_id <> 7)")
			run := p.Run(0).Run
			p.Ebb(0, "erase", "customer", "7", "--with-worker")
			require.Contains(t, leftOut(undo(t, p, 1, run)), "been erased: 72")
			require.Equal(t, others, p.Dump("shop.orders"))
		})
	}
}

func TestUndoSaysWhatCannotComeBack(t *testing.T) {
	t.Parallel()
	sql := `CREATE TABLE fans (t int);`
	for _, name := range []string{"gone", "scrubbed", "partly", "t"} {
		sql += strings.NewReplacer("TABLE t ", "TABLE "+name+" ", "INTO t ", "INTO "+name+" ").Replace(archivetest.TenRows)
	}
	p := ebbtest.New(t, sql+`ALTER TABLE fans ADD FOREIGN KEY (t) REFERENCES t ON DELETE SET NULL; INSERT INTO fans VALUES (1)`, `
archive: {url: archive}
rules:
  - {name: gone, table: gone, age: at, keep: 1d, action: delete}
  - {name: scrubbed, table: scrubbed, age: at, keep: 1d, action: redact, set: {code: null}}
  - {name: partly, table: partly, age: at, keep: 1d, action: delete, undo: 1d, omit: code}
  - {name: t, table: t, age: at, keep: 1d, action: archive, unlink: fans}`)
	run := p.Run(0).Run
	for rule, says := range map[string]string{"gone": "no copy", "scrubbed": "redacted rows", "partly": `omits the column "code"`, "t": "unlinked rows"} {
		require.Contains(t, leftOut(undo(t, p, 1, run, "--rule", rule)), says)
	}
	require.Equal(t, "10 0 10", p.Text(`SELECT concat_ws(' ', count(*), count(code), (SELECT count(*) FROM t)) FROM partly`))
	require.Contains(t, p.Ebb(2, "undo", "99").Stderr, "no run 99")
	require.Contains(t, p.Ebb(2, "undo", "1", "--rule", "gon").Stderr, "gone")
}

func TestUndoOfAMoveLosesNothing(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, archivetest.TenRows+`CREATE TABLE bystander AS SELECT 1 AS id`, "rules: [{name: t, table: t, age: at, keep: 1d, action: move, to: cold}]")
	run := p.Run(0).Run
	p.Exec(`ALTER TABLE t DROP code`)
	require.Contains(t, undo(t, p, 1, run).Rules[0].Reason, "would be lost")
	p.Exec(`ALTER TABLE t ADD code int;
		CREATE FUNCTION tidy() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN DELETE FROM bystander; RETURN NULL; END';
		CREATE TRIGGER tidy AFTER DELETE ON cold.t EXECUTE FUNCTION tidy()`)
	require.Contains(t, undo(t, p, 1, run).Rules[0].Reason, "a trigger removed other rows")
	p.Exec(`DROP TRIGGER tidy ON cold.t;
		WITH erasure AS (
			INSERT INTO ebb.run (kind, job, workflow_id, execution, started_by, policy_hash, as_of) VALUES ('erasure', '', '', '', '', '', now()) RETURNING id)
		INSERT INTO ebb.rule_run (run, rule, position, action, cutoff, status, lease_until, fences, tables, deleted)
		SELECT id, '(erasure)', 0, 'erasure', now(), 'running', now() + '1h', '{1}', '{rows}', '{0}' FROM erasure`)
	undoing := p.Start("undo", "1", "--with-worker")
	p.WaitFor(`SELECT EXISTS (SELECT FROM ebb.rule_run WHERE waiting = 'waiting for an erasure that is at work')`)
	require.EqualValues(t, 11, p.Int(`SELECT count(code) + (SELECT count(*) FROM bystander) FROM cold.t`))
	p.Exec(`UPDATE ebb.rule_run SET lease_until = now() WHERE rule = '(erasure)'`)
	undoing.Wait(0)
	require.EqualValues(t, 10, p.Int(`SELECT count(code) FROM t`))
}

func TestADeleteRulesCopiesAreHiddenAndExpireByTheirOwnPeriod(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, archivetest.TenRows+`CREATE TABLE held AS TABLE t; CREATE TABLE week AS TABLE t`, `
archive: {url: archive, keep: 2d, grace: 0}
rules:
  - {name: week, table: week, age: at, keep: 1d, action: delete, undo: 7d}`)
	run := p.Run(0, "--rule", "week")
	require.Equal(t, "delete 10 0", fmt.Sprint(run.Rules[0].Action, " ", run.Rules[0].Tables[0].Deleted, run.Rules[0].Tables[0].Archived))
	require.Contains(t, p.Ebb(2, "archive", "search", "--rule", "week").Stderr, "ebb undo")
	require.Empty(t, strings.TrimSpace(p.Ebb(0, "archive", "sql").Stdout))
	require.Empty(t, p.Archived("public.week", "id"))
	p.Ebb(0, "archive", "verify")

	copies := func(table string) int {
		files, _ := filepath.Glob(p.Path("archive", "_undo", "public."+table, "*", "*.parquet"))
		return len(files)
	}
	p.WritePolicy(`
archive: {url: archive}
rules:
  - {name: t, table: t, age: at, keep: 1d, action: delete, undo: 8s}
  - {name: held, table: held, age: at, keep: 1d, action: delete, undo: 8s}`)
	short := p.Run(0).Run
	p.Ebb(0, "hold", "add", "copy", "--table", "held", "--where", "id = 1")
	time.Sleep(8 * time.Second)
	p.Run(0)
	require.Equal(t, []int{0, 1, 1}, []int{copies("t"), copies("held"), copies("week")})
	require.Contains(t, leftOut(undo(t, p, 1, short, "--rule", "t")), "expired")
	undo(t, p, 0, run.Run)
	p.RequireTidyArchive()
}

func TestUndoInAPolicyIsChecked(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, archivetest.TenRows, "")
	const rule, archive = "rules:\n  - {name: t, table: t, age: at, keep: 30d, ", "archive: {url: archive}\n"
	const scrub = "\n  - {name: scrub, table: t, age: at, action: redact, set: {code: null}, keep: "
	for says, text := range map[string]string{
		"no archive.url":         rule + "action: delete, undo: 7d}",
		"would keep no copy":     archive + rule + "action: delete, undo: 0}",
		"needs no extra copy":    archive + rule + "action: archive, undo: 7d}",
		"a switch drops rows":    archive + rule + "action: delete, undo: 7d, switch: {above: 50%}}",
		"in its copies for undo": archive + rule + "action: delete, undo: 7d}" + scrub + "33d}",
	} {
		p.WritePolicy(text)
		require.Contains(t, p.Ebb(2, "plan").Stderr, says)
	}
	p.WritePolicy(archive + rule + "action: delete, undo: 7d}" + scrub + "1d}")
	p.Run(3, "--rule", "t")
	undo(t, p, 0, p.Run(0).Run, "--rule", "t")
	require.Equal(t, "10 0", p.Text(`SELECT count(*) || ' ' || count(code) FROM t`))
}

func TestAMissingRightIsNamedForTheTablesAtWork(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, `CREATE TABLE t AS SELECT 1 AS id, timestamptz '2020-01-01Z' AS at; CREATE TABLE u AS TABLE t; CREATE SCHEMA rec`, `
archive: {url: archive}
rules: [{name: t, table: t, age: at, keep: 1d, action: move, to: cold}, {name: u, table: u, age: at, keep: 1d, action: archive}]`)
	p.Run(0)
	_, url := p.Role("GRANT USAGE ON SCHEMA ebb, cold TO %s", "GRANT ALL ON ALL TABLES IN SCHEMA ebb, public TO %s", "GRANT ALL ON ALL SEQUENCES IN SCHEMA ebb TO %s")
	p.Setenv("EBB_DATABASE_URL", url)
	undone := p.Ebb(1, "undo", "1", "--rule", "t", "--with-worker")
	require.Contains(t, undone.Stdout+undone.Stderr, "DELETE on those that it moved the rows to")
	restored := p.Ebb(1, "restore", "--rule", "u", "--all", "--into", "rec", "--with-worker")
	require.Contains(t, restored.Stdout+restored.Stderr, "USAGE and CREATE on schema rec")
}
