package archive_test

import (
	"crypto/md5"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/testkit/archivetest"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

const docsPolicy = `
archive: {url: archive}
pace: {workers: 1}
rules: [{name: docs, table: docs, age: at, keep: 1d, action: archive}]`

// storedObjects lists each archived large object as its OID and the MD5 of its contents.
func storedObjects(t *testing.T, p *archivetest.Site) (objects []string) {
	t.Helper()
	store, manifests := archivetest.Manifests(t, p.Path("archive"))
	for _, m := range manifests {
		contents := map[uint32][]byte{}
		require.NoError(t, m.ReadObjects(t.Context(), store, nil, func(piece format.Piece) error {
			contents[piece.OID] = append(contents[piece.OID], piece.Data...)
			return nil
		}))
		for oid, data := range contents {
			objects = append(objects, fmt.Sprintf("%d %x", oid, md5.Sum(data)))
		}
	}
	return objects
}

const liveObjects = `SELECT oid || ' ' || md5(lo_get(oid)) FROM pg_largeobject_metadata`

// The objects are empty, short, exactly one piece, and longer. Two rows share one, and two name none.
func TestLargeObjectsAreArchivedAsTheyWereWhenTheirRowsWent(t *testing.T) {
	t.Parallel()
	p := archivetest.New(t, `
		CREATE DOMAIN document AS oid;
		CREATE TABLE docs (id int, at timestamptz DEFAULT '2020-01-01Z', body document);
		CREATE TABLE docs_eu () INHERITS (docs);
		SELECT lo_from_bytea(900001, ''), lo_from_bytea(900002, 'draft'), lo_from_bytea(900003, repeat('x', 1048576)::bytea),
			lo_from_bytea(900004, repeat('abc', 900000)::bytea), lo_from_bytea(900009, 'named by no row');
		INSERT INTO docs (id, body) VALUES (1, 900001), (2, 900002), (3, 900003);
		INSERT INTO docs_eu (id, body) VALUES (4, 900004), (5, 900003), (6, NULL), (7, 12345)`, docsPolicy)
	p.AfterWrite = sync.OnceFunc(func() { p.Exec(`SELECT lo_put(900002, 0, 'final'), lo_put(900004, 2699999, 'z')`) })
	p.Run()
	p.Run()

	require.Zero(t, p.Int(`SELECT count(*) FROM docs`))
	require.ElementsMatch(t, p.Texts(liveObjects+` WHERE oid <> 900009`), uniqueTexts(storedObjects(t, p)))
	require.EqualValues(t, 5, p.Int(`SELECT count(*) FROM pg_largeobject_metadata`), "ebb unlinks nothing")

	// The first segment was replaced without the two changed rows, and its origins went along.
	_, manifests := archivetest.Manifests(t, p.Path("archive"))
	require.NotEmpty(t, manifests[0].Replaces)
	origins := map[string]int64{}
	for _, m := range manifests {
		require.Equal(t, 2, m.Format)
		require.NotZero(t, m.WrittenAt)
		require.NotEmpty(t, m.Database)
		require.EqualValues(t, p.Int(`SELECT 'docs'::regclass::oid::bigint`), m.Tables[0].OID)
		require.Equal(t, format.Column{Name: "body", Type: "document", Encoding: "text", Attnum: 3, BaseType: "oid"}, bareType(m.Tables[0].Columns[2]))
		for _, run := range m.Tables[0].Origins {
			origins[run.Name] += run.Rows
		}
	}
	require.Equal(t, map[string]int64{"docs": 3, "docs_eu": 4}, origins)
	requireNoFault(p)
}

func bareType(column format.Column) format.Column {
	column.Type = strings.TrimPrefix(column.Type, "public.")
	return column
}

func uniqueTexts(texts []string) (unique []string) {
	seen := map[string]bool{}
	for _, text := range texts {
		if !seen[text] {
			seen[text], unique = true, append(unique, text)
		}
	}
	return unique
}

// The trigger does what lo_manage does, and the partition goes whole.
func TestLargeObjectsAreProvedUnderATriggerThatUnlinksThemAndInADroppedPartition(t *testing.T) {
	t.Parallel()
	p := archivetest.New(t, `
		CREATE TABLE docs (id int PRIMARY KEY, at timestamptz, body oid);
		CREATE FUNCTION unlink() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN PERFORM lo_unlink(OLD.body); RETURN OLD; END$$;
		CREATE TRIGGER unlink BEFORE DELETE ON docs FOR EACH ROW EXECUTE FUNCTION unlink();
		INSERT INTO docs SELECT n, '2020-01-01Z', lo_from_bytea(0, ('contract ' || n)::bytea) FROM generate_series(1, 10) n;
		CREATE TABLE scans (at timestamptz, body oid) PARTITION BY RANGE (at);
		CREATE TABLE scans_old PARTITION OF scans FOR VALUES FROM ('2020-01-01Z') TO ('2021-01-01Z');
		INSERT INTO scans VALUES ('2020-06-01Z', lo_from_bytea(0, 'scan'))`, `
archive: {url: archive}
rules:
  - {name: docs, table: docs, age: at, keep: 1d, action: archive}
  - {name: scans, table: scans, age: at, keep: 1d, action: archive, partitions: drop}`)
	want := p.Texts(liveObjects)
	p.Run()
	require.Equal(t, "0 1 t", p.Text(`SELECT concat_ws(' ', count(*), (SELECT count(*) FROM pg_largeobject_metadata), to_regclass('scans_old') IS NULL) FROM docs`))
	require.ElementsMatch(t, want, storedObjects(t, p))
}

func TestTextThatIsNotUTF8IsArchivedByteForByte(t *testing.T) {
	t.Parallel()
	p := archivetest.On(t, pgtest.NewWith(t, "ENCODING 'SQL_ASCII' LOCALE 'C'"), `
		CREATE TABLE docs (id int PRIMARY KEY, at timestamptz, note text, tags text[], name text);
		INSERT INTO docs SELECT n, '2020-01-01Z', 'café', '{a}', 'é' FROM generate_series(1, 100) n;
		UPDATE docs SET note = convert_from('\x636166e9', 'SQL_ASCII') WHERE id = 37;
		UPDATE docs SET tags = ARRAY[note] WHERE id = 37`, docsPolicy)
	p.Run()
	require.Zero(t, p.Int(`SELECT count(*) FROM docs`))
	requireNoFault(p)
	require.Equal(t, []string{"36|636166C3A9|7B617D|é", "37|636166E9|7B636166E97D|é"},
		pgtest.DuckDB(t, viewsOf(p)+`SELECT id, hex(note), hex(tags), name FROM public.docs WHERE id IN (36, 37) ORDER BY id`))
	store, manifests := archivetest.Manifests(t, p.Path("archive"))
	require.Equal(t, 2, manifests[0].Format)

	// The server takes the same bytes back.
	file, err := format.OpenChecked(t.Context(), store, manifests[0].Tables[0])
	require.NoError(t, err)
	defer file.Close()
	tx := p.Begin()
	_, err = format.PassRawText(t.Context(), tx)
	require.NoError(t, err)
	require.NoError(t, file.ScanText(t.Context(), []int{0, 2}, format.AllRows(file.Table.Rows), func(_ int, texts [][]byte) error {
		_, err := tx.Exec(t.Context(), `INSERT INTO docs (id, note) VALUES ($1::text::int, $2)`, string(texts[0]), string(texts[1]))
		return err
	}))
	require.NoError(t, tx.Commit(t.Context()))
	require.Equal(t, "636166e9", p.Text(`SELECT encode(convert_to(note, 'SQL_ASCII'), 'hex') FROM docs WHERE id = 37`))
}

func TestARowThatIsTooLargeIsRefusedByName(t *testing.T) {
	t.Parallel()
	p := archivetest.New(t, `
		CREATE TABLE docs (id int PRIMARY KEY, at timestamptz, title text, body text);
		INSERT INTO docs VALUES (1, '2020-01-01Z', 'large', repeat(repeat('x', 1048576), 501))`, docsPolicy)
	_, err := p.TryRun(time.Time{})
	require.ErrorContains(t, err, `docs at ctid '(0,1)' has 501 MB, 501 of them in column "body", and the archive takes rows of up to 500 MB`)
	require.EqualValues(t, 1, p.Int(`SELECT count(*) FROM docs`))
	files, _ := filepath.Glob(p.Path("archive", "public.docs", "*", "*"))
	require.Empty(t, files)
}

func TestAViewKeepsColumnsApart(t *testing.T) {
	t.Parallel()
	p := archivetest.New(t, `CREATE TABLE t (id int PRIMARY KEY, at timestamptz DEFAULT '2020-01-01Z', "userId" int, userid int, price int);
		INSERT INTO t VALUES (1, DEFAULT, 20, 30, 40)`, archivetest.RulesFor("t"))
	p.Run()
	p.Exec(`INSERT INTO t VALUES (2, DEFAULT, 21, 31, 41)`)
	p.Run()
	p.Exec(`ALTER TABLE t DROP "userId"; ALTER TABLE t RENAME price TO net; ALTER TABLE t ADD price int; INSERT INTO t VALUES (3, DEFAULT, 32, 42, 52)`)
	p.Run()
	require.Equal(t, []string{"1|20|30|40|NULL", "2|21|31|41|NULL", "3|NULL|32|42|52"},
		pgtest.DuckDB(t, viewsOf(p)+`SELECT id, "userId_2", userid, net, price FROM public.t ORDER BY id`))
}
