package erase

import (
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/archive/search"
	"github.com/ebb/ebb/internal/archive/secret"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/postgres"
)

// Person n has the orders n and n+10, and order n has the item n, which has the note n.
const screenedSQL = `
	CREATE TABLE orders (id int PRIMARY KEY, person int, name text, at timestamptz DEFAULT '2020-01-01Z');
	CREATE TABLE items (id int PRIMARY KEY, order_id int REFERENCES orders, at timestamptz DEFAULT '2020-01-01Z');
	CREATE TABLE notes (id int PRIMARY KEY, item_id int REFERENCES items, author int, at timestamptz DEFAULT '2020-01-01Z');
	INSERT INTO orders SELECT n, n % 10, 'name' FROM unnest('{1,2,11,12}'::int[]) n;
	INSERT INTO items SELECT id, id FROM orders;
	INSERT INTO notes SELECT id, id FROM orders;`

const (
	wholeOrders       = "{name: orders, table: orders, age: at, keep: 1d, action: archive, children: [{table: items, children: [{table: notes}]}]}"
	deleteWholeOrders = "{table: orders, by: person, erase: delete, children: [{table: items, children: [{table: notes}]}]}"
)

// screened returns the IDs of the roots that a role which may only read is shown. It calls meanwhile, if given, once the screen has been read.
func (s *site) screened(rule string, key func() (secret.Key, error), meanwhile func()) (string, error) {
	s.T.Helper()
	ctx := s.T.Context()
	_, url := s.Role("GRANT pg_read_all_data TO %s", "ALTER ROLE %s SET default_transaction_read_only = on")
	pool, err := postgres.Connect(ctx, url)
	require.NoError(s.T, err)
	defer pool.Close()
	reader, err := search.NewReader(ctx, pool, s.Policy)
	require.NoError(s.T, err)
	screen, err := NewScreen(ctx, pool, s.Policy, reader)
	require.NoError(s.T, err)
	if meanwhile != nil {
		meanwhile()
	}
	query := search.Query{Rule: rule}
	selection, err := reader.Select(ctx, query)
	require.NoError(s.T, err)
	if err := screen.Apply(ctx, selection, key); err != nil {
		return "", err
	}
	var ids []string
	for unit, err := range reader.Units(ctx, query, selection) {
		require.NoError(s.T, err)
		id, _ := unit.Root.Get("id")
		ids = append(ids, id)
	}
	return strings.Join(ids, " "), nil
}

func (s *site) shows(rule string, ids ...string) {
	s.T.Helper()
	shown, err := s.screened(rule, secret.FromEnv, nil)
	require.NoError(s.T, err)
	require.ElementsMatch(s.T, ids, strings.Fields(shown), "the screen shows other units")
}

func noKey() (secret.Key, error) { return secret.Key{}, secret.ErrMissing }

func TestTheScreenHidesAPersonAtEachStageOfTheirRequest(t *testing.T) {
	s := newSite(t, screenedSQL, wholeOrders, deleteWholeOrders)
	s.Run()
	shown, err := s.screened("orders", noKey, nil)
	require.NoError(t, err, "while nobody waits, no key is needed")
	require.Len(t, strings.Fields(shown), 4)

	s.ask("01", inTwoWeeks)
	s.shows("orders", "2", "12")
	require.NoError(t, s.intake().TakeUp(t.Context()))
	s.shows("orders", "2", "12")
	_, err = s.screened("orders", noKey, nil)
	require.ErrorIs(t, err, secret.ErrMissing)
	_, err = s.screened("orders", func() (secret.Key, error) { return secret.Parse(secret.New()) }, nil)
	require.ErrorContains(t, err, "has the fingerprint")

	s.Exec("CREATE TABLE lost AS TABLE ebb.request; DELETE FROM ebb.request")
	s.shows("orders", "2", "12") // the archive's list still has the request
	s.Exec("INSERT INTO ebb.request TABLE lost; DROP TABLE lost")

	s.Hold("case", "orders", "id = 11")
	s.letWeeksPass()
	require.NoError(t, s.intake().Begin(t.Context()))
	s.shows("orders", "2", "12")
	require.Contains(t, s.carryOn(), "case")
	require.Contains(t, s.Archived("public.orders", "id"), "11", "the hold keeps it in the files")
	s.shows("orders", "2", "12")

	s.ask("2", inTwoWeeks)
	require.NoError(t, s.intake().TakeUp(t.Context()))
	s.shows("orders")
	s.Exec("SELECT ebb.cancel_erasure(token) FROM ebb.request WHERE reference = 'T-2'")
	s.shows("orders", "2", "12")
}

func TestTheScreenFindsChildrenThatLieApartFromTheirParents(t *testing.T) {
	s := newSite(t, screenedSQL+"UPDATE items SET at = now() WHERE id > 10; UPDATE orders SET at = now() WHERE id > 10", old("notes", "archive"), deleteWholeOrders)
	s.Run()
	s.rules += ", " + old("items", "archive") + ", " + strings.Replace(old("orders", "archive"), "}", ", after: items}", 1)
	s.subject(deleteWholeOrders)
	s.Run()
	s.has("SELECT id FROM orders", "11", "12")
	s.ask("1", inTwoWeeks)
	s.shows("notes", "2", "12")
	s.shows("items", "2")

	s.letWeeksPass()
	_, err := s.screened("notes", secret.FromEnv, func() {
		require.NoError(t, s.intake().TakeUp(t.Context()))
		require.NoError(t, s.intake().Begin(t.Context()))
	})
	require.True(t, errors.Is(err, ErrMovedOn), "the screen went on though an erasure began meanwhile: %v", err)
	s.shows("notes", "2", "12")
	require.Empty(t, s.carryOn())
	require.ElementsMatch(t, []string{"2", "12"}, s.Archived("public.notes", "id"), "the erasure takes just what the screen hid")
}

func TestTheScreenHidesAUnitForAnyRowThatIsToChange(t *testing.T) {
	s := newSite(t, screenedSQL+"UPDATE notes SET author = 1 WHERE id = 12; UPDATE orders SET name = NULL WHERE id = 11", wholeOrders,
		"{table: orders, by: person, erase: redact, set: {name: null}}", "{table: notes, by: author, erase: delete}")
	s.Run()
	request, err := Prepare(t.Context(), s.Pool, s.Policy, "person", []string{"1"})
	require.NoError(t, err)
	_, _, err = request.Record(t.Context(), ledger.New(s.Pool), "a test")
	require.NoError(t, err)
	s.shows("orders", "2", "11")
	require.Empty(t, s.carryOn())
	s.shows("orders", "1", "2", "11", "12")
}

func TestTheScreenRefusesBesideARequestThatItCannotRead(t *testing.T) {
	s := newSite(t, screenedSQL, wholeOrders, deleteWholeOrders)
	s.Run()
	for _, arguments := range []string{"'persn', '1'", "'person', 'secret'"} {
		s.Exec("DELETE FROM ebb.request; SELECT ebb.request_erasure(" + arguments + ")")
		_, err := s.screened("orders", secret.FromEnv, nil)
		require.ErrorContains(t, err, "mend or cancel it")
		require.NotContains(t, err.Error(), "secret")
	}
}

func TestTheScreenNeedsNoLedgerAndKnowsWhichTablesItBearsOn(t *testing.T) {
	s := newSite(t, screenedSQL+usersSQL, wholeOrders+", "+old("users", "archive"), deleteWholeOrders)
	s.Run()
	s.ask("1", inTwoWeeks)
	require.NoError(t, s.intake().TakeUp(t.Context()))
	s.Exec("DROP SCHEMA ebb CASCADE")
	s.shows("orders", "2", "12")

	reader, err := search.NewReader(t.Context(), s.Connect(), s.Policy)
	require.NoError(t, err)
	screen, err := NewScreen(t.Context(), s.Connect(), s.Policy, reader)
	require.NoError(t, err)
	for rule, hides := range map[string]bool{"orders": true, "users": false} {
		selection, err := reader.Select(t.Context(), search.Query{Rule: rule})
		require.NoError(t, err)
		require.Equal(t, hides, screen.MayHide(t.Context(), selection), "the screen misjudges rule %s", rule)
	}
}
