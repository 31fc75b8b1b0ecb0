package erase

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestATableThatIsListedAfterAnIDHasANewAccountKeepsTheNewcomersRows(t *testing.T) {
	const listed = "{table: visits, by: who, erase: delete}"
	for name, c := range map[string]struct {
		key, at string
		live    []string
	}{
		"live":        {key: "PRIMARY KEY", at: "now()", live: []string{"2"}},
		"with no key": {at: "now()", live: []string{"1", "2"}},
		"archived":    {key: "PRIMARY KEY", at: "'2020-01-01Z'"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, usersSQL+`
				CREATE TABLE visits (id int `+c.key+`, who int, at timestamptz); INSERT INTO visits VALUES (1, 2, now());
				CREATE MATERIALIZED VIEW everyone AS TABLE users`, old("visits", "archive"), deleteUser)
			s.waitsFor("everyone", "2")
			s.Exec("REFRESH MATERIALIZED VIEW everyone; INSERT INTO users (id, email) VALUES (2, 'new@x.test'); INSERT INTO visits VALUES (2, 2, " + c.at + ")")
			s.Run()
			s.subject(deleteUser, listed)
			waits := s.carryOn()
			require.ElementsMatch(t, c.live, s.Sorted("SELECT id::text FROM visits"), "a stranger was erased")
			if c.live == nil {
				require.Equal(t, []string{"2"}, s.Archived("public.visits", "id"), "a stranger was erased")
			}
			require.Contains(t, waits, "ebb erasures review")
		})
	}
}
