package housekeeping_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/job"
)

func TestReferencedUnitsStayWhateverOnDeleteSays(t *testing.T) {
	forBothActions(t, func(t *testing.T, action string) {
		s := newScene(t, action, ordersSQL+`
			CREATE TABLE cascades (id int REFERENCES orders ON DELETE CASCADE);
			CREATE TABLE nulls (id int REFERENCES orders ON DELETE SET NULL);
			CREATE TABLE restricts (id int REFERENCES orders ON DELETE RESTRICT);
			CREATE TABLE defers (id int REFERENCES orders INITIALLY DEFERRED);
			CREATE TABLE reviews (id int REFERENCES items ON DELETE CASCADE) PARTITION BY RANGE (id);
			CREATE TABLE all_reviews PARTITION OF reviews DEFAULT;
			INSERT INTO cascades VALUES (1), (300); INSERT INTO nulls VALUES (1), (2); INSERT INTO restricts VALUES (3);
			INSERT INTO defers VALUES (4); INSERT INTO reviews VALUES (9)`,
			rule("orders", withItems))

		require.Equal(t, job.Kept{Referenced: 5}, s.requirePlanned().Rules[0].Kept)
		s.requireRemoved("orders", "id BETWEEN 6 AND 200")
		s.requireRemoved("items", "order_id BETWEEN 6 AND 200")
		s.requireUntouched("cascades", "nulls", "restricts", "defers", "reviews")
		require.Regexp(t, `kept by +public.nulls, which needs 2 of`, s.Ebb(0, "plan").Stdout)
	})
}

func TestSharedChildrenAndTwoPaths(t *testing.T) {
	forBothActions(t, func(t *testing.T, action string) {
		s := newScene(t, action, `
			-- Mails 1 and 2 share a blob, and so do 3 and 4, of which 4 is young.
			CREATE TABLE blobs (id int PRIMARY KEY);
			CREATE TABLE mails (id int PRIMARY KEY, at timestamptz, blob int REFERENCES blobs ON DELETE CASCADE);
			INSERT INTO blobs VALUES (1), (2), (3), (4);
			INSERT INTO mails VALUES (1, aged(true), 1), (3, aged(true), 2), (4, aged(false), 2), (5, aged(true), 3), (2, aged(true), 1);

			-- Line 3 belongs to old run 3 and, through its step, to young run 4.
			CREATE TABLE runs (id int PRIMARY KEY, at timestamptz);
			CREATE TABLE steps (id int PRIMARY KEY, run int REFERENCES runs ON DELETE CASCADE);
			CREATE TABLE lines (id int, run int REFERENCES runs ON DELETE CASCADE, step int REFERENCES steps ON DELETE CASCADE);
			INSERT INTO runs SELECT n, aged(n <> 4) FROM generate_series(1, 5) n;
			INSERT INTO steps SELECT id, id FROM runs;
			INSERT INTO lines VALUES (1, 1, 1), (1, 1, 1), (2, 2, 5), (3, 3, 4), (4, NULL, 1), (5, 1, NULL)`,
			rule("mails", "children: [{table: blobs, join: {id: blob}}]", "pace: {batch_rows: 1}"),
			rule("runs", "children: [{table: lines}, {table: steps, children: [{table: lines}]}]", "pace: {batch_rows: 1}"))

		report := s.requirePlanned()
		s.requireRemoved("mails", "id IN (1, 2, 5)")
		s.requireRemoved("blobs", "id IN (1, 3)")
		s.requireRemoved("runs", "id IN (1, 2, 5)")
		s.requireRemoved("steps", "id IN (1, 2, 5)")
		s.requireRemoved("lines", "id <> 3")
		require.Equal(t, job.Kept{Referenced: 1}, ruleOf(t, report, "mails").Kept)
		require.Equal(t, job.Kept{Referenced: 1}, ruleOf(t, report, "runs").Kept)
	})
}

func TestRowsThatReferToTheirOwnTable(t *testing.T) {
	forBothActions(t, func(t *testing.T, action string) {
		s := newScene(t, action, `
			-- 1 and 2 refer to each other, 3 to itself, and young 6 to 5, which refers to 4.
			CREATE TABLE retries (id int PRIMARY KEY, at timestamptz, previous int REFERENCES retries ON DELETE CASCADE);
			INSERT INTO retries VALUES (1, aged(true), 2), (3, aged(true), 3), (4, aged(true), NULL), (5, aged(true), 4), (6, aged(false), 5),
				(7, aged(true), 6), (2, aged(true), 1);
			CREATE TABLE chain (id int PRIMARY KEY, at timestamptz, previous int REFERENCES chain);
			CREATE INDEX ON chain (previous);
			INSERT INTO chain SELECT n, aged(true), nullif(n - 1, 0) FROM generate_series(1, 140) n`,
			rule("retries", "pace: {batch_rows: 1}"), rule("chain", "pace: {workers: 1, batch_rows: 60}"))

		report := s.requirePlanned()
		s.requireRemoved("retries", "id IN (1, 2, 3, 7)")
		require.Equal(t, job.Kept{Referenced: 2}, ruleOf(t, report, "retries").Kept)
		s.requireRemoved("chain", "true")
	})
}

func TestTableThatIsItsOwnChild(t *testing.T) {
	forBothActions(t, func(t *testing.T, action string) {
		// Threads of three posts each: old, old, young; old, young, old; and old, young, young.
		// The last thread ends in a row that is the child of no due one, so it stays whole.
		const posts = `VALUES (1, aged(true), NULL), (2, aged(true), 1), (3, aged(false), 2),
			(4, aged(true), NULL), (5, aged(false), 4), (6, aged(true), 5)`
		s := newScene(t, action, `
			CREATE TABLE posts (id int PRIMARY KEY, at timestamptz, parent int REFERENCES posts ON DELETE CASCADE);
			CREATE TABLE loose_posts (id int PRIMARY KEY, at timestamptz, parent int);
			INSERT INTO posts `+posts+`, (7, aged(true), NULL), (8, aged(false), 7), (9, aged(false), 8);
			INSERT INTO loose_posts `+posts,
			rule("posts", "children: [{table: posts}]", "pace: {workers: 1, batch_rows: 1}"),
			rule("loose_posts", "children: [{table: loose_posts, join: {parent: id}}]", "pace: {workers: 1, batch_rows: 1}"))

		s.requirePlanned()
		s.requireRemoved("posts", "id <= 6")
		s.requireRemoved("loose_posts", "true")
	})
}

func TestInheritorDoesNotTakeItsParentsChildren(t *testing.T) {
	t.Parallel()
	s := newScene(t, deletes, `
		CREATE TABLE logs (id int PRIMARY KEY, at timestamptz);
		CREATE TABLE older_logs () INHERITS (logs);
		CREATE TABLE notes (id int REFERENCES logs);
		INSERT INTO logs VALUES (5, aged(false)); INSERT INTO older_logs VALUES (5, aged(true)); INSERT INTO notes VALUES (5)`,
		rule("older_logs", "children: [{table: notes}]"))

	require.Contains(t, s.StartRun().Wait(2).Stderr, "has no foreign key to public.older_logs")
	s.requireUntouched("logs", "notes")
}

func TestOtherRulesProtectChildren(t *testing.T) {
	forBothActions(t, func(t *testing.T, action string) {
		s := newScene(t, action, ordersSQL+`
			ALTER TABLE items ADD at timestamptz DEFAULT now();
			UPDATE items SET note = CASE id WHEN 1 THEN 'precious' WHEN 3 THEN 'disputed' WHEN 5 THEN NULL ELSE 'taxed' END WHERE id IN (1, 3, 5, 7)`,
			rule("orders", withItems),
			rule("items", "name: precious", "where: note = 'precious'", "keep: forever"),
			rule("items", "name: taxed", "where: note = 'taxed'", "action: archive"),
			rule("items", "unless: note = 'disputed'", "action: delete"))

		// The taxed item may go as a child, but only into the archive.
		first := map[string]string{deletes: "5", archives: "4"}[action]
		report := s.requirePlanned("--rule", "orders")
		s.requireRemoved("orders", "id BETWEEN "+first+" AND 200")
		s.requireRemoved("items", "order_id BETWEEN "+first+" AND 200")
		require.Equal(t, job.Kept{Unless: s.Int("SELECT count(*) FROM orders WHERE id <= 200")}, report.Rules[0].Kept)
	})
}

func TestDeleteRuleOnAnArchiveRulesChildTakesOrphansOnly(t *testing.T) {
	t.Parallel()
	s := newScene(t, archives, ordersSQL+`
		CREATE TABLE audit (id int, order_id int, at timestamptz);
		INSERT INTO audit SELECT n, nullif(n, 400), aged(n <> 399) FROM generate_series(1, 400) n`,
		rule("audit", "action: delete"),
		rule("orders", "children: [{table: items}, {table: audit, join: {order_id: id}}]", "after: [audit]"))

	require.Equal(t, job.Kept{Referenced: 300}, ruleOf(t, s.requirePlanned(), "audit").Kept)
	s.requireSplit("audit", "id > 300 AND id <> 399", "id <= 200")
}

func TestKeysAreComparedAsTheirConstraintComparesThem(t *testing.T) {
	forBothActions(t, func(t *testing.T, action string) {
		// As text, a padded code differs from its parent's. To the constraint, they are equal.
		s := newScene(t, action, `
			CREATE TABLE codes (id int, code char(4) COLLATE "C" PRIMARY KEY, at timestamptz);
			CREATE TABLE uses (id int, code text REFERENCES codes ON DELETE CASCADE);
			CREATE TABLE labels (id int, code text COLLATE "POSIX" REFERENCES codes ON DELETE CASCADE);
			CREATE INDEX ON labels (code);
			INSERT INTO codes VALUES (1, 'a', aged(true)), (2, 'b', aged(true));
			INSERT INTO uses VALUES (1, 'a  ');
			INSERT INTO labels VALUES (1, 'a  '), (2, 'b  ')`,
			rule("codes", "children: [{table: labels}]"))

		s.requirePlanned()
		s.requireUntouched("uses")
		s.requireRemoved("codes", "id = 2")
		s.requireRemoved("labels", "id = 2")
	})
}
