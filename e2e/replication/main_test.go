//go:build tools

// Package replication_test runs ebb on PostgreSQL 18, beside a real subscriber and test_decoding.
package replication_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/internal/testkit/ebbtest"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

func TestMain(m *testing.M) {
	cache, _ := os.UserCacheDir()
	bin, err := filepath.EvalSymlinks(filepath.Join(cache, "ebb/tools/postgres18/bin"))
	if err == nil {
		err = os.Setenv("EBB_POSTGRES_BIN", bin)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "these tests need PostgreSQL 18, which .ci/tools installs:", err)
		os.Exit(1)
	}
	ebbtest.Main(m)
}

// The first 40 of 50 rows are old.
const tablesSQL = `
	CREATE TABLE marker (id serial PRIMARY KEY);
	CREATE TABLE orders (id int PRIMARY KEY, at timestamptz, email text);
	CREATE TABLE logins (LIKE orders INCLUDING ALL); CREATE TABLE tickets (LIKE orders INCLUDING ALL);
	CREATE TABLE readings (id int, at timestamptz, email text, PRIMARY KEY (id, at)) PARTITION BY RANGE (at);
	CREATE TABLE readings_old PARTITION OF readings FOR VALUES FROM ('2020-01-01Z') TO ('2021-01-01Z');
	CREATE TABLE readings_new PARTITION OF readings FOR VALUES FROM ('2021-01-01Z') TO (MAXVALUE);
	INSERT INTO orders SELECT n, CASE WHEN n <= 40 THEN timestamptz '2020-06-01Z' ELSE '2999-01-01Z' END, n || '@shop.test' FROM generate_series(1, 50) n;
	INSERT INTO logins TABLE orders; INSERT INTO tickets TABLE orders; INSERT INTO readings TABLE orders;`

const rules = `
archive: {url: archive}
pace: {batch_rows: 10}
subjects: {buyer: [{table: orders, by: id, erase: delete}]}
rules:
  - {name: orders, table: orders, age: at, keep: 90d, action: archive}
  - {name: logins, table: logins, age: at, keep: 90d, action: redact, set: {email: null}}
  - {name: readings, table: readings, age: at, keep: 90d, action: archive, partitions: drop}
`

const moveRule = "  - {name: tickets, table: tickets, age: at, keep: 90d, action: move, to: cold}\n"

// pair is a publisher of all tables and its subscriber.
type pair struct {
	*ebbtest.Project
	subscriber *pgtest.DB
	t          *testing.T
}

// publisher has a server of its own, since a new slot waits for every open transaction of its server.
func publisher(t *testing.T, policy string) pair {
	server := pgtest.Server(t, map[string]string{"wal_retrieve_retry_interval": "20ms", "max_worker_processes": "16", "max_logical_replication_workers": "8"})
	p := ebbtest.On(t, pgtest.On(t, server), tablesSQL, policy)
	p.Setenv("EBB_KEY", strings.TrimSpace(p.Ebb(0, "key", "new").Stdout))
	return pair{p, pgtest.On(t, server), t}
}

func (p pair) subscribe(origin string) {
	p.subscriber.Exec(tablesSQL)
	p.Exec(`CREATE PUBLICATION everything FOR ALL TABLES`)
	// Within one server, CREATE SUBSCRIPTION would wait for itself if it made the slot.
	p.Exec(`SELECT pg_create_logical_replication_slot('everything', 'pgoutput')`)
	p.subscriber.Exec(`CREATE SUBSCRIPTION everything CONNECTION ` + postgres.Literal(p.URL) +
		` PUBLICATION everything WITH (create_slot = false, copy_data = false, origin = ` + origin + `)`)
}

func (p pair) refresh() {
	p.subscriber.Exec(`ALTER SUBSCRIPTION everything REFRESH PUBLICATION WITH (copy_data = false)`)
}

var statement = regexp.MustCompile(`(CREATE|ALTER|DROP) .*;`)

// statementsIn returns what ebb has printed for the subscribers.
func (p pair) statementsIn(said ebbtest.Result) string {
	found := statement.FindAllString(said.Stdout+said.Stderr, -1)
	require.NotEmpty(p.t, found, said)
	return strings.Join(found, "\n")
}

// migrate does what a refusal says.
func (p pair) migrate(args ...string) {
	args = append([]string{"migrate"}, args...)
	p.subscriber.Exec(p.statementsIn(p.Ebb(1, args...)))
	p.Ebb(0, append(args, "--subscribers-ready")...)
	p.refresh()
}

// counts waits until the subscriber has followed, and counts rows there.
func (p pair) counts(sources ...string) (counts []int64) {
	p.subscriber.WaitFor(`SELECT true FROM marker WHERE id = $1`, p.Int(`INSERT INTO marker DEFAULT VALUES RETURNING id`))
	for _, source := range sources {
		counts = append(counts, p.subscriber.Int(`SELECT count(*) FROM `+source))
	}
	return counts
}
