package erase

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/archive/secret"
)

func TestAColumnThatTookAnothersNameIsSearchedByThatName(t *testing.T) {
	s := newSite(t, screenedSQL, wholeOrders, deleteWholeOrders)
	s.Run()
	s.Exec("ALTER TABLE orders ADD wider bigint; ALTER TABLE orders RENAME person TO person_old; ALTER TABLE orders RENAME wider TO person")
	s.ask("1", inTwoWeeks)
	s.shows("orders", "2", "12")
	s.completes("1")
	require.ElementsMatch(t, []string{"2", "12"}, s.Archived("public.orders", "id"))

	s.subject(strings.Replace(deleteWholeOrders, "by: person", `by: {sql: "coalesce(person, person_old)"}`, 1))
	s.completes("2")
	s.shows("orders")
}

func TestAnErasureWaitsWhereAnotherColumnMayHaveHadTheID(t *testing.T) {
	for name, c := range map[string]struct{ before, migration, by, says, remedy, also string }{
		"dropped": {"", "ALTER TABLE orders DROP person, ADD buyer int", "buyer", "has been dropped", "ALTER TABLE orders ADD person int", "person"},
		"renamed": {"", "ALTER TABLE orders RENAME person TO legacy; ALTER TABLE orders ADD buyer int", "buyer", `is now "legacy"`, "SELECT", "legacy"},
		"not filled yet": {"ALTER TABLE orders ADD wider bigint", "ALTER TABLE orders RENAME person TO legacy; ALTER TABLE orders RENAME wider TO person",
			"person", `then called "person"`, "SELECT", "legacy"},
	} {
		t.Run(name, func(t *testing.T) {
			by := func(column string) string { return strings.Replace(deleteWholeOrders, "person", column, 1) }
			s := newSite(t, screenedSQL+c.before, wholeOrders, deleteWholeOrders)
			s.Run()
			s.Exec(c.migration)
			s.subject(by(c.by))
			s.ask("1", inTwoWeeks)
			_, err := s.screened("orders", secret.FromEnv, nil)
			require.ErrorContains(t, err, c.says, "the lookup went on")
			s.waitsFor(c.says, "1")

			s.Exec(c.remedy)
			s.subject(by(c.by), by(c.also))
			require.Empty(t, s.carryOn())
			require.ElementsMatch(t, []string{"2", "12"}, s.Archived("public.orders", "id"))
		})
	}
}
