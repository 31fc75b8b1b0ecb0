package backlog

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/internal/testkit/ebbtest"
	"github.com/ebb/ebb/job"
)

const (
	writers = 4
	seeded  = 4000
)

// event is the model's idea of one unit.
type event struct {
	young bool
	value int
	parts int
}

// writer changes the units whose ids leave its number as their remainder, and keeps a model of
// them from nothing but what the server acknowledged.
type writer struct {
	conn      *pgx.Conn
	isolation pgx.TxIsoLevel
	random    *rand.Rand
	children  bool
	model     map[int]event
	nextID    int
	// vanished counts the due units that it found gone.
	vanished, vanishedParts int64
}

func (w *writer) freshID() int {
	w.nextID += writers
	return w.nextID
}

// change makes one random change in a transaction of its own. Its statements are prepared, as pgx's are by default.
func (w *writer) change(ctx context.Context, id int) error {
	before, known := w.model[id]
	after, afterID := before, id
	var found, inserted bool
	after.value = w.random.IntN(1 << 30)
	const when = `CASE WHEN $2 THEN now() ELSE '2020-01-01Z' END`
	err := pgx.BeginTxFunc(ctx, w.conn, pgx.TxOptions{IsoLevel: w.isolation}, func(tx pgx.Tx) error {
		exec := func(sql string, args ...any) error {
			tag, err := tx.Exec(ctx, sql, args...)
			found = tag.RowsAffected() > 0
			return err
		}
		switch kind := w.random.IntN(7); {
		case !known || kind == 0:
			after.young = w.random.IntN(4) > 0
			err := tx.QueryRow(ctx, `INSERT INTO events VALUES ($1, `+when+`, $3) ON CONFLICT (id) DO UPDATE SET at = excluded.at, value = excluded.value
				RETURNING xmax = 0`, id, after.young, after.value).Scan(&inserted)
			found = !inserted
			if inserted {
				after.parts = 0
			}
			return err
		case kind == 1:
			afterID = 0
			return exec(`DELETE FROM events WHERE id = $1`, id)
		case kind == 2:
			afterID = w.freshID()
			return exec(`UPDATE events SET id = $2, value = $3 WHERE id = $1`, id, afterID, after.value)
		case kind == 3 && w.children:
			after.value, after.parts = before.value, before.parts+1
			return exec(`INSERT INTO parts SELECT id, $2 FROM events WHERE id = $1 FOR KEY SHARE`, id, after.parts)
		case kind == 4:
			after.young = true
		}
		return exec(`UPDATE events SET at = `+when+`, value = $3 WHERE id = $1`, id, after.young, after.value)
	})
	if code := postgres.Code(err); w.isolation == pgx.RepeatableRead && (code == pgerrcode.SerializationFailure || code == pgerrcode.ForeignKeyViolation) {
		return nil
	}
	if err != nil {
		return err
	}
	delete(w.model, id)
	switch {
	case found && !known:
		return fmt.Errorf("row %d came back from the dead", id)
	case !found && known && before.young:
		return fmt.Errorf("young row %d is lost", id)
	case !found && known:
		w.vanished, w.vanishedParts = w.vanished+1, w.vanishedParts+int64(before.parts)
	}
	if afterID != 0 && (found || inserted) {
		w.model[afterID] = after
	}
	return nil
}

// EBB_SWITCH_SEEDS asks for more seeds than the suite has time for.
func TestASwitchUnderWritersEndsEqualToTheirModel(t *testing.T) {
	t.Parallel()
	seeds, err := strconv.Atoi(os.Getenv("EBB_SWITCH_SEEDS"))
	if err != nil {
		seeds = 4
	}
	for seed := range seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			switchUnderWriters(t, uint64(seed), seed%2 == 1)
		})
	}
}

func switchUnderWriters(t *testing.T, seed uint64, children bool) {
	sql := fmt.Sprintf(`
		CREATE TABLE events (id int PRIMARY KEY, at timestamptz NOT NULL, value int NOT NULL);
		CREATE UNIQUE INDEX ON events (value, id);
		INSERT INTO events SELECT n, CASE WHEN n %% 7 = 0 THEN now() ELSE '2020-01-01Z' END, 0 FROM generate_series(1, %d) n;
		CREATE TABLE parts (event int, n int, PRIMARY KEY (event, n));`, seeded)
	keys := []string{"switch: {above: 30%}", "pace: {batch_rows: 100}"}
	if children {
		sql += `INSERT INTO parts SELECT id, n FROM events, generate_series(1, 2) n;
			ALTER TABLE parts ADD FOREIGN KEY (event) REFERENCES events ON DELETE CASCADE ON UPDATE CASCADE`
		keys = append(keys, "children: [{table: parts}]")
	}
	p := ebbtest.New(t, sql, policy("delete", keys...))
	p.Ebb(0, "migrate")

	var stop, swapping atomic.Bool
	var group sync.WaitGroup
	team := make([]*writer, writers)
	for number := range team {
		conn, err := pgx.Connect(t.Context(), p.URL)
		require.NoError(t, err)
		defer conn.Close(context.Background())
		w := &writer{
			conn: conn, isolation: []pgx.TxIsoLevel{pgx.ReadCommitted, pgx.RepeatableRead}[number%2], children: children,
			random: rand.New(rand.NewPCG(seed, uint64(number))), model: map[int]event{}, nextID: 10*seeded + number,
		}
		for id := number; id <= seeded; id += writers {
			if id > 0 {
				w.model[id] = event{young: id%7 == 0, parts: map[bool]int{true: 2}[children]}
			}
		}
		team[number] = w
	}
	run := p.StartRun()
	p.WaitFor(`SELECT EXISTS (SELECT FROM ebb.rule_run WHERE status <> 'pending')`)
	for number, w := range team {
		group.Go(func() {
			// The swap needs a moment in which no expired unit is touched, and first has to do without one.
			for bold := 100; !stop.Load(); {
				if swapping.Load() {
					bold--
				}
				// Most changes go to the rows that are being copied.
				id := number + writers*(1+w.random.IntN(seeded/writers-1))
				for (w.random.IntN(8) > 0 || children && bold < 0) && !w.model[id].young && id <= seeded {
					id += writers
				}
				if children && bold < 0 && !w.model[id].young {
					id = w.freshID()
				}
				if err := w.change(context.Background(), id); err != nil {
					t.Errorf("%s writer: %v", w.isolation, err)
					return
				}
				time.Sleep(time.Millisecond)
			}
		})
	}
	p.WaitFor(`SELECT EXISTS (SELECT FROM ebb.rule_run WHERE step ~ 'swap' OR status <> 'running')`)
	swapping.Store(true)
	status := run.Status()
	stop.Store(true)
	group.Wait()
	require.Contains(t, []int{0, 3}, status, run.Output()) // a due row may be busy
	report := ebbtest.Decode[job.Report](t, run.Output())
	require.Equal(t, "switch", report.Rules[0].Technique, notes(report))

	// The table must be the model, less due units that ebb removed whole and counted.
	actual := map[string]bool{}
	for _, row := range p.Texts(`SELECT concat_ws(' ', id, at > '2021-01-01Z', value, (SELECT count(*) FROM parts WHERE event = id)) FROM events`) {
		actual[row] = true
	}
	var removed, removedParts int64
	for _, w := range team {
		removed, removedParts = removed+w.vanished, removedParts+w.vanishedParts
		for id, e := range w.model {
			row := fmt.Sprintf("%d %.1s %d %d", id, strconv.FormatBool(e.young), e.value, e.parts)
			if !actual[row] {
				require.False(t, e.young, "young row %s is lost or changed", row)
				removed, removedParts = removed+1, removedParts+int64(e.parts)
			}
			delete(actual, row)
		}
	}
	require.Empty(t, slices.Collect(maps.Keys(actual)), "rows that the model does not have")
	require.Equal(t, removed, report.Rules[0].Tables[0].Deleted)
	if children {
		require.Equal(t, removedParts, report.Rules[0].Tables[1].Deleted)
	}
}
