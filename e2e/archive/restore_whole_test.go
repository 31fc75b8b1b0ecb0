package archive_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/testkit/ebbtest"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

func TestARestoreBringsLargeObjectsBack(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, `
		CREATE TABLE t (id int PRIMARY KEY, at timestamptz DEFAULT '2020-01-01Z', body oid);
		INSERT INTO t (id, body) VALUES (1, lo_from_bytea(0, '')), (2, lo_from_bytea(0, repeat('long', 300000)::bytea)),
			(3, lo_from_bytea(900003, 'stays')), (4, lo_from_bytea(900004, 'replaced')), (5, NULL);
		INSERT INTO t (id, body) SELECT 6, body FROM t WHERE id = 2`, rulesFor("t"))
	const documents = `(SELECT id, body, md5(lo_get(body)) FROM t WHERE id <> 4)`
	before := dump(p, documents)
	p.Run(0)
	p.Exec(`SELECT lo_unlink(oid) FROM pg_largeobject_metadata WHERE oid <> 900003; SELECT lo_from_bytea(900004, 'another')`)

	outcome := restore(t, p, "t", "--all")
	require.Equal(t, [3]int64{5, 0, 1}, counts(outcome))
	require.Contains(t, reasonsOf(outcome)["id=4"], "a large object that has other contents")
	require.Equal(t, before, dump(p, documents))
	require.Equal(t, "another", p.Text(`SELECT convert_from(lo_get(900004), 'UTF8')`))
}

func TestARestoreBringsBackTextThatIsNotUTF8(t *testing.T) {
	t.Parallel()
	p := ebbtest.On(t, pgtest.NewWith(t, "ENCODING 'SQL_ASCII' LOCALE 'C'"), `
		CREATE DOMAIN words AS text;
		CREATE TABLE t (id int PRIMARY KEY, at timestamptz, note words);
		INSERT INTO t VALUES (1, '2020-01-01Z', convert_from('\x636166e9', 'SQL_ASCII')), (2, '2020-01-01Z', 'café')`, rulesFor("t"))
	p.Run(0)
	require.Zero(t, p.Int(`SELECT count(*) FROM t`))
	require.Equal(t, [3]int64{2, 0, 0}, counts(restore(t, p, "t", "--all")))
	require.Equal(t, [3]int64{0, 2, 0}, counts(restore(t, p, "t", "--all", "--dry-run")))
	require.Equal(t, []string{"636166c3a9", "636166e9"}, p.Sorted(`SELECT encode(convert_to(note, 'SQL_ASCII'), 'hex') FROM t`))
}
