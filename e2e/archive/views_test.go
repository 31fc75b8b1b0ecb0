package archive_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/testkit/archivetest"
	"github.com/ebb/ebb/internal/testkit/ebbtest"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

func TestAViewKeepsColumnsApart(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, `CREATE TABLE t (id int PRIMARY KEY, at timestamptz DEFAULT '2020-01-01Z', "userId" int, userid int, price int);
		INSERT INTO t VALUES (1, DEFAULT, 20, 30, 40)`, archivetest.RulesFor("t"))
	p.Run(0)
	p.Exec(`INSERT INTO t VALUES (2, DEFAULT, 21, 31, 41)`)
	p.Run(0)
	p.Exec(`ALTER TABLE t DROP "userId"; ALTER TABLE t RENAME price TO net; ALTER TABLE t ADD price int; INSERT INTO t VALUES (3, DEFAULT, 32, 42, 52)`)
	p.Run(0)
	require.Equal(t, []string{"1|20|30|40|NULL", "2|21|31|41|NULL", "3|NULL|32|42|52"},
		pgtest.DuckDB(t, p.Ebb(0, "archive", "sql").Stdout+`SELECT id, "userId_2", userid, net, price FROM public.t ORDER BY id`))
}
