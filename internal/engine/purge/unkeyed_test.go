package purge

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAPartitionThatLacksTheOthersKeyKeepsWhatItRefersTo(t *testing.T) {
	s := newSite(t, `
		CREATE TABLE orders (id int PRIMARY KEY, at timestamptz DEFAULT '2001-01-01Z');
		CREATE TABLE tickets (id int PRIMARY KEY);
		CREATE TABLE payments (id int, of int) PARTITION BY LIST (id);
		CREATE TABLE keyed PARTITION OF payments (FOREIGN KEY (of) REFERENCES orders ON DELETE CASCADE) FOR VALUES IN (1);
		CREATE TABLE unkeyed PARTITION OF payments FOR VALUES IN (2);
		CREATE TABLE for_tickets PARTITION OF payments (FOREIGN KEY (of) REFERENCES tickets) FOR VALUES IN (3);
		INSERT INTO orders SELECT generate_series(1, 4); INSERT INTO tickets VALUES (3);
		INSERT INTO payments SELECT n, n FROM generate_series(1, 3) n`)
	for _, c := range []struct{ keys, orders, payments string }{
		{"", "1 2", "1 2 3"},
		{", cascade: true", "2", "2 3"},
		{", children: [{table: payments}]", "", "3"},
	} {
		_, err := s.try("{" + oldRows + "table: orders" + c.keys + "}")
		require.NoError(t, err)
		require.Equal(t, []string{c.orders, c.payments}, []string{s.ids("orders"), s.ids("payments")}, "rows were orphaned%s", c.keys)
	}
}
