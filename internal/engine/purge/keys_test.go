package purge

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/job"
)

const oldRows = "name: a, age: at, keep: 1d, action: delete, "

func TestCascadeTakesWhatItReachesAndNothingElse(t *testing.T) {
	s := newSite(t, `
		CREATE TABLE posts (id int PRIMARY KEY, at timestamptz);
		CREATE TABLE comments (id int PRIMARY KEY, post int REFERENCES posts ON DELETE CASCADE, parent int REFERENCES comments ON DELETE CASCADE);
		CREATE TABLE likes (id int PRIMARY KEY, post int REFERENCES posts ON DELETE CASCADE, comment int REFERENCES comments ON DELETE CASCADE);
		CREATE TABLE reports (id int, comment int REFERENCES comments ON DELETE SET NULL);
		INSERT INTO posts SELECT n, CASE WHEN n < 6 THEN '2001-01-01Z' ELSE now() END FROM generate_series(1, 6) n;
		INSERT INTO comments SELECT n, n FROM generate_series(1, 6) n;
		INSERT INTO comments VALUES (7, 1, 1), (8, 6, 4);
		INSERT INTO likes VALUES (1, 1, 1), (2, NULL, 2), (5, 5, NULL), (6, 6, 6);
		INSERT INTO reports VALUES (1, 3)`)
	s.hold("likes", "id = 2")
	report := s.run("{" + oldRows + "table: posts, cascade: true}")
	assert.Equal(t, []string{"2 3 4 6", "2 3 4 6 8", "2 6"}, []string{s.ids("posts"), s.ids("comments"), s.ids("likes")})
	assert.Equal(t, job.Kept{Held: 1, Referenced: 2}, report.Kept)
	assert.Contains(t, report.Notes[0], "comments_parent_fkey")

	s.Exec(`CREATE TABLE tags (id int, post int REFERENCES posts ON DELETE CASCADE)`)
	assert.Contains(t, s.run("{"+oldRows+"table: posts, cascade: true}").Notes, "since the last run, cascade has come to reach public.tags")
}

func TestOnlyTheChildrenThatAWherePicksBelongToTheParent(t *testing.T) {
	for _, owner := range []string{"owner_type", "files.owner_type"} {
		t.Run(owner, func(t *testing.T) {
			s := newSite(t, `
				CREATE TABLE posts (id int PRIMARY KEY, at timestamptz, owner_type text DEFAULT 'User');
				CREATE TABLE comments (id int PRIMARY KEY, post int REFERENCES posts);
				CREATE TABLE files (id int PRIMARY KEY, owner_type text, owner_id int);
				CREATE INDEX ON files (owner_type, owner_id);
				CREATE INDEX ON comments (post);
				INSERT INTO posts VALUES (1, '2001-01-01Z'), (2, now()), (3, '2001-01-01Z'), (4, '2001-01-01Z');
				INSERT INTO comments VALUES (1, 2), (2, 1);
				INSERT INTO files VALUES (1, 'Post', 1), (2, 'Comment', 1), (3, 'Post', 2), (4, 'Comment', 2), (5, 'User', 3), (6, 'Post', 4), (7, NULL, 1)`)
			s.hold("files", "id IN (5, 6)")
			files := func(kind string) string {
				return fmt.Sprintf("{table: files, join: {owner_id: id}, where: %s = '%s'}", owner, kind)
			}
			rule := "{" + oldRows + "table: posts, children: [" + files("Post") + ", {table: comments, children: [" + files("Comment") + "]}]}"
			assert.Equal(t, owner == "owner_type", s.preview(rule).MissingIndexes == nil)
			assert.Equal(t, job.Kept{Held: 1}, s.run(rule).Kept)
			assert.Equal(t, []string{"2 4", "2 3 5 6 7"}, []string{s.ids("posts"), s.ids("files")})

			s.hold("posts", "id = 2")
			s.run("{name: b, table: files, keep: 0, where: 'true', action: delete}, " + rule)
			assert.Equal(t, "2 3 5 6", s.ids("files"), "a held post keeps its own files and its comments'")
		})
	}
}

func TestAChainLosesItsOldLinks(t *testing.T) {
	s := newSite(t, `
		CREATE TABLE builds (id int PRIMARY KEY, at timestamptz, previous int REFERENCES builds ON DELETE SET NULL);
		CREATE TABLE users (id int PRIMARY KEY, seen int DEFAULT 400 REFERENCES builds ON DELETE SET DEFAULT);
		CREATE INDEX ON builds (previous);
		INSERT INTO builds SELECT n, CASE WHEN n < 399 THEN '2001-01-01Z' ELSE now() END, nullif(n - 1, 0) FROM generate_series(1, 400) n;
		INSERT INTO users VALUES (1, 10), (2, 20)`)
	s.hold("users", "id = 2")
	report := s.run("{" + oldRows + "table: builds, unlink: [builds, users]}")
	assert.Equal(t, job.Kept{Held: 1}, report.Kept)
	assert.Equal(t, []string{"20:", "399:", "400:399"}, s.Texts(`SELECT concat(id, ':', previous) FROM builds ORDER BY id`))
	assert.Equal(t, []string{"400", "20"}, s.Texts(`SELECT seen::text FROM users ORDER BY id`))
	assert.GreaterOrEqual(t, report.Unlinked, int64(3))
}

func TestADefaultThatIsDueItselfIsExplained(t *testing.T) {
	s := newSite(t, `
		CREATE TABLE users (id int PRIMARY KEY, at timestamptz);
		CREATE TABLE posts (id int, author int DEFAULT 0 REFERENCES users ON DELETE SET DEFAULT);
		INSERT INTO users VALUES (0, '2001-01-01Z'), (1, '2001-01-01Z');
		INSERT INTO posts VALUES (1, 1)`)
	rule := "{" + oldRows + "table: users, unlink: posts"
	_, err := s.try(rule + "}")
	assert.ErrorContains(t, err, "default must name a row of public.users that stays")
	assert.Equal(t, "0 1", s.ids("users"))
	s.run(rule + ", unless: id = 0}")
	assert.Equal(t, "0", s.ids("users"))
}

func TestAReportCountsThePartitionsThatItCannotAllName(t *testing.T) {
	s := newSite(t, `
		CREATE TABLE logs (id serial, at timestamptz) PARTITION BY RANGE (id);
		DO $$ BEGIN FOR n IN 1..54 LOOP
			EXECUTE format('CREATE TABLE logs_%s PARTITION OF logs FOR VALUES FROM (%1$s) TO (%s)', n, n + 1);
		END LOOP; END $$;
		INSERT INTO logs (at) SELECT '2001-01-01Z' FROM generate_series(1, 54)`)
	notes := s.run("{" + oldRows + "table: logs, partitions: drop}").Notes
	assert.Len(t, notes, 51)
	assert.Contains(t, notes, "53 partitions in all were dropped")
	assert.EqualValues(t, 53, s.Int(`SELECT cardinality(notes) FROM ebb.rule_run`))
}

func TestUnlinkedRowsAreCountedOnce(t *testing.T) {
	s := newSite(t, `
		CREATE TABLE tokens (id int PRIMARY KEY, at timestamptz);
		CREATE TABLE logins (id int, first int REFERENCES tokens ON DELETE SET NULL, last int REFERENCES tokens ON DELETE SET NULL, made int REFERENCES tokens);
		INSERT INTO tokens SELECT n, '2001-01-01Z' FROM generate_series(1, 3) n;
		INSERT INTO logins VALUES (1, 1, 2, NULL), (2, 1, NULL, NULL), (3, 3, NULL, 3)`)
	rule := "{" + oldRows + "table: tokens, unlink: logins}"
	assert.EqualValues(t, 2, s.preview(rule).Unlinked)
	assert.EqualValues(t, 2, s.run(rule).Unlinked)
	assert.Equal(t, []string{"3", "3"}, []string{s.ids("tokens"), s.ids("logins WHERE num_nonnulls(first, last) > 0")})
}

func TestTheNewestRowsOfEachGroupStay(t *testing.T) {
	s := newSite(t, `
		CREATE TABLE versions (id int PRIMARY KEY, document int, at timestamptz, draft bool DEFAULT false);
		INSERT INTO versions SELECT n, 1, '2001-01-01Z' FROM generate_series(200, 1, -1) n;
		INSERT INTO versions VALUES (201, 2, '2003-01-01Z'), (202, 2, '2001-01-01Z'), (203, 2, now()), (204, 2, NULL), (205, 3, '2001-01-01Z'),
			(206, NULL, '2001-01-01Z'), (207, NULL, '2001-01-01Z'), (208, NULL, '2001-01-01Z');
		INSERT INTO versions VALUES (209, 2, now(), true)`)
	rule := "{" + oldRows + "table: versions, where: not draft, keep_last: {rows: 2, per: [document]}, switch: {above: 1%}}"
	assert.Contains(t, s.preview(rule).MissingIndexes[0].Remedy, `("document", "at", "id")`)
	assert.Equal(t, job.Kept{Newest: 7, NoAge: 1}, s.run(rule).Kept)
	assert.Equal(t, "199 200 201 203 204 205 206 207 208 209", s.ids("versions"))
}

func TestAgesInsideKeys(t *testing.T) {
	const uuidOf = `(lpad(to_hex((extract(epoch FROM at) * 1000)::bigint), 12, '0') || '7abc8' || lpad(to_hex(n), 15, '0'))::uuid`
	for unit, key := range map[string]struct{ of, other, lowest string }{
		"uuidv7":                           {uuidOf, `'00e00000-0000-4000-8000-000000000000'`, `'00000000-0000-0000-0000-000000000000'`},
		"snowflake, age_epoch: 2015-01-01": {`((extract(epoch FROM at) * 1000)::bigint - 1420070400000) << 22 | n`, "12345", "0"},
	} {
		t.Run(unit, func(t *testing.T) {
			s := newSite(t, fmt.Sprintf(`
				CREATE TABLE made AS SELECT n, at, %s AS id FROM generate_series(1, 3000) n, LATERAL (SELECT now() - (n - 0.5) * interval '1 h' AS at) t;
				CREATE TABLE events AS SELECT id, n FROM made;
				ALTER TABLE events ADD PRIMARY KEY (id);
				INSERT INTO events VALUES (%s, 0);
				CREATE TABLE parts (LIKE events) PARTITION BY RANGE (id);
				DO $$ BEGIN EXECUTE format('CREATE TABLE first PARTITION OF parts FOR VALUES FROM (%%L) TO (%%L);
					CREATE TABLE second PARTITION OF parts FOR VALUES FROM (%%2$L) TO (MAXVALUE)', %s, (SELECT id FROM made WHERE n = 2900)); END $$;
				INSERT INTO parts SELECT id, n FROM made`, key.of, key.other, key.lowest))
			rule := "{name: a, age: id, age_unit: " + unit + ", action: delete, "
			report := s.run(rule + "table: events, keep: 2800h}")
			assert.Equal(t, "range", report.Technique)
			assert.Equal(t, job.Kept{NoAge: 1}, report.Kept)
			assert.Equal(t, "0 2800 2801", s.Text(`SELECT concat_ws(' ', min(n), max(n), count(*)) FROM events`))

			s.run(rule + `table: events, keep: {sql: "interval '100 h'", min: 1h}, brake: off}`)
			assert.EqualValues(t, 100, s.Int(`SELECT max(n) FROM events`))

			assert.Contains(t, s.run(rule+"table: parts, keep: 2800h, partitions: drop}").Notes, "dropped partition public.first with 100 rows")
			assert.EqualValues(t, 2800, s.Int(`SELECT count(*) FROM parts WHERE n <= 2800`))
		})
	}
}

func TestRowsWithNoAgeGoAtOnceAndSomeLeaveTombstones(t *testing.T) {
	s := newSite(t, `
		CREATE TABLE blobs AS SELECT n AS id, n % 2 AS shared FROM generate_series(1, 900) n;
		CREATE INDEX ON blobs (shared);
		CREATE TABLE uses AS SELECT 7 AS blob;
		CREATE TABLE gone (id int)`)
	s.run(`{name: a, table: blobs, keep: 0, action: delete, where: "shared = 1 and not exists (select from uses where blob = blobs.id)",
		tombstone: {table: gone, columns: {id: id}, where: id < 10}}`)
	assert.Equal(t, []string{"7", "1 3 5 9"}, []string{s.ids("blobs WHERE shared = 1"), s.ids("gone")})
	assert.EqualValues(t, 451, s.Int(`SELECT count(*) FROM blobs`))
}

func TestAPartitionByAnotherKeyGoesOnceItsSequenceHasPassedIt(t *testing.T) {
	s := newSite(t, `
		CREATE TABLE jobs (id serial, at timestamptz) PARTITION BY RANGE (id);
		CREATE TABLE a PARTITION OF jobs FOR VALUES FROM (MINVALUE) TO (9);
		CREATE TABLE b PARTITION OF jobs FOR VALUES FROM (9) TO (20);
		CREATE TABLE c PARTITION OF jobs FOR VALUES FROM (20) TO (100);
		CREATE TABLE d PARTITION OF jobs FOR VALUES FROM (100) TO (200);
		CREATE TABLE e PARTITION OF jobs FOR VALUES FROM (200) TO (300);
		INSERT INTO jobs (at) SELECT CASE n WHEN 10 THEN now() ELSE '2001-01-01Z' END FROM generate_series(1, 150) n`)
	rule := "{" + oldRows + "table: jobs, partitions: drop}"
	routes := s.preview(rule).Routes
	assert.Contains(t, routes[1].Why, "some of its rows are not due")
	assert.Contains(t, routes[3].Why, "no later partition has rows")
	s.run(rule)
	assert.Equal(t, "10", s.ids("jobs"))
	assert.Equal(t, []string{"b", "d", "e"}, s.Texts(`SELECT inhrelid::regclass::text FROM pg_inherits ORDER BY 1`))
}

func TestAPartitionStaysWhileAnInsertCouldNeedIt(t *testing.T) {
	for key, stays := range map[string]bool{
		"int":                                      true,
		"int DEFAULT nextval('behind')":            true,
		"int DEFAULT nextval('ahead') % 200":       true,
		"int DEFAULT nextval('cached')":            true,
		"int DEFAULT nextval('cycling')":           true,
		"int DEFAULT nextval('ahead')":             false,
		"bigint GENERATED BY DEFAULT AS IDENTITY ": false,
	} {
		t.Run(key, func(t *testing.T) {
			s := newSite(t, `
				CREATE SEQUENCE behind; CREATE SEQUENCE ahead; CREATE SEQUENCE cached CACHE 20; CREATE SEQUENCE cycling MAXVALUE 199 CYCLE;
				CREATE TABLE jobs (id `+key+`, at timestamptz) PARTITION BY RANGE (id);
				CREATE TABLE a PARTITION OF jobs FOR VALUES FROM (0) TO (100);
				CREATE TABLE b PARTITION OF jobs FOR VALUES FROM (100) TO (200);
				SELECT setval(seqrelid, CASE seqrelid WHEN 'behind'::regclass THEN 50 ELSE 150 END) FROM pg_sequence WHERE seqrelid::regclass::text NOT LIKE 'ebb.%';
				INSERT INTO jobs VALUES (1, '2001-01-01Z'), (101, now())`)
			s.run("{" + oldRows + "table: jobs, partitions: drop}")
			assert.Equal(t, "101", s.ids("jobs"))
			assert.Equal(t, stays, s.Int(`SELECT count(to_regclass('a'))`) == 1)
		})
	}
}

func TestKeysThatCannotWorkAreRefused(t *testing.T) {
	s := newSite(t, `
		CREATE TABLE posts (id int PRIMARY KEY, at timestamptz, key uuid);
		CREATE TABLE plain (post int REFERENCES posts, kind text, at timestamptz);
		CREATE TABLE strict (post int NOT NULL REFERENCES posts ON DELETE SET NULL);
		CREATE TABLE relay (post int UNIQUE REFERENCES posts ON DELETE SET NULL);
		CREATE TABLE beyond (post int REFERENCES relay (post) ON UPDATE CASCADE)`)
	for rule, want := range map[string]string{
		oldRows + "table: posts, unlink: plain":                                     "no ON DELETE SET NULL",
		oldRows + "table: posts, unlink: strict":                                    "NOT NULL column",
		oldRows + "table: posts, unlink: relay":                                     "another foreign key refers",
		oldRows + "table: plain, keep_last: {rows: 1}":                              "has none",
		oldRows + "table: posts, keep_last: {rows: 1, per: kee}":                    `did you mean "key"`,
		oldRows + "table: posts, children: [{table: plain, where: id = 1}]":         `column "id" does not exist`,
		oldRows + "table: posts, age_unit: uuidv7":                                  "needs a uuid",
		"name: a, table: posts, age: key, keep: 1d, action: delete":                 "age_unit: uuidv7",
		"name: a, table: posts, keep: 0, action: delete":                            "no age and no where",
		"name: a, table: posts, age: at, keep: 1d, action: move, to: public":        "from which it removes",
		"name: a, table: posts, age: at, keep: 1d, action: redact, set: {id: null}": "refers to column id",
	} {
		_, _, err := s.plan("{" + rule + "}")
		require.ErrorContains(t, err, want, rule)
	}
}
