package interplay

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const cardsSQL = `ALTER TABLE t ADD card text, ADD kind text GENERATED ALWAYS AS (left(card, 1)) STORED, ADD disputed bool DEFAULT false;
	UPDATE t SET card = '4111', disputed = true WHERE id <= 5;
	CREATE TABLE d (id int PRIMARY KEY, t int REFERENCES t ON DELETE SET NULL, at timestamptz); INSERT INTO d SELECT id, id, at FROM t;
	CREATE VIEW paid AS SELECT id FROM t WHERE card IS NOT NULL;
	CREATE FUNCTION is_paid(int) RETURNS bool LANGUAGE plpgsql AS $$ BEGIN RETURN $1 IN (TABLE paid); END $$;`

const scrub = "{name: scrub, table: t, age: at, keep: 7d, action: redact, set: {card: null}}"

// Each policy is refused with the lines of both rules, and two scheduled nights leave the five rows at stake.
func TestNoChangeLiftsAProtection(t *testing.T) {
	unlinking := rule("t", "delete", "unlink: d")
	for name, c := range map[string]struct {
		rules       []string
		table, says string
	}{
		"an earlier rule's where": {
			[]string{"{name: paid, table: t, age: at, keep: 10y, action: archive, where: card is not null}", rule("t", "delete"), scrub},
			"t", `ebb.yaml:5: rule "scrub" changes column card of public.t, by which rule "paid" on line 3 chooses rows`,
		},
		"an after in that rule alone": {
			[]string{"{name: paid, table: t, age: at, keep: 10y, action: archive, where: card is not null, after: scrub}", rule("t", "delete"), scrub},
			"t", `add after: [scrub] to rule "t"`,
		},
		"the groups of keep_last": {[]string{rule("t", "delete", "keep_last: {rows: 5, per: [card]}"), scrub}, "t", `rule "t" on line 3 chooses rows`},
		"a generated column":      {[]string{rule("t", "delete", "after: scrub", "unless: kind is not null"), scrub}, "t", `changes column kind of public.t, by which rule "t" on line 3 protects`},
		"dollar quotes":           {[]string{rule("t", "delete", "after: scrub", `unless: "'' = $$O'Brien$$ or card is not null or 'a' = ''"`), scrub}, "t", "protects rows"},
		"the whole row":           {[]string{rule("t", "delete", "after: scrub", `unless: "t::text like '%,4111,%'"`), scrub}, "t", "protects rows"},
		"a view":                  {[]string{rule("d", "delete", "after: scrub", "unless: t in (table paid)"), scrub}, "d", `rule "d" on line 3 protects rows`},
		"a function":              {[]string{rule("d", "delete", "after: scrub", "unless: is_paid(t)"), scrub}, "d", "protects rows"},
		"an unlink":               {[]string{unlinking, "{name: real, table: d, keep: forever, where: t <= 5}", rule("d", "delete")}, "d", `rule "t" changes column t of public.d, by which rule "real" on line 4 protects`},
		"a rule that is outdone":  {[]string{rule("t", "delete", "where: id < 50"), "{name: first, table: t, keep: forever, where: id <= 5}"}, "t", `rule "first" could own no row`},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, aged("t")+cardsSQL, c.rules...)
			if c.table == "t" {
				s.Exec("DROP TABLE d")
			}
			require.Contains(t, s.Ebb(2, "plan").Stderr, c.says)
			require.Contains(t, s.Ebb(1, "check").Stdout, strings.TrimPrefix(c.says, "ebb.yaml:5: "))
			s.Run(1, "--keep-going")
			s.Run(1, "--keep-going")
			require.Equal(t, 5, s.count(c.table+" WHERE id <= 5"))
		})
	}
}

func TestABrokenRuleStillProtectsItsColumns(t *testing.T) {
	s := newSite(t, aged("t")+cardsSQL, rule("d", "delete", "unless: t in (select id from t where card is not null) or renamed"), scrub)
	require.Contains(t, s.reason(1, "scrub"), `by which rule "d" on line 3 protects rows`)
	require.Equal(t, 5, s.count("t WHERE card = '4111'"))
}

func TestASharedRuleLiftsNoTenantsProtection(t *testing.T) {
	s := newSite(t, aged("t")+cardsSQL+"CREATE SCHEMA tenant_a;"+aged("tenant_a.e")+"CREATE VIEW tenant_a.kept AS TABLE paid",
		rule("e", "delete", "schemas: tenant_*", "unless: id in (table kept)"), scrub)
	require.Contains(t, s.reason(1, "scrub"), `by which rule "e" on line 3 protects rows`)
	require.Equal(t, 5, s.count("tenant_a.e"))
}

func TestARedactionWithAnUnlessOnTheColumnSparesTheProtectedRows(t *testing.T) {
	s := newSite(t, aged("t")+cardsSQL+"DROP TABLE d; UPDATE t SET card = '5222' WHERE id BETWEEN 6 AND 10",
		"{name: scrub, table: t, age: at, keep: 7d, action: redact, set: {card: null}, unless: card = ''}",
		rule("t", "delete", "after: scrub", "where: id <= 7", "unless: card like '4%' and card is not null"))
	s.Run(0)
	require.Equal(t, []string{"1", "2", "3", "4", "5"}, s.Sorted("SELECT id FROM t WHERE card IS NOT NULL OR id <= 7"))
}

func TestAnAnnouncedChangeGoesAheadAndThePlanIsABound(t *testing.T) {
	s := newSite(t, aged("t")+cardsSQL, rule("t", "delete", "unlink: d"), rule("d", "delete", "where: t is null", "after: t"))
	require.Equal(t, "about", s.Plan().Rules[1].Bound)
	s.Run(0)
	require.Zero(t, s.count("d"))
}

func TestARuleBehindOneWithItsWhereIsRefused(t *testing.T) {
	const latest = "where: id < (select max(id) from t)"
	s := newSite(t, aged("t"), rule("t", "delete", latest), "{name: cap, table: t, age: at, keep: 0, action: delete, keep_last: {rows: 10}, "+latest+"}")
	require.Contains(t, s.Ebb(2, "plan").Stderr, `rule "cap" could own no row, since rule "t" on line 3 has the same where`)
}

func TestRulesAndSubjectsLeaveEachOtherTheirColumns(t *testing.T) {
	s := newSite(t, aged("t")+cardsSQL, scrub)
	s.Setenv("EBB_KEY", strings.TrimSpace(s.Ebb(0, "key", "new").Stdout))
	with := func(entry string, rules ...string) {
		s.WritePolicy(policyOf(rules...) + "subjects: {person: [" + entry + "]}")
	}

	with("{table: d, by: t, erase: delete}", rule("t", "delete", "unlink: d"))
	require.Contains(t, s.Ebb(2, "plan").Stderr, "by which subject person on line 4 finds a person's rows")
	with("{table: t, by: card, erase: redact, set: {card: null}}", scrub)
	s.Plan()

	with("{table: t, by: id, erase: redact, set: {card: null}}", "{name: paid, table: t, keep: forever, where: card is not null}", rule("t", "delete"))
	require.Contains(t, s.Ebb(2, "erase", "person", "1", "--with-worker").Stderr, `by which rule "paid" on line 3 keeps rows`)
	require.Equal(t, 5, s.count("t WHERE card IS NOT NULL"))
}
