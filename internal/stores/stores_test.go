package stores

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/policy"
)

func mustParse(t *testing.T, text string) *policy.Policy {
	t.Helper()
	p, err := Parse("ebb.yaml", []byte(text))
	require.NoError(t, err)
	return p
}

func TestRulesKnowTheirOrigin(t *testing.T) {
	p := mustParse(t, "rules: [{name: own, table: t, keep: forever}]\nstores: {messages: {}, stage: {model: m.yaml, cleanup: 7d}}")
	for _, rule := range p.Rules {
		require.Equal(t, strings.TrimPrefix(rule.Table.Schema, "ebb_"), rule.Origin, rule.Name)
	}
}

func TestIDMapHasItsOwnScheduleUnlessOneNamesIt(t *testing.T) {
	p := mustParse(t, "stores: {messages: {}}\nschedules: [{name: all, cron: '@daily'}]")
	require.Len(t, p.Timetable(), 2)
	require.False(t, p.Timetable()[0].Runs(p.Rule("messages-id-map")))
	require.True(t, p.Timetable()[0].Runs(p.Rule("messages-delete")))
	require.True(t, p.Timetable()[1].Runs(p.Rule("messages-id-map")))
	p = mustParse(t, "stores: {messages: {}}\nschedules: [{name: map, cron: '@daily', rules: messages-id-map}]")
	require.Len(t, p.Timetable(), 1)
}

func TestEachPairHasARotationJob(t *testing.T) {
	jobs := mustParse(t, "stores: {calls: {clients: {shop: {keep_responses: 2h, keep_ids: 1d}}}}").Store("calls").Jobs
	require.Len(t, jobs, 2)
	require.Equal(t, "rotate:shop:ids", jobs[1].Name)
	require.JSONEq(t, `{"client": "shop", "kind": "ids", "wait": true}`, string(jobs[1].Input))
}

// The parser answers an unknown key with the known ones.
func TestSchemaHasTheStoresKeys(t *testing.T) {
	data, err := os.ReadFile("../../docs/ebb.schema.json")
	require.NoError(t, err)
	var schema struct {
		Defs map[string]struct {
			Properties map[string]json.RawMessage
			Others     json.RawMessage `json:"additionalProperties"`
		} `json:"$defs"`
	}
	require.NoError(t, json.Unmarshal(data, &schema))
	for name, text := range map[string]string{
		"stores": "%s", "messages": "{messages: %s}", "calls": "{calls: %s}", "client": "{calls: {clients: {shop: %s}}}",
		"stage": "{stage: %s}", "cleanup": "{stage: {model: m.yaml, cleanup: %s}}",
	} {
		_, err := Parse("ebb.yaml", fmt.Appendf(nil, "stores: "+text, "{zzzzzzzz: 1}"))
		require.Error(t, err)
		_, listed, _ := strings.Cut(strings.Replace(err.Error(), "one of ", "", 1), ": use ")
		require.ElementsMatch(t, strings.Split(listed, ", "), slices.Collect(maps.Keys(schema.Defs[name].Properties)), err.Error())
		require.JSONEq(t, "false", string(schema.Defs[name].Others))
	}
}
