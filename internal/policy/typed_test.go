package policy

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func redacting(keys string) string { return changed("delete", "redact") + "    " + keys + "\n" }

func withSubject(keys string) string {
	return oneRule + "subjects: {person: [{table: t, " + keys + "}]}"
}

func TestSlipsThatWouldChangeTheMeaningAreRefused(t *testing.T) {
	t.Parallel()
	moving := changed("delete", "move")
	for _, test := range []struct{ text, want string }{
		{withKey(`schemas: [t_*, "!t_bank"]`), "keep: forever ahead of this one"},
		{withKey("schemas: [t_*, -t_bank]"), "has no exclusions"},
		{withKey("schemas: [t_*, NOT t_bank]"), "has no exclusions"},
		{withKey("schemas: t_a, t_b"), "several as [a, b]"},
		{withKey("keep_last: {rows: 5, per: []}"), "per is empty"},

		{redacting("set: {ip: null}\n    done: TRUE"), "done is the same for every row"},
		{redacting("set: {ip: null}\n    done: 1 = 1"), "done is the same for every row"},
		{withSubject("by: id, erase: redact, set: {a: null}, done: true"), "done is the same for every row"},
		{withSubject(`by: {sql: "'id'"}, erase: delete`), "by is the same for every row"},
		{withSubject(`by: {sql: "'id'::text"}, erase: delete`), "by is the same for every row"},

		{oneRule + "archive: {url: “s3://acme/ebb”}", "url is in curly quotes"},
		{moving + "    to: “cold”", "to is in curly quotes"},
		{moving + "    schemas: t_*\n    to: „old_*“", "to is in curly quotes"},
		{withKey("schemas: ‘t_*’"), "schemas is in curly quotes"},
		{withKey("where: kind = ‘Post’"), "where has curly quotes"},

		{withKey("unlink: a, b"), "write [a, b]"},
		{withKey("omit: a, b"), "write [a, b]"},
		{redacting("set: {ip:null}"), "a colon and a space"},
		{redacting("set: [ip, agent]"), "write it like {ip: null"},
		{withSubject("by: [sender, recipient], erase: delete"), "an entry for each column"},
		{oneRule + "subjects: [{table: t}]", "a name for each kind of person"},
		{oneRule + "subjects: {person: {table: t}}", `start each with "- table:"`},
	} {
		_, err := parseText(test.text)
		require.ErrorContains(t, err, test.want, test.text)
	}
}

func TestWhatResemblesASlipKeepsItsMeaning(t *testing.T) {
	t.Parallel()
	rule := func(text string) Rule { return mustParse(t, text).Rules[0] }
	require.Equal(t, "title = '“it’s”'", rule(withKey("where: title = '“it’s”' -- Ann’s")).Where.SQL)
	require.Equal(t, "a,b", rule(withKey(`unlink: '"a,b"'`)).Unlink[0].Name)
	require.Equal(t, "a:b", rule(redacting(`set: {'"a:b"': ~}`)).Set[0].Column.Name)
	require.Equal(t, `"Done" = true`, rule(redacting("set: {ip: NULL}\n    done: '\"Done\" = true'")).Done.SQL)
	require.Equal(t, "doc", rule(withKey(`keep_last: {rows: "5", per: Doc}`)).KeepLast.Per[0].Name)
	require.Equal(t, []string{"t-*", "notes_*"}, mustParse(t, withKey("schemas: [t-*, notes_*]")).Templates()[0].Schemas)
	by := mustParse(t, withSubject("by: {sql: id::text}, erase: delete")).Subjects[0].Appearances[0].ByExpression
	require.Equal(t, "id::text", by.SQL)
}
