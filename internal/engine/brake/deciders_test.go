package brake_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/testkit/archivetest"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func TestRowsThatKeptUnitsCountUnderTheirWholeTable(t *testing.T) {
	const (
		sql = `
			CREATE TABLE rental (id int PRIMARY KEY, at timestamptz DEFAULT '2020-01-01Z');
			CREATE TABLE payment (rental int, at timestamptz NOT NULL) PARTITION BY RANGE (at);
			CREATE TABLE payment_old PARTITION OF payment FOR VALUES FROM ('2020-01-01Z') TO ('2021-01-01Z');
			CREATE TABLE payment_new PARTITION OF payment FOR VALUES FROM ('2021-01-01Z') TO ('2999-01-01Z');
			INSERT INTO rental SELECT generate_series(1, 1500);
			INSERT INTO payment SELECT id, '2020-06-01Z' FROM rental;
			CREATE INDEX ON payment (rental);
			ALTER TABLE payment_old ADD FOREIGN KEY (rental) REFERENCES rental;`
		laterKey = "ALTER TABLE payment_new ADD FOREIGN KEY (rental) REFERENCES rental"
		rental   = "archive: {url: archive}\nrules:\n- {name: rental, table: rental, age: at, keep: 1y, action: delete}\n"
		payment  = "- {name: payment, table: payment, age: at, keep: 1y, action: archive, partitions: drop}"
	)
	for name, keys := range map[string]string{"a partition with a key is left": laterKey, "none is left": ""} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := archivetest.New(t, sql+keys, rental+payment)
			s.Run()
			require.Equal(t, "true 1500", s.Text("SELECT (to_regclass('payment_old') IS NULL) || ' ' || count(*) FROM rental"))
			s.Run()
			require.Equal(t, "0", s.Text("SELECT count(*)::text FROM rental"))
		})
	}
	t.Run("no rule removed them", func(t *testing.T) {
		t.Parallel()
		s := archivetest.New(t, sql+laterKey, rental)
		s.Run()
		s.Exec("DROP TABLE payment_old")
		_, err := s.TryRun(time.Time{})
		require.ErrorContains(t, err, "rows of public.payment that kept them have gone")
	})
}
