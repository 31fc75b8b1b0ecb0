package erase

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/testkit/archivetest"
	"github.com/ebb/ebb/job"
)

func TestArchivedUnitsGoWholeThroughRenamesAndLeaveOthersRowsAlone(t *testing.T) {
	t.Parallel()
	p := archivetest.New(t, `
		CREATE TABLE posts (id int PRIMARY KEY, author int, photo int, at timestamptz DEFAULT '2020-01-01Z');
		CREATE TABLE tags (post int, tag text);
		CREATE TABLE photos (id int PRIMARY KEY);
		CREATE TABLE likes (kind text, target int, at timestamptz DEFAULT '2020-01-01Z');
		INSERT INTO posts VALUES (1, 7, 1), (2, 7, 2), (3, 8, 2), (4, 7, NULL);
		INSERT INTO photos VALUES (1), (2);
		INSERT INTO tags VALUES (1, 'a'), (3, 'b');
		INSERT INTO likes VALUES ('post', 4), ('video', 4), ('post', 3);
		INSERT INTO likes SELECT kind, target, '2999-01-01Z' FROM likes`, `
archive: {url: archive}
rules:
  - {name: posts, table: posts, age: at, keep: 1d, action: archive, children: [{table: tags, join: {post: id}}, {table: photos, join: {id: photo}}]}
  - {name: likes, table: likes, age: at, keep: 1d, action: archive}`)
	p.Run()
	p.Exec(`ALTER TABLE posts RENAME TO stories; ALTER TABLE stories RENAME author TO writer; ALTER TABLE stories ADD author int`)
	eraseWith := func(children string) job.ErasureReport {
		p.WritePolicy(`
archive: {url: archive}
subjects:
  person:
    - {table: stories, by: writer, erase: delete, children: [{table: photos, join: {id: photo}}, {table: likes, join: {target: id}, where: "kind = 'post'"}` + children + `]}`)
		report := scene{DB: p.DB, t: t, policy: p.Policy}.erase("7")
		require.Equal(t, job.StatusUnfinished, report.Status)
		return report
	}

	waits := eraseWith("").Waits
	require.Equal(t, []string{"1", "2", "3"}, p.Archived("public.posts", "id"))
	require.Contains(t, fmt.Sprint(waits), "archived rows of public.tags hang on rows of public.stories")
	require.Equal(t, []string{"post|3", "video|4"}, p.Archived("public.likes", "kind, target"))
	require.Equal(t, []string{"post3", "video4"}, p.Sorted("SELECT kind || target FROM likes"))

	waits = eraseWith(", {table: tags, join: {post: id}}").Waits
	require.Len(t, waits, 1)
	require.Contains(t, waits[0], "archived rows of public.photos also belong to rows of public.stories that stay")
	require.Equal(t, []string{"2", "3"}, p.Archived("public.posts", "id"))
	require.Equal(t, []string{"2"}, p.Archived("public.photos", "id"))
	require.Equal(t, []string{"b"}, p.Archived("public.tags", "tag"))
	p.RequireTidyArchive()
}
