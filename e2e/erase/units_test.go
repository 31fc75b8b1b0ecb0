package erase_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/testkit/ebbtest"
	"github.com/ebb/ebb/job"
)

func TestArchivedUnitsGoWholeThroughRenamesAndLeaveOthersRowsAlone(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, `
		CREATE TABLE posts (id int PRIMARY KEY, author int, photo int, at timestamptz DEFAULT '2020-01-01Z');
		CREATE TABLE tags (post int REFERENCES posts, tag text);
		CREATE TABLE photos (id int PRIMARY KEY);
		CREATE TABLE likes (kind text, target int, at timestamptz DEFAULT '2020-01-01Z');
		INSERT INTO posts VALUES (1, 7, 1), (2, 7, 2), (3, 8, 2), (4, 7, NULL);
		INSERT INTO photos VALUES (1), (2);
		INSERT INTO tags VALUES (1, 'a'), (3, 'b');
		INSERT INTO likes VALUES ('post', 4), ('video', 4), ('post', 3);
		INSERT INTO likes SELECT kind, target, '2999-01-01Z' FROM likes`, `
archive: {url: archive}
rules:
  - {name: posts, table: posts, age: at, keep: 1d, action: archive, children: [{table: tags}, {table: photos, join: {id: photo}}]}
  - {name: likes, table: likes, age: at, keep: 1d, action: archive}`)
	p.Setenv("EBB_KEY", key)
	p.Run(0)
	p.Exec(`ALTER TABLE posts RENAME TO stories; ALTER TABLE stories RENAME author TO writer; ALTER TABLE stories ADD author int`)
	eraseWith := func(children string) job.ErasureReport {
		p.WritePolicy(`
archive: {url: archive}
subjects:
  writer:
    - {table: stories, by: writer, erase: delete, children: [{table: photos, join: {id: photo}}, {table: likes, join: {target: id}, where: "kind = 'post'"}` + children + `]}`)
		return ebbtest.Decode[job.ErasureReport](t, p.Ebb(3, "erase", "writer", "7", "--with-worker", "--json"))
	}

	require.Contains(t, fmt.Sprint(eraseWith("").Waits), "archived rows of public.tags hang on rows of public.stories")
	require.Equal(t, []string{"1", "2", "3"}, p.Archived("public.posts", "id"))
	require.Equal(t, []string{"post|3", "video|4"}, p.Archived("public.likes", "kind, target"))
	require.Equal(t, []string{"post3", "video4"}, p.Sorted("SELECT kind || target FROM likes"))

	waits := eraseWith(", {table: tags}").Waits
	require.Len(t, waits, 1)
	require.Contains(t, waits[0], "archived rows of public.photos also belong to rows of public.stories that stay")
	require.Equal(t, []string{"2", "3"}, p.Archived("public.posts", "id"))
	require.Equal(t, []string{"2"}, p.Archived("public.photos", "id"))
	require.Equal(t, []string{"b"}, p.Archived("public.tags", "tag"))
	p.RequireTidyArchive()
}

func TestHoldThatIsPlacedWhileASegmentIsCopiedKeepsItsRows(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, `CREATE TABLE posts AS SELECT n AS id, 7 AS author, timestamptz '2020-01-01Z' AS at FROM generate_series(1, 2) n UNION ALL SELECT 3, 8, '2020-01-01Z'`, `
archive: {url: archive}
rules: [{name: posts, table: posts, age: at, keep: 1d, action: archive}]
subjects: {writer: [{table: posts, by: author, erase: delete}]}`)
	p.Setenv("EBB_KEY", key)
	p.Run(0)
	copying := p.Gate("INSERT", "ebb.segment", "true")
	erasing := p.Start("erase", "writer", "7", "--with-worker")
	copying.Await()
	p.Ebb(0, "hold", "add", "late", "--table", "posts", "--where", "id = 2")
	copying.Open()
	require.Contains(t, erasing.Wait(3).Stdout, "hold late keeps archived rows")
	require.Equal(t, []string{"2", "3"}, p.Archived("public.posts", "id"))
}

func TestDemoDefersUnderItsHoldAndThenFinishes(t *testing.T) {
	t.Parallel()
	reports := ebbtest.Decode[map[string]*job.ErasureReport](t, ebbtest.New(t, "", "").Ebb(0, "demo", "erase", "--json"))
	require.Contains(t, reports["under_hold"].Waits, "rows of public.orders refer to rows of public.customers and stay for now")
	orders := reports["after_release"].Table("public.orders")
	require.EqualValues(t, 40, orders.Live.Deleted+orders.Archived.Deleted)
}
