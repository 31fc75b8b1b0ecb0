package purge

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/testkit/pgtest"
	"github.com/ebb/ebb/job"
)

// web is tables of which each has a key to many above it. refs[table][row][parent table] is a row, or 0 for NULL.
type web struct {
	refs [][][]int
	sql  string
}

const webRows = 12

// newWeb leaves a row's keys on the rows of its own number, but for one in strays.
func newWeb(random *rand.Rand, tables, strays int, indexed bool) web {
	w := web{refs: make([][][]int, tables)}
	for table := range tables {
		var columns, indexes string
		var rows []string
		for parent := range table {
			columns += fmt.Sprintf(", p%d int REFERENCES t%[1]d ON DELETE CASCADE", parent)
			if indexed || random.IntN(2) == 0 {
				indexes += fmt.Sprintf("CREATE INDEX ON t%d (p%d);", table, parent)
			}
		}
		w.refs[table] = make([][]int, webRows+1)
		for id := 1; id <= webRows; id++ {
			row := fmt.Sprint(id)
			for range table {
				ref := []int{0, id, id, id, id, id, id, id}[random.IntN(8)]
				if random.IntN(strays) == 0 {
					ref = 1 + random.IntN(webRows)
				}
				w.refs[table][id], row = append(w.refs[table][id], ref), row+fmt.Sprintf(", nullif(%d, 0)", ref)
			}
			rows = append(rows, "("+row+")")
		}
		w.sql += fmt.Sprintf("CREATE TABLE t%d (id int PRIMARY KEY%s, at timestamptz DEFAULT '2001-01-01Z'); INSERT INTO t%[1]d VALUES %[3]s; %s",
			table, columns, strings.Join(rows, ", "), indexes)
	}
	return w
}

type webRow struct{ table, id int }

// below has some rows with all their descendants.
func (w web) below(tops ...webRow) map[webRow]bool {
	rows := map[webRow]bool{}
	for _, top := range tops {
		rows[top] = true
	}
	for table := range w.refs {
		for id, refs := range w.refs[table] {
			for parent, ref := range refs {
				if rows[webRow{parent, ref}] {
					rows[webRow{table, id}] = true
				}
			}
		}
	}
	return rows
}

// gone is the rows of the most roots below a limit that have no kept row, and no row with a parent that stays.
func (w web) gone(limit int, kept map[webRow]bool) map[webRow]bool {
	var going []webRow
	for id := 1; id < limit; id++ {
		going = append(going, webRow{0, id})
	}
	for {
		gone := w.below(going...)
		var free []webRow
		for _, root := range going {
			stuck := false
			for row := range w.below(root) {
				stuck = stuck || kept[row]
				for parent, ref := range w.refs[row.table][row.id] {
					stuck = stuck || ref != 0 && !gone[webRow{parent, ref}]
				}
			}
			if !stuck {
				free = append(free, root)
			}
		}
		if len(free) == len(going) {
			return gone
		}
		going = free
	}
}

// TestWebsOfKeysAgreeWithAModel takes other webs with EBB_TEST_SEED set to a number.
func TestWebsOfKeysAgreeWithAModel(t *testing.T) {
	t.Parallel()
	seed, _ := strconv.ParseUint(os.Getenv("EBB_TEST_SEED"), 10, 64)
	for n := range 6 {
		t.Run(fmt.Sprint(n), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, uint64(n)))
			tables := 4 + random.IntN(3)
			w := newWeb(random, tables, 40, n%2 == 0)
			pick := func() webRow { return webRow{1 + random.IntN(tables-1), 1 + random.IntN(webRows)} }
			held, protected, referred := pick(), pick(), pick()
			s := newSite(t, w.sql+fmt.Sprintf(`UPDATE t0 SET at = now() WHERE id = %d;
				CREATE TABLE notes (id int PRIMARY KEY REFERENCES t%d); INSERT INTO notes VALUES (%d)`, webRows, referred.table, referred.id))
			s.hold(fmt.Sprint("t", held.table), fmt.Sprint("id = ", held.id))
			s.run(fmt.Sprintf("{%s table: t0, cascade: true}, {name: b, table: t%d, where: id = %d, keep: forever}", oldRows, protected.table, protected.id))

			kept := w.below(held)
			kept[protected], kept[referred] = true, true
			gone := w.gone(webRows, kept)
			for table := range tables {
				var want []string
				for id := 1; id <= webRows; id++ {
					if !gone[webRow{table, id}] {
						want = append(want, fmt.Sprint(id))
					}
				}
				assert.Equal(t, strings.Join(want, " "), s.ids(fmt.Sprint("t", table)), "t%d", table)
			}
			t.Log(len(gone), "rows went")
		})
	}
}

func TestAHoldKeepsItsDescendantsByAnyOfManyPaths(t *testing.T) {
	s := newSite(t, pgtest.DenseSQL(12)+"UPDATE t11 SET p0 = NULL, p1 = NULL WHERE id = 2")
	s.hold("t1", "id = 2")
	cascade := "{name: b, table: t0, age: at, keep: 1d, action: delete, cascade: true}"
	_, rule, err := s.plan(cascade)
	require.NoError(t, err)
	holds := s.holdsOf(rule)
	assert.Less(t, len(holds.Delete(rule.Whole(), nil, plan.ParentsFirst).SQL), 100_000, "66 keys make 2,047 paths")

	report := s.run("{name: a, table: t11, where: id < 3, keep: 0, action: delete}, " + cascade)
	assert.Equal(t, job.Kept{Held: 1}, report.Kept)
	assert.Equal(t, "2 3", s.ids("t11"))
	assert.Equal(t, job.Kept{Held: 1}, s.run(cascade).Kept)
	assert.Equal(t, []string{"2", "2"}, []string{s.ids("t0"), s.ids("t11")})
}

func (s site) holdsOf(rule *plan.Rule) *plan.Query {
	tx := s.Begin()
	defer func() { _ = tx.Rollback(s.t.Context()) }()
	q, err := rule.UnderPresentHolds(s.t.Context(), tx)
	require.NoError(s.t, err)
	return q
}

func TestACascadeThroughARingFollowsEachPathOnce(t *testing.T) {
	s := newSite(t, `
		CREATE TABLE orgs (id int PRIMARY KEY, at timestamptz DEFAULT '2001-01-01Z');
		CREATE TABLE teams (id int PRIMARY KEY, org int REFERENCES orgs ON DELETE CASCADE, lead int);
		CREATE TABLE users (id int PRIMARY KEY, org int REFERENCES orgs ON DELETE CASCADE, team int REFERENCES teams ON DELETE CASCADE);
		INSERT INTO orgs VALUES (1), (2), (3);
		INSERT INTO teams VALUES (1, 1, NULL), (2, NULL, 2), (3, 3, NULL), (4, NULL, 3);
		INSERT INTO users VALUES (1, NULL, 1), (2, 2, NULL), (3, NULL, 3);
		ALTER TABLE teams ADD FOREIGN KEY (lead) REFERENCES users ON DELETE CASCADE`)
	assert.Equal(t, job.Kept{Referenced: 1}, s.run("{"+oldRows+"table: orgs, cascade: true}").Kept)
	assert.Equal(t, []string{"3", "3 4", "3"}, []string{s.ids("orgs"), s.ids("teams"), s.ids("users")})
}

func TestARowWhoseOtherParentStaysIsNotRemoved(t *testing.T) {
	s := newSite(t, pgtest.DenseSQL(3)+"UPDATE t0 SET at = now() WHERE id = 3; UPDATE t2 SET p0 = 3 WHERE id = 2")
	_, err := s.try("{" + oldRows + "table: t0, cascade: true}")
	require.NoError(t, err)
	assert.Equal(t, []string{"2 3", "2 3"}, []string{s.ids("t0"), s.ids("t2")}, "a shared row went")
}

func TestChildrenGoAndAreCountedWhetherOrNotTheirKeysAct(t *testing.T) {
	for name, sql := range map[string]string{
		"acting":    "SELECT",
		"disabled":  "ALTER TABLE posts DISABLE TRIGGER ALL",
		"replica":   "SET session_replication_role = replica",
		"uncounted": "SET track_counts = off",
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, `
				CREATE TABLE posts (id int PRIMARY KEY, at timestamptz DEFAULT '2001-01-01Z');
				CREATE TABLE comments (id int PRIMARY KEY, post int REFERENCES posts ON DELETE CASCADE) PARTITION BY HASH (id);
				CREATE TABLE even PARTITION OF comments FOR VALUES WITH (MODULUS 2, REMAINDER 0);
				CREATE TABLE odd PARTITION OF comments FOR VALUES WITH (MODULUS 2, REMAINDER 1);
				CREATE TABLE likes (id int, comment int REFERENCES comments ON DELETE CASCADE);
				INSERT INTO posts SELECT generate_series(1, 40);
				INSERT INTO comments SELECT n, 1 + n % 40 FROM generate_series(1, 80) n;
				INSERT INTO likes SELECT id, id FROM comments`)
			if strings.HasPrefix(sql, "SET") {
				sql = "ALTER DATABASE " + s.Text("SELECT current_database()") + " " + sql
			}
			s.Exec(sql)
			s.Pool.Reset()
			s.hold("posts", "id = 2")
			rule := "{" + oldRows + "table: posts, cascade: true}"
			_, planned, err := s.plan(rule)
			require.NoError(t, err)
			require.True(t, s.holdsOf(planned).CascadesByKeys())
			assert.EqualValues(t, 78, s.run(rule).Tables[2].Deleted)
			assert.Equal(t, []string{"2", "1 41", "1 41"}, []string{s.ids("posts"), s.ids("comments"), s.ids("likes")}, "orphans are left")
		})
	}
}
