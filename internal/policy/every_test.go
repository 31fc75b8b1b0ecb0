package policy

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestPartitionsAreAWordOrAMapping(t *testing.T) {
	rule := func(name, partitions string) string {
		return "\n  - {name: " + name + ", table: t, where: " + name + ", age: at, keep: 1d, action: delete, partitions: " + partitions + "}"
	}
	require.Equal(t, mustParse(t, "rules:"+rule("a", "drop")).Hash, mustParse(t, "rules:"+rule("a", "{drop: true}")).Hash)
	parsed := mustParse(t, "rules:"+rule("a", "{every: 1_000, move: always}")).Rules[0]
	require.Equal(t, Ahead{Every{IDs: 1000}, 3, true}, parsed.Ahead)
	require.False(t, parsed.DropPartitions)
	for rules, message := range map[string]string{
		rule("a", "{ahead: 2}"):                              "add every",
		rule("a", "{drop: true, move: always}"):              "it makes none",
		rule("a", "{drop: false}"):                           "asks for nothing",
		rule("a", "{every: monthly}"):                        "is not the width of a partition",
		rule("a", "{every: 1d, ahead: 0}"):                   "ahead",
		rule("a", "{every: 1d}") + rule("b", "{every: 1mo}"): "makes other partitions",
	} {
		_, err := Parse("ebb.yaml", []byte("rules:"+rules))
		require.ErrorContains(t, err, message)
	}
}
