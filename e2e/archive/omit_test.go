package archive_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/testkit/ebbtest"
)

func TestOmittedColumnsAreInNoFileAndComeBackAsDefaults(t *testing.T) {
	t.Parallel()
	const policy = `
archive: {url: ./archive}
rules:
  - {name: users, table: users, age: at, keep: 1d, action: archive, omit: %s, search: {name: name}, children: [{table: cards, omit: [number, scan]}]}
  - {name: days, table: days, age: at, keep: 1d, action: archive, omit: token, partitions: drop}`
	p := ebbtest.New(t, `
		CREATE TABLE users (id int PRIMARY KEY, hash text NOT NULL DEFAULT 'reset', name text, at timestamptz);
		CREATE TABLE cards (user_id int REFERENCES users, number text, scan oid, brand text);
		CREATE TABLE days (token text, at timestamptz NOT NULL) PARTITION BY RANGE (at);
		CREATE TABLE days_2020 PARTITION OF days FOR VALUES FROM ('2020-01-01') TO ('2021-01-01');
		CREATE TABLE days_later PARTITION OF days FOR VALUES FROM ('2021-01-01') TO ('2999-01-01');
		INSERT INTO users VALUES (1, 'SECRET', 'Ada', '2020-01-02');
		INSERT INTO cards VALUES (1, 'SECRET', lo_from_bytea(0, 'SECRET'), 'visa');
		INSERT INTO days VALUES ('SECRET', '2020-01-02Z')`, "")
	for column, cause := range map[string]string{"id": "primary key", "at": "is the age", "name": "search field", "hsah": `did you mean "hash"`} {
		p.WritePolicy(fmt.Sprintf(policy, column))
		require.Contains(t, p.Ebb(2, "plan").Stderr, cause)
	}
	p.WritePolicy(fmt.Sprintf(policy, "hash"))
	p.Run(0)
	require.Zero(t, p.Int(`SELECT (SELECT count(*) FROM users) + (SELECT count(*) FROM pg_class WHERE relname = 'days_2020')`))
	require.Equal(t, []string{"1|Ada"}, p.Archived("public.users", "* EXCLUDE (\"at\")"))
	require.Equal(t, []string{"1|visa"}, p.Archived("public.cards", "*"))
	require.NotContains(t, fmt.Sprint(p.Archived("public.days", "*")), "SECRET")
	require.NotContains(t, fmt.Sprint(p.ArchiveFiles()), "_objects")

	p.Exec(`ALTER TABLE users RENAME TO old; CREATE TABLE users (LIKE old INCLUDING ALL); ALTER TABLE cards DROP CONSTRAINT cards_user_id_fkey; DROP TABLE old`)
	require.Contains(t, restore(t, p, "users", "--all").Notes, `the archive omits the column "hash" of public.users, so restored rows get its default`)
	require.Equal(t, "reset Ada (1,,,visa)", p.Text(`SELECT concat_ws(' ', hash, name, cards) FROM users, cards`))
}
