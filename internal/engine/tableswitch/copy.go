package tableswitch

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/engine/point"
	"github.com/ebb/ebb/internal/engine/purge"
	"github.com/ebb/ebb/internal/postgres"
)

// survives is true for a row that belongs in the twin: a root that is not due, or a child whose
// parent, if it has one, is in its own twin. It returns the row's alias too.
func (m *member) survives(q *plan.Query) (alias, condition string) {
	if q.Keep.Forever {
		return q.Alias(), "true"
	}
	if m.parent == nil {
		return q.Alias(), q.NotDue()
	}
	return "ebb_row", fmt.Sprintf("NOT EXISTS (SELECT FROM %s AS ebb_parent WHERE %s AND NOT %s OFFSET 0)",
		m.parent.Table.SQL(), m.node.On("ebb_row", "ebb_parent"), m.parent.inTwin("ebb_parent"))
}

// copySurvivors sweeps each table, parents first, and then the root once more for tombstones.
func (s *switcher) copySurvivors(ctx context.Context) error {
	sweeps := len(s.members)
	if s.Rule.Tombstone != nil {
		sweeps++
	}
	for s.state.Sweep < sweeps {
		if err := s.sweep(ctx); err != nil {
			return err
		}
	}
	return s.goTo(ctx, PhaseWait)
}

// sweep crosses one table on the rule's connections.
func (s *switcher) sweep(ctx context.Context) error {
	c := copier{switcher: s, member: s.members[s.state.Sweep%len(s.members)], tombstones: s.state.Sweep == len(s.members)}
	// The mirror has every row that is written from here on.
	err := s.Read(ctx, func(tx pgx.Tx) error {
		blocks, err := plan.Blocks(ctx, tx, c.member.Table)
		c.end = point.BlockStart(blocks)
		if err != nil {
			return err
		}
		return tx.QueryRow(ctx, `SELECT CASE WHEN reltuples > 0 THEN (coalesce(pg_table_size(oid), 0) / reltuples)::bigint ELSE 0 END FROM pg_class WHERE oid = $1`,
			c.member.Table.OID).Scan(&c.rowBytes)
	})
	if err != nil {
		return err
	}
	c.share = newShare(s.state.Cursor, c.end)
	group, ctx := errgroup.WithContext(ctx)
	context.AfterFunc(ctx, c.share.stop)
	for range s.Rule.Pace.Workers {
		w := *s.Worker // each sizes its own batches, behind the same fence
		group.Go(func() error {
			for part := c.share.take(); part != nil; part = c.share.take() {
				if err := c.batch(ctx, &w, part); err != nil {
					return err
				}
				c.share.finish(part)
			}
			return ctx.Err()
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	s.state.Sweep, s.state.Cursor = s.state.Sweep+1, 0
	return nil
}

// copier is one sweep.
type copier struct {
	*switcher
	member     *member
	tombstones bool
	share      *share
	end        point.Point
	rowBytes   int64
}

// batch waits for a writer's long transaction as the next step would, so that the copy is not lost to it.
func (c copier) batch(ctx context.Context, w *purge.Worker, part *span) error {
	for start := time.Now(); time.Since(start) < snapshotPatience; {
		err := w.Batch(ctx, c.rowBytes, func(b *purge.Batch) error { return c.copySpan(ctx, b, part) })
		if _, locked := errors.AsType[purge.Locked](err); !locked {
			return err
		}
		// Passing the fence lets a pause or a window end the wait.
		if err := w.Lane.Commit(ctx, ledger.Counts{}, func(pgx.Tx) error { return nil }); err != nil {
			return err
		}
	}
	return abandoned(fmt.Sprintf("another session kept a lock on %s for more than %s", c.member.Table, snapshotPatience))
}

// copySpan cuts a span down to what fits the batch, and copies that.
func (c copier) copySpan(ctx context.Context, b *purge.Batch, part *span) error {
	m := c.member
	alias, wanted := m.survives(b.Query)
	if c.tombstones {
		wanted = "true"
	}
	// The first sweep finds few rows in the twin, and its INSERT passes over those.
	if c.tombstones || c.state.Rounds > 0 {
		wanted = fmt.Sprintf("CASE WHEN %s THEN NOT %s END", wanted, m.inTwin(alias))
	}
	c.share.cut(part, part.from+purge.Window(b.Units))
	places, err := places(ctx, b.Tx, fmt.Sprintf(
		"SELECT ctid FROM ONLY %s AS %s WHERE ctid >= $1::tid AND ctid < $2::tid AND (%s) IS TRUE LIMIT $3",
		m.Table.SQL(), alias, wanted), part.from, part.to, b.Units+1)
	if err != nil {
		return err
	}
	if len(places) > b.Units {
		c.share.cut(part, places[b.Units])
		places = places[:b.Units]
	}
	b.Written = int64(len(places))
	b.Save = func() error {
		next := c.state
		next.Cursor = c.share.cursor(part)
		return c.save(ctx, b.Tx, next, fmt.Sprintf(" of %s, %d%%", m.Table, 100*next.Cursor/c.end))
	}
	if c.tombstones {
		b.Counts.Tombstones, err = c.writeTombstones(ctx, b.Tx, places)
		return err
	}
	return m.copyRows(ctx, b.Tx, places, false)
}

func places(ctx context.Context, tx pgx.Tx, sql string, args ...any) ([]point.Point, error) {
	rows, _ := tx.Query(ctx, sql, args...)
	return pgx.CollectRows(rows, pgx.RowTo[point.Point])
}

// atPlaces picks rows by a parameter's places. The subquery spares the planner an estimate for each.
func atPlaces(parameter string) string { return "ctid = ANY((SELECT " + parameter + "::tid[])::tid[])" }

// copyRows copies the rows at these places into the twin, and with family also logs the keys of their parents and children.
//
// It takes no row locks, because locking a row rewrites its page. A writer who
// comes after the INSERT waits for this transaction in the mirror, and one who came before is waited
// for by the INSERT. So a later statement sees every copy that went stale, and takes it out again.
func (m *member) copyRows(ctx context.Context, tx pgx.Tx, at []point.Point, family bool) error {
	if len(at) == 0 {
		return nil
	}
	// An open cursor holds its snapshot, so a row that goes from here on leaves its place empty.
	if _, err := tx.Exec(ctx, "CLOSE ALL; DECLARE ebb_pin CURSOR FOR SELECT"); err != nil {
		return err
	}
	copied, err := m.insert(ctx, tx, at, !family)
	if err != nil || len(copied) == 0 {
		return err
	}
	// While every row is still in its place, none has to be looked up by its key.
	steps := []string{fmt.Sprintf(`stale AS (DELETE FROM %[1]s AS ebb_twin WHERE %[3]s
		AND (SELECT count(*) FROM ONLY %[2]s WHERE %[4]s) < cardinality($2)
		AND NOT EXISTS (SELECT FROM ONLY %[2]s AS ebb_live WHERE %[5]s OFFSET 0) RETURNING 1)`,
		m.SQL("twin"), m.Table.SQL(), atPlaces("$1"), atPlaces("$2"), m.sameKey("ebb_twin", "ebb_live"))}
	if family {
		for i, statement := range m.logStatements("ebb_row", fmt.Sprintf("FROM (SELECT * FROM %s WHERE %s) AS ebb_row", m.SQL("twin"), atPlaces("$1"))) {
			steps = append(steps, fmt.Sprintf("logged_%d AS (%s)", i, statement))
		}
	}
	_, err = tx.Exec(ctx, fmt.Sprintf("WITH %s INSERT INTO %s SELECT cardinality($1) - count(*) FROM stale", strings.Join(steps, ", "), m.SQL("tally")), copied, at)
	return err
}

// insert adds those rows that the twin lacks, and returns their places there. ON CONFLICT doubles
// the cost, so a hopeful caller goes without it until a row turns out to be there already.
func (m *member) insert(ctx context.Context, tx pgx.Tx, at []point.Point, hopeful bool) (copied []point.Point, err error) {
	sql := fmt.Sprintf("INSERT INTO %s (%[2]s) SELECT %[2]s FROM ONLY %s WHERE %s",
		m.SQL("twin"), postgres.Idents("", m.stored()), m.Table.SQL(), atPlaces("$1"))
	if hopeful && !m.conflicted.Load() {
		err = pgx.BeginFunc(ctx, tx, func(tx pgx.Tx) (err error) {
			copied, err = places(ctx, tx, sql+" RETURNING ctid", at)
			return err
		})
		if postgres.Code(err) != pgerrcode.UniqueViolation {
			return copied, err
		}
		m.conflicted.Store(true)
	}
	return places(ctx, tx, sql+" ON CONFLICT DO NOTHING RETURNING ctid", at)
}

// writeTombstones writes them ahead of the swap, which only a store's rule may do.
func (s *switcher) writeTombstones(ctx context.Context, tx pgx.Tx, at []point.Point) (int64, error) {
	var targets, sources []string
	for _, pair := range s.Rule.Tombstone.Columns {
		targets, sources = append(targets, pair.Own.Name), append(sources, pair.Source.Name)
	}
	tag, err := tx.Exec(ctx, fmt.Sprintf("INSERT INTO %s (%s) SELECT %s FROM ONLY %s WHERE ctid = ANY($1::tid[]) ON CONFLICT DO NOTHING",
		s.Rule.Tombstones[0].Into.SQL(), postgres.Idents("", targets), postgres.Idents("", sources), s.Rule.Table().SQL()), at)
	return tag.RowsAffected(), err
}
