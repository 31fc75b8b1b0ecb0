package restore

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/archive/search"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/testkit/archivetest"
)

func TestUndoOfAMoveLeavesWhatMustStay(t *testing.T) {
	t.Parallel()
	p := newSite(t, archivetest.ShopSQL, strings.Replace(shopWith("move, to: cold"), "archive: {url: 'archive'}", "", 1))
	run := p.Run()
	p.Exec(`
		INSERT INTO shop.orders (id, note) OVERRIDING SYSTEM VALUE VALUES (1, 'live');
		CREATE TABLE cold.claims (id bigint REFERENCES cold.orders ON DELETE CASCADE); INSERT INTO cold.claims VALUES (2);
		CREATE FUNCTION meddle() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.price := 0; RETURN NEW; END';
		CREATE TRIGGER meddle BEFORE INSERT ON shop.items FOR EACH ROW WHEN (NEW.order_id = 3) EXECUTE FUNCTION meddle();
		DELETE FROM cold.items WHERE order_id IN (5, 6); DELETE FROM cold.orders WHERE id IN (5, 6);
		UPDATE cold.orders SET note = 'edited' WHERE id = 7;
		INSERT INTO shop.orders (id, finished_at) OVERRIDING SYSTEM VALUE VALUES (6, '2020-01-01Z');
		INSERT INTO cold.orders (id) VALUES (1000)`)
	p.Run()
	p.Hold("case", "cold.orders", "id = 4")
	p.Hold("follows", "shop.orders", "id = 8")

	done := p.undo(notAllBack, run, Request{})
	require.Equal(t, [3]int64{294, 0, 4}, unitCounts(done.Rules[0].RestoreOutcome))
	for unit, says := range map[string]string{"id=1": "orders_pkey", "id=2": "cold.claims", "id=3": "would change", "id=4": "hold case"} {
		require.Contains(t, reasonsOf(done.Rules[0].RestoreOutcome)[unit], says)
	}
	require.Contains(t, leftOutOf(done), "values: 6")
	require.Equal(t, []string{"1", "1000", "2", "3", "4", "6"}, p.Sorted(`SELECT id FROM cold.orders`))
	require.Equal(t, "8 1 edited", p.Text(`SELECT concat_ws(' ', count(*), (SELECT count(*) FROM cold.claims), (SELECT note FROM shop.orders WHERE id = 7)) FROM cold.items`))
	require.EqualValues(t, 1, p.undo(notAllBack, run, Request{WithoutTriggers: true}).Rules[0].Restored)

	p.Exec(`UPDATE ebb.moved SET at = now() - interval '31 days' WHERE run = $1`, run)
	require.NoError(t, ledger.New(p.Pool).ForgetOldMoves(t.Context()))
	require.Contains(t, leftOutOf(p.undo(notAllBack, run, Request{})), "no record")
}

func TestUndoOfAMoveGivesANewTenantNoRows(t *testing.T) {
	t.Parallel()
	tenant := "CREATE SCHEMA tenant_a; SET LOCAL search_path = tenant_a;" + archivetest.TenRows
	p := newSite(t, tenant, "rules: [{name: t, schemas: tenant_*, table: t, age: at, keep: 1d, action: move, to: old_*}]")
	run := p.Run()
	p.Exec("DROP SCHEMA tenant_a CASCADE;" + tenant + "TRUNCATE t")
	require.Contains(t, p.undo(notAllBack, run, Request{}).Rules[0].Reason, "another tenant's")
	require.Zero(t, p.Int(`SELECT count(*) FROM tenant_a.t`))
}

const moveToCold = "rules: [{name: t, table: t, age: at, keep: 1d, action: move, to: cold}]"

func TestUndoOfAMoveKeepsValuesThatOnlyTheTargetHas(t *testing.T) {
	t.Parallel()
	p := newSite(t, archivetest.TenRows+`CREATE SCHEMA cold;
		CREATE TABLE cold.t (LIKE t INCLUDING ALL, remark text, tier varchar(9) DEFAULT 'cold', twice int GENERATED ALWAYS AS (2 * code) STORED)`, moveToCold)
	run := p.Run()
	p.Exec(`UPDATE cold.t SET remark = 'audited' WHERE id = 1; UPDATE cold.t SET tier = 'frozen' WHERE id = 2; UPDATE cold.t SET code = 0 WHERE id = 3`)
	outcome := p.undo(notAllBack, run, Request{}).Rules[0].RestoreOutcome
	require.Equal(t, [3]int64{8, 0, 2}, unitCounts(outcome))
	require.Contains(t, reasonsOf(outcome)["id=1"], `the column "remark" of cold.t`)
	require.Contains(t, reasonsOf(outcome)["id=2"], `the column "tier" of cold.t`)
	require.Equal(t, []string{"1 audited cold", "2 frozen"}, p.Sorted(`SELECT concat_ws(' ', id, remark, tier) FROM cold.t`))

	p.Exec(`ALTER TABLE t ADD remark text, ADD tier text`)
	p.undo(allBack, run, Request{})
	require.Equal(t, []string{"1 audited cold", "2 frozen"}, p.Sorted(`SELECT concat_ws(' ', id, remark, tier) FROM t WHERE id < 3`))
}

func TestUndoOfAMoveDropsOnlyTheStampsOfUntouchedRows(t *testing.T) {
	t.Parallel()
	p := newSite(t, archivetest.TenRows+`CREATE SCHEMA cold; CREATE TABLE cold.t (LIKE t INCLUDING ALL, moved_at timestamptz DEFAULT now(), n serial)`, moveToCold)
	run := p.Run()
	p.Exec(`UPDATE cold.t SET moved_at = NULL, n = 99 WHERE id = 1`)
	require.Equal(t, [3]int64{9, 0, 1}, unitCounts(p.undo(notAllBack, run, Request{}).Rules[0].RestoreOutcome))
	require.Equal(t, "99 10", p.Text(`SELECT n || ' ' || last_value FROM cold.t, cold.t_n_seq`))
}

func TestARepeatedUndoSaysThatALaterRunMovedItsRowsAgain(t *testing.T) {
	for name, change := range map[string]string{"a key": "", "no key": `ALTER TABLE t DROP CONSTRAINT t_pkey`} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newSite(t, archivetest.TenRows+change, moveToCold)
			run := p.Run()
			p.Release(p.undo(allBack, run, Request{}).Rules[0].Hold)
			p.Exec(`DELETE FROM t WHERE id = 1`)
			p.Run()
			require.Equal(t, []string{
				"moved rows that have been removed since, or can no longer be told by their key or values: 1",
				"rows that came back and were moved again by a later run: 9. Undo that run, which ebb runs lists",
			}, p.undo(notAllBack, run, Request{}).Rules[0].LeftOut)
			require.EqualValues(t, 9, p.Int(`SELECT count(*) FROM cold.t`))
		})
	}
}

func TestUndoOfAMoveKeepsAColumnThatWasRenamedInTheTarget(t *testing.T) {
	t.Parallel()
	p := newSite(t, archivetest.TenRows, moveToCold)
	run := p.Run()
	p.Exec(`ALTER TABLE cold.t RENAME code TO old_code`)
	require.Equal(t, [3]int64{0, 0, 10}, unitCounts(p.undo(notAllBack, run, Request{}).Rules[0].RestoreOutcome))
	require.EqualValues(t, 55, p.Int(`SELECT sum(old_code) FROM cold.t`))
}

func TestUndoOfAMoveWaitsOnlyForAnErasureThatCouldMissItsRows(t *testing.T) {
	t.Parallel()
	p := newSite(t, archivetest.AgedSQL("t", "other"), `
rules: [{name: t, table: t, age: at, keep: 1d, action: move, to: cold}]
subjects:
  apart: [{table: other, by: id, erase: delete}]
  moved: [{table: cold.t, by: id, erase: delete}]`)
	run := p.Run()
	ctx, book := t.Context(), ledger.New(p.Pool)
	const token = "00000000-0000-0000-0000-000000000001"
	require.NoError(t, book.ErasureBook.AdoptErasure(ctx, ledger.ErasureRecord{Token: token, Subject: "moved", People: 1, IDs: []byte{0}}))
	erasure, err := book.BeginJob(ctx, ledger.ErasureKind, token, ledger.Origin{Execution: token}, p.Policy)
	require.NoError(t, err)
	p.Exec(`UPDATE ebb.rule_run SET status = 'running', lease_until = now() + '1h' WHERE run = $1`, erasure.Run)

	ended := make(chan error, 1)
	go func() {
		_, err := p.try(Request{Query: search.Query{Rule: "t", Run: run}})
		ended <- err
	}()
	p.WaitFor(`SELECT EXISTS (SELECT FROM ebb.rule_run WHERE waiting LIKE '%erasure%' UNION ALL SELECT FROM t)`)
	require.Zero(t, p.Int(`SELECT count(*) FROM t`), "rows moved beside an erasure")
	moved := p.Int(`SELECT count(*) FROM cold.t`)
	p.Exec(`UPDATE ebb.erasure SET subject = 'apart'`)
	p.WaitFor(`SELECT count(*) = $1 FROM t`, moved)
	require.NoError(t, <-ended)
}
