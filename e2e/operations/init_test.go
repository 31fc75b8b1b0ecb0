package operations_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/testkit/ebbtest"
)

func TestTheDraftRemovesNothingUntilPeriodsAreChosen(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, `
		CREATE TABLE customers (id int PRIMARY KEY, name text);
		CREATE TABLE orders (id int PRIMARY KEY, customer int NOT NULL REFERENCES customers, created_at timestamptz, finished_at timestamptz);
		CREATE TABLE items (order_id int REFERENCES orders, line int, added_at timestamptz, PRIMARY KEY (order_id, line));
		CREATE TABLE swaps (old int REFERENCES orders ON DELETE CASCADE, new int REFERENCES orders ON DELETE CASCADE);
		CREATE TABLE invoices (id int PRIMARY KEY, order_id int, sent_on date) PARTITION BY HASH (id);
		CREATE TABLE invoices_0 PARTITION OF invoices (FOREIGN KEY (order_id) REFERENCES orders) FOR VALUES WITH (MODULUS 2, REMAINDER 0);
		CREATE TABLE invoices_1 PARTITION OF invoices (FOREIGN KEY (order_id) REFERENCES orders) FOR VALUES WITH (MODULUS 2, REMAINDER 1);
		CREATE TABLE users (id int PRIMARY KEY, created_at timestamptz);
		CREATE TABLE logins (user_id int REFERENCES users ON DELETE CASCADE, at timestamptz);
		INSERT INTO users VALUES (1, now());
		INSERT INTO logins SELECT 1, now() FROM generate_series(1, 100);
		CREATE TABLE history (item int, clock bigint);
		CREATE TABLE "Odd: 'name'
# here" ("When?" timestamp) PARTITION BY RANGE ("When?");
		CREATE TABLE old PARTITION OF "Odd: 'name'
# here" DEFAULT;
		INSERT INTO customers VALUES (1);
		INSERT INTO orders SELECT n, 1, '2020-01-01', '2020-01-02' FROM generate_series(1, 3000) n;
		INSERT INTO items SELECT id, 1 FROM orders;
		INSERT INTO history VALUES (1, 1600000000000), (2, extract(epoch FROM now()) * 1000);
		INSERT INTO old VALUES ('2020-01-01');
		ANALYZE`, "mine")
	require.Contains(t, p.Ebb(2, "init").Stderr, "exists already")
	draft := p.Ebb(0, "init", "--stdout").Stdout
	read := func() string {
		text, err := os.ReadFile(p.Path("ebb.yaml"))
		require.NoError(t, err)
		return string(text)
	}
	require.Equal(t, "mine", read())
	require.NoError(t, os.Remove(p.Path("ebb.yaml")))
	p.Ebb(0, "init")
	require.Equal(t, draft, read())
	require.Regexp(t, `rules:\n  # public.orders: about [\d,]+ rows`, draft, "the largest comes first")
	for _, line := range []string{"    age: finished_at", "age_unit: ms", "# partitions: drop", "join: {old: id}", "- name: logins"} {
		require.Contains(t, draft, line)
	}
	require.Equal(t, 1, strings.Count(draft, "Rows stay while public.invoices refers"))

	const rows = `SELECT ARRAY[(SELECT count(*) FROM customers), (SELECT count(*) FROM orders), (SELECT count(*) FROM items), (SELECT count(*) FROM history), (SELECT count(*) FROM old)]`
	require.Empty(t, p.Run(0).Rules)
	require.Contains(t, p.Ebb(0, "run", "--with-worker").Stdout, "no rule that removes anything")
	require.Equal(t, "{1,3000,3000,2,1}", p.Text(rows))

	p.WritePolicy(strings.ReplaceAll(regexp.MustCompile(`keep: forever +#`).ReplaceAllString(draft, "keep: 30d #"), "# action: delete", "action: delete"))
	p.Run(0)
	require.Equal(t, "{1,0,0,1,0}", p.Text(rows))
}
