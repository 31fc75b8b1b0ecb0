package policy

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSelect(t *testing.T) {
	t.Parallel()
	policy := mustParse(t, `rules:
  - &rule {name: first, table: a, age: at, keep: 1d, action: delete}
  - {<<: *rule, name: parents, table: b, after: [children, first]}
  - {name: pinned, table: c, keep: forever}
  - {<<: *rule, name: children, table: d}
  - {<<: *rule, name: last, table: e}
`)
	selected := func(names ...string) (order []string) {
		rules, err := policy.Select(names)
		require.NoError(t, err)
		for _, rule := range rules {
			require.Same(t, policy.Rule(rule.Name), rule)
			order = append(order, rule.Name)
		}
		return order
	}
	require.Equal(t, []string{"first", "children", "parents", "last"}, selected())
	require.Equal(t, []string{"first", "last"}, selected("last", "first", "last"))
	require.Equal(t, []string{"first", "children", "parents"}, selected("parents", "children", "first"))
	require.Nil(t, policy.Rule("absent"))

	for name, want := range map[string]string{
		"parent":  `ebb.yaml: unknown rule "parent": did you mean "parents"?`,
		"":        `ebb.yaml: unknown rule "": the rules are first, parents,`,
		"pinned":  `ebb.yaml:4: rule "pinned" keeps its rows forever`,
		"parents": `ebb.yaml:3: rule "parents" runs after "children", which is left out`,
	} {
		_, err := policy.Select([]string{name})
		requireMistake(t, err, want)
	}
}
