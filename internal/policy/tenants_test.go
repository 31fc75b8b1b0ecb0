package policy

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const inTenants = "schemas: t_*, age: at, keep: 1d"

func TestTemplatesMakeARuleForEachSchema(t *testing.T) {
	t.Parallel()
	written := mustParse(t, `
rules:
  - {name: vip, table: t_vip.a, age: at, keep: 1y, action: delete}
  - {name: a, table: a, `+inTenants+`, action: delete, unlink: [u, shared.u], tombstone: {table: gone, columns: {id: id}}}
  - {name: b, table: b, `+inTenants+`, action: move, to: old_*, after: a, children: [{table: c}]}
  - {name: shared, table: a, age: at, keep: 1d, action: delete, after: b}
schedules: [{name: some, cron: "0 2 * * *", rules: [a]}]`)
	p := written.ForSchemas([]string{"public", "t_1", "t_a.b", "t_vip", "xt_1"})
	require.Equal(t, []string{"vip", "a.t_1", "a.t_a%2Eb", "b.t_1", "b.t_a%2Eb", "b.t_vip", "shared"}, p.names())
	require.Equal(t, written.Hash, p.Hash)

	a, b := p.Rule("a.t_1"), p.Rule("b.t_1")
	require.Equal(t, []string{"t_1.a", "t_1.u", "shared.u", "t_1.gone", "t_1.c", "old_t_1"},
		[]string{a.Table.String(), a.Unlink[0].String(), a.Unlink[1].String(), a.Tombstone.Table.String(), b.Children[0].Table.String(), b.To})
	require.Equal(t, []string{"a.t_1"}, b.After)
	require.Equal(t, []string{"vip"}, p.Rule("b.t_vip").After)
	require.True(t, p.Schedules[0].Runs(a))
	require.False(t, p.Schedules[0].Runs(b))
	require.Equal(t, `"t_a.b".b`, written.Rule("b.t_a%2Eb").Table.String(), "the archive knows a tenant that has gone")
	require.Nil(t, p.Rule("b.public"))

	chosen, err := p.Select([]string{"a", "b.t_1"})
	require.NoError(t, err)
	require.Len(t, chosen, 3)
	_, err = p.Select([]string{"a.t_1", "b"})
	require.ErrorContains(t, err, `"b.t_a%2Eb" runs after "a.t_a%2Eb", which is left out`)
}

func TestMistakesInTemplates(t *testing.T) {
	t.Parallel()
	for keys, want := range map[string]string{
		"schemas: []":      "schemas is empty",
		"schemas: 't_%'":   "with * for any text",
		"schemas: 'a*,b*'": "cannot name tenants' schemas",
		"schemas: t_*, children: [{table: public.c}]": "write c without public",
		"schemas: t_*, unlink: t_1.c":                 "is one tenant's table",
		"schemas: t_*, to: old":                       "all tenants' rows would mix in old",
		"to: pg_temp":                                 "name a schema of your own",
		"to: old_*":                                   "add schemas",
		"schemas: t_*, to: '*'":                       "some text beside it",
	} {
		action := "delete"
		if strings.Contains(keys, "to:") {
			action = "move"
		}
		_, err := Parse("ebb.yaml", []byte("rules: [{name: a, table: a, age: at, keep: 1d, action: "+action+", "+keys+"}]"))
		require.ErrorContains(t, err, want, keys)
	}
}

func TestATargetIsNoTenantAndIsNotCutShort(t *testing.T) {
	t.Parallel()
	p := mustParse(t, "rules: [{name: a, table: a, "+inTenants+", action: move, to: '*_old'}, {name: b, table: b, "+inTenants+", action: move, to: old_*}]")
	require.ErrorContains(t, p.CheckTarget(p.Rule("a.t_1")), "which schemas matches too")
	require.ErrorContains(t, p.CheckTarget(p.Rule("b.t_"+strings.Repeat("x", 58))), "at most 63 bytes")
	require.NoError(t, p.CheckTarget(p.Rule("b.t_"+strings.Repeat("x", 57))))
}
