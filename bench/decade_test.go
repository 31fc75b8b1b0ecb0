//go:build bench

package bench

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/testkit/ebbtest"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

const (
	decadeTables = `
		CREATE TABLE orders (id int PRIMARY KEY, customer int, at timestamptz, total numeric, note text);
		CREATE TABLE items (id int PRIMARY KEY, order_id int REFERENCES orders, detail jsonb);
		CREATE TABLE logins (id int PRIMARY KEY, customer int, at timestamptz);
		CREATE INDEX ON orders (at); CREATE INDEX ON items (order_id); CREATE INDEX ON logins (at)`
	decadePolicy = `
archive: {url: archive, grace: 0}
rules:
  - {name: orders, table: orders, age: at, keep: 7d, action: archive, children: [{table: items}]}
  - {name: logins, table: logins, age: at, keep: 7d, action: archive, archive: {keep: 60d}}
subjects:
  customer:
    - {table: orders, by: customer, erase: delete, children: [{table: items}]}
    - {table: logins, by: customer, erase: delete}`
	// firstOrder is the first day's first order, in the columns that no migration changes the values of.
	firstOrder = `SELECT (o.id, customer, at, total, note, i.id, detail)::text FROM orders o JOIN items i ON order_id = o.id WHERE o.id = 1`
	rowsADay   = 20
	// comparedNights span one erasure's aftermath, a hold, and more than one extension of an index.
	comparedNights = 40
)

// shop is a database that lives through one night after another, in the past.
type shop struct {
	*ebbtest.Project
	t     *testing.T
	night int
	start time.Time
}

func newShop(t *testing.T) *shop {
	// Commits are not synced, as they cost the same on every night and would only hide what grows.
	server := pgtest.Server(t, map[string]string{"fsync": "off"})
	s := &shop{Project: ebbtest.On(t, pgtest.On(t, server), decadeTables, decadePolicy), t: t, start: time.Now().AddDate(-11, 0, 0)}
	s.Setenv("EBB_KEY", strings.TrimSpace(s.Ebb(0, "key", "new").Stdout))
	s.Worker()
	for day := -7; day < 0; day++ {
		s.trade(day)
	}
	return s
}

// trade adds one day's rows. Each customer buys for a week.
func (s *shop) trade(day int) {
	s.Exec(`
		WITH day AS (SELECT $1::int * $3 + n AS id, $1::int / 7 * $3 + n AS customer, $2::timestamptz - n * interval '1 min' AS at FROM generate_series(1, $3::int) n),
		o AS (INSERT INTO orders (id, customer, at, total, note) SELECT id, customer, at, id / 7.0, 'für ' || md5(id::text) FROM day),
		l AS (INSERT INTO logins SELECT id, customer, at FROM day)
		INSERT INTO items (id, order_id, detail) SELECT id, id, jsonb_build_object('n', id * 1.10) FROM day`,
		day+7, s.start.AddDate(0, 0, day), rowsADay)
}

// erasedOn is the customer who asks on that night. The orders lie in the archive by then.
func erasedOn(night int) string { return strconv.Itoa(night/14*rowsADay + 2) }

// live goes through a day and its night, and returns the seconds that the night's run took.
func (s *shop) live() float64 {
	s.trade(s.night)
	s.night++
	switch {
	case s.night%30 == 0:
		s.Ebb(0, "hold", "add", fmt.Sprint("case-", s.night), "--table", "orders", "--where", fmt.Sprint("id = ", s.night*rowsADay+3), "--reason", "dispute")
	case s.night%30 == 10 && s.night > 30:
		s.Ebb(0, "hold", "release", fmt.Sprint("case-", s.night-10))
	case s.night%90 == 75:
		s.Ebb(0, "erase", "customer", erasedOn(s.night))
	case s.night%360 == 50:
		s.Exec(fmt.Sprintf(`ALTER TABLE orders ADD flag_%d boolean DEFAULT false, ALTER id TYPE bigint; ALTER TABLE items ADD spare text`, s.night))
	case s.night%360 == 230:
		s.Exec(fmt.Sprintf(`ALTER TABLE orders RENAME flag_%d TO mark_%[1]d; ALTER TABLE items DROP spare; CLUSTER orders USING orders_pkey`, s.night-180))
	}
	// The ledger forgets by the real clock, so its records are made a day older.
	s.Exec(`DO $$ BEGIN IF to_regclass('ebb.run') IS NOT NULL THEN
		UPDATE ebb.run SET started_at = started_at - interval '1 day', ended_at = ended_at - interval '1 day';
		UPDATE ebb.segment SET changed_at = changed_at - interval '1 day' WHERE state = 'discarded';
	END IF; END $$`)
	if s.night%30 == 0 {
		s.Exec("VACUUM ANALYZE")
	}
	asOf := s.start.AddDate(0, 0, s.night).Add(-time.Hour).Format(time.RFC3339)
	return timed(func() { s.Ebb(0, "run", "--as-of", asOf) })
}

func (s *shop) liveUntil(night int) {
	for s.night < night {
		if seconds := s.live(); s.night%100 == 0 {
			s.t.Logf("night %d took %.2f s", s.night, seconds)
		}
	}
}

// ledgerRows leaves out the records of what still exists or must be remembered: segments, holds and erasures.
func (s *shop) ledgerRows() (rows int64) {
	for _, table := range s.Texts(`SELECT tablename FROM pg_tables WHERE schemaname = 'ebb' AND tablename NOT IN ('segment', 'hold', 'erasure')`) {
		rows += s.Int("SELECT count(*) FROM ebb." + table)
	}
	return rows
}

func (s *shop) segments(rule string) int {
	manifests, err := filepath.Glob(s.Path("archive", "_manifests", rule, "*.json"))
	require.NoError(s.t, err)
	return len(manifests)
}

func TestTenYearsOfNights(t *testing.T) {
	nights := max(200, scaled(3650))
	old, young := newShop(t), newShop(t)
	first := old.Text(firstOrder)
	old.liveUntil(1)
	require.Empty(t, old.Texts(firstOrder))
	old.liveUntil(nights / 2)
	halfWay := old.ledgerRows()
	old.liveUntil(nights - comparedNights)
	young.liveUntil(100 - comparedNights/2)
	t.Log("the compared nights begin")

	// The two take turns, so that the machine treats them alike.
	var late, early float64
	for range comparedNights {
		late += old.live() / comparedNights
		early += young.live() / comparedNights
	}
	atMost(t, fmt.Sprintf("night %d against night 100", nights), late/early, 1.5, fmt.Sprintf("%.2f s against %.2f s", late, early))
	rows := old.ledgerRows()
	atMost(t, "the ledger's rows, against half-way", float64(rows)/float64(halfWay), 1.05,
		fmt.Sprintf("%d rows; %s in all", rows, old.Text(`SELECT pg_size_pretty(sum(pg_total_relation_size(oid))) FROM pg_class WHERE relkind = 'r' AND relnamespace = 'ebb'::regnamespace`)))
	require.Less(t, old.segments("logins"), 60)
	require.EqualValues(t, old.segments("*"), old.Int("SELECT count(*) FROM ebb.segment WHERE state = 'sealed'"))

	var erased []string
	for night := 75; night <= nights; night += 90 {
		erased = append(erased, erasedOn(night))
	}
	want := old.Sorted(fmt.Sprintf(`SELECT id FROM generate_series(1, %d) id
		WHERE (id - 1) / %[2]d / 7 * %[2]d + (id - 1) %% %[2]d + 1 NOT IN (%s) EXCEPT SELECT id FROM orders`, (nights+7)*rowsADay, rowsADay, strings.Join(erased, ", ")))
	require.Equal(t, want, old.Archived("public.orders", "id"))
	old.Ebb(0, "archive", "verify")
	old.Ebb(0, "receipts", "verify")
	old.Ebb(0, "restore", "--rule", "orders", "--match", "id=1", "--strict")
	require.Equal(t, first, old.Text(firstOrder))
}
