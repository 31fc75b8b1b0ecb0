//go:build bench

package bench

import (
	"fmt"
	"os/exec"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/local"
	"github.com/ebb/ebb/internal/testkit/ebbtest"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

const (
	trials      = 3
	memoryLimit = 256
	asOf        = "--as-of=2024-01-31"
	old         = "at < '2024-01-01Z'"
	purgePolicy = "archive: {url: archive}\nrules:\n  - name: events\n    table: events\n    age: at\n    keep: 30d\n"
	deletes     = purgePolicy + "    action: delete\n"
	ageIndex    = "CREATE INDEX ON events (at);"
)

// narrow is a duplicate-check table, written in order of age, whose first rows are due.
func narrow(rows int, dueShare float64) string {
	return fmt.Sprintf(`
		CREATE TABLE events (id bigint NOT NULL, message_id uuid NOT NULL, direction text NOT NULL, at timestamptz NOT NULL);
		INSERT INTO events SELECT n, md5(n::text)::uuid, 'INBOUND', timestamptz '2024-01-01Z' + (n - %d) * interval '10 ms'
		FROM (SELECT generate_series(0, %d - 1) AS n) numbers;
		ALTER TABLE events ADD PRIMARY KEY (id);`, int(float64(rows)*dueShare), rows)
}

// subject is a filled database, of which each trial gets a copy.
type subject struct {
	server   *local.Postgres
	template *pgtest.DB
}

func newSubject(t *testing.T, sql string) subject {
	s := subject{server: newServer(t)}
	s.template = pgtest.On(t, s.server)
	s.template.Exec(sql)
	settle(s.template)
	return s
}

// trial runs work on a fresh copy whose rows have been read once, and drops the copy afterwards.
func (s subject) trial(t *testing.T, name, policy string, work func(*testing.T, *ebbtest.Project)) {
	t.Run(name, func(t *testing.T) {
		p := ebbtest.On(t, s.template.Copy(t, s.server), "", policy)
		p.Ebb(0, "migrate")
		p.Exec("SELECT count(*) FROM events")
		p.Exec("CHECKPOINT")
		work(t, p)
	})
}

// contest is ebb run against a baseline that must leave the same rows.
type contest struct {
	name     string
	policy   string
	baseline func(*testing.T, *ebbtest.Project)
	// before, if set, prepares both sides.
	before func(*testing.T, *ebbtest.Project)
}

// run returns the median seconds of each side. The sides take turns, so that drift hits both.
func (s subject) run(t *testing.T, c contest) (ebb, baseline float64) {
	var ebbTimes, baselineTimes []float64
	var peak int64
	var left []string
	side := func(name string, times *[]float64, work func(*testing.T, *ebbtest.Project)) {
		s.trial(t, name, c.policy, func(t *testing.T, p *ebbtest.Project) {
			if c.before != nil {
				c.before(t, p)
			}
			*times = append(*times, timed(func() { work(t, p) }))
			left = append(left, p.Text("SELECT concat_ws(' ', count(*), sum(id)) FROM events"))
			require.Equal(t, left[0], left[len(left)-1])
		})
	}
	for range trials {
		side("baseline", &baselineTimes, c.baseline)
		side("ebb", &ebbTimes, func(_ *testing.T, p *ebbtest.Project) {
			run := p.StartRun(asOf)
			run.Wait(0)
			peak = max(peak, run.PeakMemory())
		})
	}
	t.Logf("%s: ebb %.2f, baseline %.2f", c.name, ebbTimes, baselineTimes)
	atMost(t, c.name+", peak MB", float64(peak)/megabyte, memoryLimit, "the whole ebb run --with-worker")
	return median(ebbTimes), median(baselineTimes)
}

func (s subject) race(t *testing.T, c contest, limit float64) (ebb float64) {
	ebb, baseline := s.run(t, c)
	atMost(t, c.name, ebb/baseline, limit, fmt.Sprintf("%.2f s against %.2f s", ebb, baseline))
	return ebb
}

func oneDelete(_ *testing.T, p *ebbtest.Project) { p.Exec("DELETE FROM events WHERE " + old) }

func TestBacklog(t *testing.T) {
	s := newSubject(t, narrow(scaled(5_000_000), 0.97)+ageIndex)
	ebb := s.race(t, contest{name: "97% due, against one DELETE", policy: deletes, baseline: oneDelete}, 0.9)

	s.trial(t, "loop", deletes, func(t *testing.T, p *ebbtest.Project) {
		loop := timed(func() {
			for deleted := int64(1); deleted > 0; {
				tag, err := p.Pool.Exec(t.Context(), "DELETE FROM events WHERE id IN (SELECT id FROM events WHERE "+old+" LIMIT 10000)")
				require.NoError(t, err)
				deleted = tag.RowsAffected()
			}
		})
		atLeast(t, "97% due, times faster than the LIMIT loop", loop/ebb, 5, fmt.Sprintf("%.2f s against %.2f s", ebb, loop))
	})

	s.race(t, contest{name: "97% due, an old snapshot open", policy: deletes, baseline: oneDelete, before: func(t *testing.T, p *ebbtest.Project) {
		_, err := p.Begin().Exec(t.Context(), "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT 1")
		require.NoError(t, err)
	}}, 0.9)
	s.template.Exec("DROP INDEX events_at_idx")
	s.race(t, contest{name: "97% due, no age index", policy: deletes, baseline: oneDelete}, 0.9)
}

func TestNightly(t *testing.T) {
	s := newSubject(t, narrow(scaled(5_000_000), 0.01)+ageIndex)
	ebb, baseline := s.run(t, contest{name: "1% due", policy: deletes, baseline: oneDelete})
	atMost(t, "1% due, seconds over 1.5 times one DELETE", ebb-1.5*baseline, 1, fmt.Sprintf("%.2f s against %.2f s", ebb, baseline))
}

// TestBrake times the same nights with the brake and without it, in turns. The first night is a backlog, which is not judged.
func TestBrake(t *testing.T) {
	const nights = 21
	rows := scaled(5_000_000)
	sql := fmt.Sprintf(`
		CREATE TABLE events AS SELECT n::bigint AS id, timestamptz '2023-12-01Z' + n * interval '100 days' / %d AS at FROM generate_series(1, %[1]d) n;
		ALTER TABLE events ADD PRIMARY KEY (id);`+ageIndex, rows)
	server := newServer(t)
	sides := []*ebbtest.Project{ebbtest.On(t, pgtest.On(t, server), sql, deletes), ebbtest.On(t, pgtest.On(t, server), sql, deletes+"    brake: off\n")}
	times := make([][]float64, len(sides))
	for _, p := range sides {
		settle(p.DB)
	}
	for night := range nights + 1 {
		for turn := range sides {
			side := (turn + night) % len(sides)
			seconds := timed(func() { sides[side].StartRun(fmt.Sprintf("--as-of=2024-01-%02d", 1+night)).Wait(0) })
			if night > 0 {
				times[side] = append(times[side], seconds)
			}
		}
	}
	with, without := median(times[0]), median(times[1])
	atMost(t, "a night with the brake, against one without", with/without, 1.05, fmt.Sprintf("%.3f s against %.3f s", with, without))
}

func TestChildren(t *testing.T) {
	s := newSubject(t, narrow(scaled(1_000_000), 0.97)+ageIndex+`
		CREATE TABLE parts (event bigint NOT NULL, n int NOT NULL, note text NOT NULL);
		INSERT INTO parts SELECT id, n, 'part ' || n FROM events, generate_series(1, 3) n ORDER BY id, n;
		ALTER TABLE parts ADD PRIMARY KEY (event, n), ADD FOREIGN KEY (event) REFERENCES events`)
	s.race(t, contest{
		name: "parents with 3 children, against one DELETE for each table", policy: deletes + "    children: [{table: parts}]\n",
		baseline: func(t *testing.T, p *ebbtest.Project) {
			p.Exec("DELETE FROM parts USING events WHERE event = id AND " + old)
			oneDelete(t, p)
		},
	}, 2)
}

// TestLargeUnit watches the memory that one unit needs when it is far larger than a batch.
func TestLargeUnit(t *testing.T) {
	children := scaled(1_000_000)
	s := newSubject(t, narrow(2, 0.5)+fmt.Sprintf(`
		CREATE TABLE parts (event bigint NOT NULL, n int NOT NULL, note text NOT NULL);
		INSERT INTO parts SELECT 0, n, md5(n::text) FROM generate_series(1, %d) n;
		ALTER TABLE parts ADD PRIMARY KEY (event, n), ADD FOREIGN KEY (event) REFERENCES events`, children))
	for _, action := range []string{"delete", "archive"} {
		s.trial(t, action, purgePolicy+"    children: [{table: parts}]\n    action: "+action+"\n", func(t *testing.T, p *ebbtest.Project) {
			run := p.StartRun(asOf)
			seconds := timed(func() { run.Wait(0) })
			require.Equal(t, "1 0", p.Text("SELECT (SELECT count(*) FROM events) || ' ' || count(*) FROM parts"))
			atMost(t, action+" one large unit, peak MB", float64(run.PeakMemory())/megabyte, memoryLimit, fmt.Sprintf("%d children, %.1f s", children, seconds))
		})
	}
}

func TestLargeValues(t *testing.T) {
	p := newProject(t, `
		CREATE TABLE events (id int PRIMARY KEY, at timestamptz, body text COMPRESSION lz4);
		INSERT INTO events SELECT n, '2020-01-01Z', repeat(md5(n::text), 100 * 32768) FROM generate_series(1, 5) n`, purgePolicy+"    action: archive\n")
	run := p.StartRun()
	run.Wait(0)
	require.Zero(t, p.Int("SELECT count(*) FROM events"))
	atMost(t, "archive five values of 100 MB, peak MB", float64(run.PeakMemory())/megabyte, 600, "the whole ebb run --with-worker")
}

func TestArchiving(t *testing.T) {
	zstd, err := exec.LookPath("zstd")
	require.NoError(t, err, "the baseline needs the zstd program")
	rows := scaled(1_000_000)
	// Each payload is 0.9 kB of JSON, about a fifth of which is random.
	s := newSubject(t, `
		CREATE TABLE events (id bigint PRIMARY KEY, state text NOT NULL, payload text NOT NULL, at timestamptz NOT NULL);
		INSERT INTO events SELECT n, 'done', (
				SELECT '[' || string_agg(format('{"line": %s, "sku": "%s", "quantity": %s, "warehouse": "central-europe-%s", "note": "packed and handed over"}',
					line, md5((n * 10 + line)::text), (n + line) % 9, n % 5), ', ') || ']' FROM generate_series(1, 6) line),
			timestamptz '2024-01-01Z' + (n - `+strconv.Itoa(rows*9/10)+`) * interval '1 s' FROM generate_series(0, `+strconv.Itoa(rows-1)+`) n;`+ageIndex)
	t.Log("bytes in a row:", s.template.Text("SELECT round(avg(pg_column_size(e.*))) FROM events e"))
	s.race(t, contest{
		name: "archive, against COPY | zstd and one DELETE", policy: purgePolicy + "    action: archive\n",
		baseline: func(t *testing.T, p *ebbtest.Project) {
			out, err := exec.Command("bash", "-o", "pipefail", "-c", `"$1" -qX "$2" -c "$3" | "$4" -q -o "$5"`, "bash",
				pgtest.Program(t, "psql"), p.URL, "COPY (SELECT * FROM events WHERE "+old+") TO STDOUT", zstd, p.Path("events.zst")).CombinedOutput()
			require.NoError(t, err, string(out))
			oneDelete(t, p)
		},
	}, 1.3)
}
