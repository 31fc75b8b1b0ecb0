package erase

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const (
	// Payment 12 is customer 2's, on a rental of customer 1.
	rentalsSQL = `
		CREATE TABLE customer (id int PRIMARY KEY, at timestamptz DEFAULT '2020-01-01Z');
		CREATE TABLE rental (id int PRIMARY KEY, customer int REFERENCES customer ON DELETE CASCADE, at timestamptz DEFAULT '2020-01-01Z');
		INSERT INTO customer VALUES (1), (2), (3), (4); INSERT INTO rental SELECT id, id FROM customer;`
	paymentsSQL = rentalsSQL + `
		CREATE TABLE payment (id int PRIMARY KEY, customer int REFERENCES customer ON DELETE CASCADE, rental int REFERENCES rental ON DELETE CASCADE, at timestamptz DEFAULT '2020-01-01Z');
		INSERT INTO payment VALUES (11, 1, 1), (12, 2, 1), (22, 2, 2), (30, 3, NULL), (33, 3, 3), (44, 4, 4);`
	deleteCustomer = "{table: customer, by: id, erase: delete, cascade: true}"
	deletePayments = "{table: payment, by: customer, erase: delete}"
)

func TestAChildOfTwoPeopleStaysWhereverItIs(t *testing.T) {
	for name, rules := range map[string]string{
		"live":               "",
		"with both parents":  old("customer", "archive, cascade: true"),
		"with one parent":    old("rental", "archive, cascade: true"),
		"apart from parents": old("payment", "archive"),
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, paymentsSQL, rules, deleteCustomer)
			payments := func() []string { return s.Sorted("SELECT id::text FROM payment") }
			if rules != "" {
				s.Run()
				payments = func() []string { return s.Archived("public.payment", "id") }
			}
			s.completes("3")
			waits := strings.Join(s.erase("1").Waits, "\n")
			require.Contains(t, payments(), "12", "someone else's row went")
			require.Contains(t, waits, "rows of public.payment also belong to rows of public.customer that stay: give public.payment an entry")

			s.subject(deleteCustomer, deletePayments)
			waits = s.carryOn()
			require.Contains(t, waits, "rows of public.customer that stay (1, by customer), and are someone else's")
			require.NotContains(t, waits, "an entry of its own")
			require.Equal(t, []string{"12", "22", "44"}, payments())

			s.scene().erase("1", "2")
			require.Empty(t, s.carryOn())
			require.Equal(t, []string{"44"}, payments())
		})
	}
}

func TestALiveChildOfTwoPeopleStaysWhenOneParentIsArchived(t *testing.T) {
	const entry = "{table: customer, by: id, erase: delete, children: [{table: payment, join: {customer: id}}, {table: rental, children: [{table: payment, join: {rental: id}}]}]}"
	s := newSite(t, paymentsSQL+"ALTER TABLE payment DROP CONSTRAINT payment_rental_fkey", old("rental", "archive"), entry)
	s.Run()
	waits := strings.Join(s.scene().erase("1").Waits, "\n")
	s.has("SELECT id FROM payment WHERE rental = 1", "12")
	require.Contains(t, waits, "rows of public.payment also belong to rows of public.customer that stay")
	s.Exec("UPDATE payment SET rental = 2 WHERE id = 12")
	require.Empty(t, s.carryOn())
}

func TestAnErasureWaitsForAPartitionWithoutTheOthersKey(t *testing.T) {
	s := newSite(t, rentalsSQL+`
		CREATE TABLE payment (id int, customer int) PARTITION BY RANGE (id);
		CREATE TABLE payment_a PARTITION OF payment FOR VALUES FROM (0) TO (10);
		CREATE TABLE payment_b PARTITION OF payment DEFAULT;
		ALTER TABLE payment_a ADD FOREIGN KEY (customer) REFERENCES customer ON DELETE CASCADE;
		INSERT INTO payment VALUES (1, 1), (2, 2), (11, 1), (13, 3)`, "", deleteCustomer)
	const why = "public.payment_b is a partition of public.payment that the subject does not reach"
	require.Contains(t, s.gaps(), why)
	bound, err := bind(t.Context(), s.Pool, s.Policy, &s.Policy.Subjects[0], newPeople(nil))
	require.NoError(t, err)
	require.Contains(t, strings.Join(bound.deleting()[0].plan.Cautions(), "\n"), "but not public.payment_b")
	s.completes("2")
	s.waitsFor("rows of public.payment_b refer to rows of public.customer and stay", "1")

	s.subject("{table: customer, by: id, erase: delete, cascade: true, children: [{table: payment, join: {customer: id}}]}")
	require.Equal(t, "[]", s.gaps())
	require.Empty(t, s.carryOn())
	s.has("TABLE payment", "13|3")

	s.subject("{table: payment_a, by: customer, erase: delete}")
	s.waitsFor(why, "3")
}

func TestAnErasureWaitsForWhatWasArchivedFromSuchAPartition(t *testing.T) {
	s := newSite(t, rentalsSQL+`
		CREATE TABLE payment (id int, customer int, at timestamptz DEFAULT '2020-01-01Z') PARTITION BY RANGE (id);
		CREATE TABLE payment_a PARTITION OF payment FOR VALUES FROM (0) TO (10);
		CREATE TABLE payment_b PARTITION OF payment DEFAULT;
		ALTER TABLE payment_a ADD FOREIGN KEY (customer) REFERENCES customer ON DELETE CASCADE;
		INSERT INTO payment VALUES (11, 1), (13, 3)`, old("payment_b", "archive"), deleteCustomer)
	s.Run()
	s.completes("2")
	require.Contains(t, strings.Join(s.erase("1").Waits, " "), "public.payment_b is a partition", "archived rows went unnoticed")
	s.subject("{table: customer, by: id, erase: delete, cascade: true, children: [{table: payment, join: {customer: id}}]}")
	require.Empty(t, s.carryOn())
	require.Equal(t, []string{"13"}, s.Archived("public.payment_b", "id"))
}

func TestAnAddressGoesFromUnderARedactedRowUnlessSomeoneElseHasIt(t *testing.T) {
	const entry = "{table: users, by: id, erase: redact, children: [{table: addresses, join: {id: address}}], set: {name: null"
	s := newSite(t, usersSQL+`
		CREATE TABLE addresses (id int PRIMARY KEY); INSERT INTO addresses VALUES (10), (20);
		ALTER TABLE users ADD address int; UPDATE users SET address = least(id, 2) * 10`, "", entry+"}}")
	waits := strings.Join(s.scene().erase("2").Waits, " ")
	require.EqualValues(t, 2, s.Int("SELECT count(*) FROM addresses"), "someone else's row went")
	require.Contains(t, waits, "also belong to other people's rows of public.users")
	s.Exec("ALTER TABLE users ADD FOREIGN KEY (address) REFERENCES addresses")
	s.subject(entry + ", address: null}}")
	require.Empty(t, s.carryOn())
	s.completes("1")
	s.has("TABLE addresses", "20")
}

func TestAnArchivedChildStaysIfSomeoneElsesLiveRowHasItsRedactedParentsKey(t *testing.T) {
	s := newSite(t, `
		CREATE TABLE visits (id int PRIMARY KEY, guest int, room int, at timestamptz);
		CREATE TABLE notes (room int, at timestamptz DEFAULT '2020-01-01Z');
		INSERT INTO visits VALUES (1, 1, 10, '2020-01-01Z'), (2, 2, 10, now()), (3, 3, 30, '2020-01-01Z'), (4, 3, 30, now());
		INSERT INTO notes VALUES (10), (30)`, old("visits", "archive")+", "+old("notes", "archive"),
		"{table: visits, by: guest, erase: redact, set: {guest: null}, children: [{table: notes, join: {room: room}}]}")
	s.Run()
	s.completes("3")
	waits := strings.Join(s.erase("1").Waits, " ")
	require.Equal(t, []string{"10"}, s.Archived("public.notes", "room"), "someone else's row went")
	require.Contains(t, waits, "could be either's")
}

func TestALiveChildStaysWhileSomeoneElsesArchivedRowSharesIt(t *testing.T) {
	for _, erase := range []string{"delete", "redact, set: {guest: null}"} {
		t.Run(erase, func(t *testing.T) {
			s := newSite(t, `
			CREATE TABLE visits (id int PRIMARY KEY, guest int, room int, at timestamptz);
			CREATE TABLE notes (room int);
			INSERT INTO visits VALUES (1, 1, 10, now()), (2, 2, 10, '2020-01-01Z'), (3, 3, 30, '2020-01-01Z'), (4, 3, 30, now());
			INSERT INTO notes VALUES (10), (30)`, old("visits", "archive"),
				"{table: visits, by: guest, children: [{table: notes, join: {room: room}}], erase: "+erase+"}")
			s.Run()
			s.completes("3")
			waits := strings.Join(s.erase("1").Waits, " ")
			require.Equal(t, []string{"10"}, s.Sorted("SELECT room::text FROM notes"), "someone else's row went")
			require.Contains(t, waits, "also belong to other people's archived rows")
		})
	}
}

func TestASharedAddressIsNamedUntilItIsOnePersonsAlone(t *testing.T) {
	const entry = "{table: orders, by: who, children: [{table: addresses, join: {id: address}}], erase: "
	for name, archived := range map[string]string{"live": "0", "the person's archived": "1", "the other's archived": "2"} {
		site := func(t *testing.T, erase string) *site {
			s := newSite(t, `
				CREATE TABLE addresses (id int PRIMARY KEY); INSERT INTO addresses VALUES (10), (20);
				CREATE TABLE orders (id int PRIMARY KEY, who int, address int, at timestamptz DEFAULT now());
				INSERT INTO orders VALUES (1, 1, 10), (2, 1, 20), (3, 2, 10);
				UPDATE orders SET at = '2020-01-01Z' WHERE who = `+archived, old("orders", "archive"), entry+erase+"}")
			s.Run()
			return s
		}
		t.Run(name+", retained", func(t *testing.T) {
			s := site(t, "retain, reason: tax")
			s.waitsFor("rows of public.addresses", "1")
			require.Contains(t, s.carryOn(), "rows of public.addresses", "the erasure has forgotten the address")
			s.has("TABLE addresses", "10")
			if archived != "2" {
				s.Exec("DELETE FROM orders WHERE who = 2")
				require.Empty(t, s.carryOn())
				s.has("TABLE addresses")
			}
		})
		t.Run(name+", parted", func(t *testing.T) {
			s := site(t, "redact, set: {address: null}")
			rows, report := s.export("1")
			require.Contains(t, strings.Join(append(rows, report.Missing...), " "), map[bool]string{true: "could be either's", false: `{"id":10}`}[archived == "1"])
			s.scene().erase("1")
			require.Empty(t, s.carryOn())
			s.has("TABLE addresses", "10")
		})
	}
}
