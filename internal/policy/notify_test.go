package policy

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestNotifyIsReadAndLeavesTheHashAlone(t *testing.T) {
	t.Parallel()
	const rules = "rules: [{name: a, table: a, keep: forever}]\n"
	plain, p := mustParse(t, rules), mustParse(t, rules+"notify: [{url_env: CHAT}, {url_env: PING, on: completed, format: teams}]")
	require.Equal(t, []Webhook{{"CHAT", []Event{EventFailed, EventBehind}, ""}, {"PING", []Event{EventCompleted}, FormatTeams}}, p.Notify)
	require.Equal(t, plain.Hash, p.Hash)
	require.Equal(t, plain.Edition, p.Edition)

	for notify, want := range map[string]string{
		`"https://example.com/secret"`:              "notify is a list",
		`["https://example.com/secret"]`:            "has no url_env",
		`[{url: "https://example.com/secret"}]`:     "has no url_env",
		`[{url_env: "https://example.com/secret"}]`: "name of an environment variable",
		`[{url_env: A, format: team}]`:              `"teams"`,
		`[{url_env: A, on: []}]`:                    "lists no event",
		`[{url_env: A, on: [faild]}]`:               `"failed"`,
		`[{url_env: A}, {url_env: A}]`:              "lists A twice",
	} {
		_, err := Parse("ebb.yaml", []byte(rules+"notify: "+notify))
		require.ErrorContains(t, err, "ebb.yaml:2: ", notify)
		require.ErrorContains(t, err, want, notify)
		require.NotContains(t, err.Error(), "secret")
	}
}
