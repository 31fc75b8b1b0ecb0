package policy

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestMistakesInSubjectsAndOmitAreNamed(t *testing.T) {
	t.Parallel()
	const rules = "archive: {url: a}\nrules: [{name: a, table: t, age: at, keep: 1d, action: archive, omit: secret}]\n"
	for entry, cause := range map[string]string{
		"":                                  "has 0 tables",
		"{table: t, erase: delete}":         "add by: COLUMN",
		"{table: t, by: id}":                "add erase: delete, redact, remove or retain",
		"{table: t, by: lower(mail)}":       `by "lower(mail)" is not a column name`,
		"{table: t, by: id, erase: redact}": "add set:",
		"{table: t, by: id, erase: retain}": "add a reason",
		"{table: t, by: id, erase: delete, set: {a: null}}":                       "write erase: redact",
		"{table: t, erase: retain, reason: r}":                                    "says whose a row is",
		"{table: t, by: {sql: a || b}, erase: remove}":                            "give by the array's column",
		"{table: t, by: id, erase: retain, reason: r, cascade: true}":             "nothing cascades",
		"{table: a.t, by: id, erase: delete, schemas: a*}":                        "write t without a",
		"{table: t, by: id, erase: redact, set: {a: null}, dropped_columns: [b]}": "{phone: erase, total: keep}",
		"{table: t, by: secret, erase: delete}":                                   "remove it from omit",
	} {
		_, err := Parse("ebb.yaml", []byte(rules+"subjects: {person: ["+entry+"]}"))
		require.ErrorContains(t, err, cause, entry)
	}
	_, err := Parse("ebb.yaml", []byte("rules: [{name: a, table: t, age: at, keep: 1d, action: delete, children: [{table: c, omit: a}]}]"))
	require.ErrorContains(t, err, "write action: archive")

	plain, with := mustParse(t, rules), mustParse(t, rules+"subjects: {person: [{table: t, by: id, erase: delete}]}")
	require.NotEqual(t, plain.Hash, with.Hash)
	require.NotEqual(t, plain.Edition, with.Edition)
}
