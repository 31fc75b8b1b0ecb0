package archive_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/testkit/ebbtest"
)

func TestUnitsOfCascadesAndPolymorphicChildrenComeBackOneByOne(t *testing.T) {
	p := ebbtest.New(t, `
		CREATE TABLE posts (id bigint PRIMARY KEY, n int, previous bigint REFERENCES posts ON DELETE SET NULL);
		CREATE TABLE comments (id bigint PRIMARY KEY, post bigint REFERENCES posts ON DELETE CASCADE);
		CREATE TABLE likes (comment bigint REFERENCES comments ON DELETE CASCADE);
		CREATE TABLE files (name text PRIMARY KEY, owner_type text, owner_id bigint);
		INSERT INTO posts SELECT n::bigint << 52, n FROM generate_series(1, 2) n;
		INSERT INTO posts SELECT n::bigint << 52, n, nullif(n - 1, 2)::bigint << 52 FROM generate_series(3, 90) n;
		INSERT INTO comments VALUES (1::bigint << 52, 2::bigint << 52), (2::bigint << 52, 1::bigint << 52);
		INSERT INTO likes SELECT id FROM comments;
		INSERT INTO files SELECT kind || n, kind, n::bigint << 52 FROM generate_series(1, 2) n, unnest('{Post,Comment,User}'::text[]) kind;
		CREATE TABLE orphans AS SELECT 1 AS id`, `
archive: {url: archive}
pace: {batch_rows: 30}
rules:
  - name: posts
    table: posts
    age: id
    age_unit: snowflake
    age_epoch: 2015-01-01
    keep: 1d
    action: archive
    cascade: true
    unlink: posts
    children:
      - {table: files, join: {owner_id: id}, where: owner_type = 'Post'}
      - {table: comments, children: [{table: files, join: {owner_id: id}, where: owner_type = 'Comment'}]}
  - {name: orphans, table: orphans, keep: 0, where: id = 1, action: archive}
`)
	p.Run(0, "--approve")
	require.Zero(t, p.Int(`SELECT (SELECT count(*) FROM posts) + (SELECT count(*) FROM orphans)`))
	require.Equal(t, []string{"User1", "User2"}, p.Sorted(`SELECT name FROM files`))
	p.RequireTidyArchive()

	p.Exec(`ALTER TABLE files RENAME owner_type TO kind`)
	p.WritePolicy("archive: {url: archive}\nrules: [{name: orphans, table: orphans, keep: 0, where: id = 1, action: archive}]")
	restore(t, p, "posts", "--match", "id=4503599627370496")
	require.Equal(t, []string{"Comment2", "Post1", "User1", "User2"}, p.Sorted(`SELECT name FROM files`))
	require.EqualValues(t, 1, p.Int(`SELECT count(*) FROM likes`))

	restore(t, p, "posts", "--all")
	restore(t, p, "orphans", "--all")
	require.Equal(t, "90 6 1", p.Text(`SELECT concat_ws(' ', count(*), (SELECT count(*) FROM files), (SELECT count(*) FROM orphans)) FROM posts`))
}
