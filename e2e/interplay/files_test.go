package interplay

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const (
	secretsSQL = `ALTER TABLE t ADD card text DEFAULT 'top secret', ADD loud text GENERATED ALWAYS AS (card || '!') STORED;
		CREATE TABLE parts (t int PRIMARY KEY REFERENCES t, code text DEFAULT 'inner secret', at timestamptz); INSERT INTO parts (t, at) SELECT id, at FROM t;`
	withParts  = "children: [{table: parts}]"
	scrubParts = "{name: scrub, table: parts, age: at, keep: 7d, action: redact, set: {code: null}, pace: {rows_per_second: 200}}"
)

func TestWhatATableOmitsIsInNoFile(t *testing.T) {
	s := newSite(t, aged("t")+secretsSQL, rule("t", "archive", "omit: card", withParts), rule("parts", "archive", "omit: code", "after: t"))
	notes := ruleOf(t, s.Run(0), "t").Notes
	require.Len(t, s.Archived("public.parts", "t"), 100)
	require.NotContains(t, s.inFiles(), "secret")
	require.Contains(t, notes, `column "code" of public.parts stays out of the archive, because of the omit on line 4`)
}

func TestAnOmittedValueIsFollowedToItsCopies(t *testing.T) {
	s := newSite(t, aged("t")+secretsSQL+"DROP TABLE parts; CREATE SCHEMA cold; CREATE TABLE cold.t (LIKE t); CREATE TABLE gone (was text, at timestamptz)",
		rule("t", "archive", "where: id <= 50", "omit: card", "tombstone: {table: gone, columns: {was: loud, at: at}}"),
		"{name: rest, table: t, age: at, keep: 30d, action: move, to: cold}",
		rule("cold.t", "archive", "after: rest"), rule("gone", "archive", "after: t"))
	s.Run(0)
	require.Len(t, s.Archived("cold.t", "id"), 50)
	require.Len(t, s.Archived("public.gone", "1"), 50)
	require.NotContains(t, s.inFiles(), "secret")
}

func TestPoliciesThatWouldLeakAreRefused(t *testing.T) {
	s := newSite(t, aged("t")+secretsSQL, scrubParts)
	for says, rules := range map[string][]string{
		"is in a search field of rule": {rule("t", "archive", "omit: card", `search: {all: "to_jsonb(t)::text"}`)},
		`column "code" of public.parts is in a search field`: {
			rule("t", "archive", `search: {code: "(select code from parts where parts.t = id)"}`), rule("parts", "archive", "omit: code"),
		},
		"is in the age":             {`{name: t, table: t, age: {sql: "at + length(loud) * interval '1 s'"}, keep: 30d, action: archive, omit: card}`},
		"add it to omit in both":    {rule("t", "archive", "where: id < 5", "omit: card"), "{name: rest, table: t, age: at, keep: 1y, action: archive}"},
		"out of that one's after":   {rule("t", "archive", withParts), "{name: scrub, table: parts, age: at, keep: 7d, action: redact, set: {code: null}, after: t}"},
		"would archive column code": {rule("t", "archive", withParts), "{name: scrub, table: parts, age: at, keep: 1y, action: redact, set: {code: null}}"},
		"would move column card":    {rule("t", "move", "to: cold"), "{name: scrub, table: t, age: at, keep: 1y, action: redact, set: {card: null}}"},
		"would archive column card": {rule("t", "archive"), "{name: scrub, table: t, age: at, keep: 1y, action: redact, set: {card: null}}"},
	} {
		s.WritePolicy(policyOf(rules...))
		require.Contains(t, s.Ebb(2, "plan").Stderr, says)
	}
}

// Part 1 belongs to units 1 and 11, so the hold on one keeps it from the redaction, and the other waits for the hold.
func TestAUnitThatAHoldKeepsUnredactedCountsAsHeld(t *testing.T) {
	s := newSite(t, aged("t")+"DELETE FROM t WHERE id > 11; CREATE TABLE parts AS SELECT id, customer, at, text 'secret' AS code FROM t WHERE id = 1",
		rule("t", "archive", "children: [{table: parts, join: {customer: customer}}]"), scrubParts)
	s.hold("t", "id = 1")
	planned := s.Plan().Rules[1].Kept
	done := ruleOf(t, s.Run(0), "t").Kept
	require.EqualValues(t, 2, done.Held)
	require.Equal(t, done, planned)
	require.Equal(t, []string{"1", "11"}, s.Texts("SELECT id FROM t ORDER BY id"))
}

func TestRedactionsComeBeforeRowsAreCopied(t *testing.T) {
	for _, action := range []string{"archive", "move, to: cold"} {
		t.Run(action, func(t *testing.T) {
			s := newSite(t, aged("t")+secretsSQL, rule("t", action, withParts), scrubParts)
			require.Contains(t, ruleOf(t, s.Run(3, "--rule", "t"), "t").Reason, `until rule "scrub" has redacted them`)
			require.Equal(t, 100, s.count("t"))

			require.Equal(t, int64(100), s.Plan().Rules[1].Tables[0].Due)
			s.Run(0)
			require.Zero(t, s.count("t"))
			if action == "archive" {
				require.Contains(t, s.inFiles(), "top secret")
				require.NotContains(t, s.inFiles(), "inner secret")
			} else {
				require.Equal(t, 100, s.count("cold.parts WHERE code IS NULL"))
			}
		})
	}
}

func TestABrokenRedactionStopsTheCopiesOfItsTable(t *testing.T) {
	s := newSite(t, aged("t")+secretsSQL+"ALTER TABLE parts RENAME code TO pin", rule("t", "archive", withParts), scrubParts)
	require.Contains(t, s.reason(1, "t"), `rule "scrub"`)
	require.Equal(t, 100, s.count("parts"))
}

func TestAFullTextColumnThatATriggerFillsLeaksNothing(t *testing.T) {
	s := newSite(t, aged("t")+aged("u")+`
		ALTER TABLE t ADD body text, ADD words tsvector; ALTER TABLE u ADD body text, ADD words tsvector;
		CREATE TRIGGER words BEFORE INSERT OR UPDATE ON t FOR EACH ROW EXECUTE FUNCTION tsvector_update_trigger(words, 'pg_catalog.simple', body);`+
		trigger("fill", "BEFORE INSERT OR UPDATE ON u", "NEW.words := to_tsvector('simple', NEW.body)")+
		"UPDATE t SET body = 'secret'; UPDATE u SET body = CASE customer WHEN 7 THEN 'secret' ELSE 'plain' END", rule("t", "archive", "omit: body"))
	s.Setenv("EBB_KEY", strings.TrimSpace(s.Ebb(0, "key", "new").Stdout))
	s.WritePolicy(policyOf(rule("t", "archive", "omit: body"), rule("u", "archive")) + "subjects: {person: [{table: u, by: customer, erase: redact, set: {body: null}}]}")
	s.Run(0)
	s.Ebb(0, "erase", "person", "7", "--with-worker")
	words := strings.Join(s.Archived("public.u", "words"), " ")
	require.Equal(t, []int{90, 0}, []int{strings.Count(words, "plain"), strings.Count(words, "secret")})
	require.NotContains(t, strings.Join(s.Archived("public.t", "*"), " "), "secret")
}
