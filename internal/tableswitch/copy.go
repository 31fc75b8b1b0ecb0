package tableswitch

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/plan"
	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/internal/purge"
)

// survives is true for a row that belongs in the twin: a root that is not due, or a child whose
// parent, if it has one, is in its own twin. It returns the row's alias too.
func (m *member) survives(q *plan.Query) (alias, condition string) {
	if m.parent == nil {
		return q.Alias(), q.NotDue()
	}
	return "ebb_row", fmt.Sprintf("NOT EXISTS (SELECT FROM %s AS ebb_parent WHERE %s AND NOT %s OFFSET 0)",
		m.parent.table.SQL(), m.node.On("ebb_row", "ebb_parent"), m.parent.inTwin("ebb_parent"))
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
	return s.goTo(ctx, StepWait)
}

func (s *switcher) sweep(ctx context.Context) error {
	tombstones := s.state.Sweep == len(s.members)
	m := s.members[s.state.Sweep%len(s.members)]
	var blocks, bytes int64
	// The mirror has every row that is written from here on.
	err := s.Read(ctx, func(tx pgx.Tx) (err error) {
		if blocks, err = plan.Blocks(ctx, tx, m.table); err != nil {
			return err
		}
		return tx.QueryRow(ctx, `SELECT CASE WHEN reltuples > 0 THEN (pg_table_size(oid) / reltuples)::bigint ELSE 0 END FROM pg_class WHERE oid = $1`,
			m.table.OID).Scan(&bytes)
	})
	end := plan.BlockStart(blocks)
	for err == nil && s.state.Cursor < end {
		next := s.state
		err = s.Batch(ctx, bytes, func(b *purge.Batch) (err error) {
			alias, wanted := m.survives(b.Query)
			if tombstones {
				wanted = "true"
			}
			// The first sweep finds few rows in the twin, and its INSERT passes over those.
			if tombstones || s.state.Rounds > 0 {
				wanted = fmt.Sprintf("CASE WHEN %s THEN NOT %s END", wanted, m.inTwin(alias))
			}
			next.Cursor = min(end, s.state.Cursor+purge.Window(b.Units))
			places, err := places(ctx, b.Tx, fmt.Sprintf(
				"SELECT ctid FROM ONLY %s AS %s WHERE ctid >= $1::tid AND ctid < $2::tid AND (%s) IS TRUE LIMIT $3",
				m.table.SQL(), alias, wanted), s.state.Cursor, next.Cursor, b.Units+1)
			if err != nil {
				return err
			}
			if len(places) > b.Units {
				next.Cursor, places = places[b.Units], places[:b.Units]
			}
			b.Written = int64(len(places))
			b.Save = func() error {
				return s.save(ctx, b.Tx, next, fmt.Sprintf(" of %s, %d%%", m.table, 100*next.Cursor/end))
			}
			if tombstones {
				b.Counts.Tombstones, err = s.writeTombstones(ctx, b.Tx, places)
				return err
			}
			return m.copyRows(ctx, b.Tx, places, false)
		})
		if err == nil {
			s.state = next
		}
	}
	if err == nil {
		s.state.Sweep, s.state.Cursor = s.state.Sweep+1, 0
	}
	return err
}

func places(ctx context.Context, tx pgx.Tx, sql string, args ...any) ([]plan.Point, error) {
	rows, _ := tx.Query(ctx, sql, args...)
	return pgx.CollectRows(rows, pgx.RowTo[plan.Point])
}

// copyRows copies the rows at these places into the twin, and with family logs their families.
//
// It locks no row of the table, which would dirty every page that has a survivor. A writer who
// comes after the INSERT waits for this transaction in the mirror, and one who came before is waited
// for by the INSERT. So a later statement sees every copy that went stale, and takes it out again.
func (m *member) copyRows(ctx context.Context, tx pgx.Tx, at []plan.Point, family bool) error {
	if len(at) == 0 {
		return nil
	}
	copied, err := places(ctx, tx, fmt.Sprintf(
		"INSERT INTO %s (%[2]s) SELECT %[2]s FROM ONLY %s WHERE ctid = ANY($1::tid[]) ON CONFLICT DO NOTHING RETURNING ctid",
		m.sql("twin"), postgres.Idents("", m.stored()), m.table.SQL()), at)
	if err != nil || len(copied) == 0 {
		return err
	}
	steps := []string{fmt.Sprintf(`stale AS (DELETE FROM %s AS ebb_twin WHERE ctid = ANY($1::tid[])
		AND NOT EXISTS (SELECT FROM ONLY %s AS ebb_live WHERE %s OFFSET 0) RETURNING 1)`, m.sql("twin"), m.table.SQL(), m.sameKey("ebb_twin", "ebb_live"))}
	if family {
		for i, statement := range m.logStatements("ebb_row", fmt.Sprintf("FROM (SELECT * FROM %s WHERE ctid = ANY($1)) AS ebb_row", m.sql("twin"))) {
			steps = append(steps, fmt.Sprintf("logged_%d AS (%s)", i, statement))
		}
	}
	_, err = tx.Exec(ctx, fmt.Sprintf("WITH %s INSERT INTO %s SELECT cardinality($1) - count(*) FROM stale", strings.Join(steps, ", "), m.sql("tally")), copied)
	return err
}

// bringFamilies takes up to limit keys from each log, and copies what the twins lack of their
// families. It returns how many keys it took. What it copies may add more.
func (s *switcher) bringFamilies(ctx context.Context, tx pgx.Tx, limit int) (taken int64, err error) {
	for _, child := range s.members[1:] {
		parent := child.parent
		_, keys := child.node.JoinColumns()
		var n int64
		var parents, children []plan.Point
		err := tx.QueryRow(ctx, fmt.Sprintf(`
			WITH ebb_keys AS (DELETE FROM %[1]s WHERE ctid = ANY(ARRAY(SELECT ctid FROM %[1]s LIMIT $1)) RETURNING *)
			SELECT (SELECT count(*) FROM ebb_keys),
				ARRAY(SELECT place FROM ebb_keys, LATERAL (SELECT ctid FROM %s AS ebb_row WHERE (%s) = (%s) AND NOT %s OFFSET 0) AS found(place)),
				ARRAY(SELECT place FROM ebb_keys, LATERAL (SELECT ctid FROM %s AS ebb_row WHERE %s AND NOT %s OFFSET 0) AS found(place))`,
			child.sql("log"), parent.table.SQL(), postgres.Idents("ebb_row", keys), postgres.Idents("ebb_keys", keys), parent.inTwin("ebb_row"),
			child.table.SQL(), child.node.On("ebb_row", "ebb_keys"), child.inTwin("ebb_row")), limit).Scan(&n, &parents, &children)
		if err == nil {
			err = parent.copyRows(ctx, tx, parents, true)
		}
		if err == nil {
			err = child.copyRows(ctx, tx, children, true)
		}
		if err != nil {
			return 0, err
		}
		taken += n
	}
	return taken, nil
}

// catchUp brings families in batches, until little is left to bring or it gains no more on the writers.
func (s *switcher) catchUp(ctx context.Context) error {
	const maxLevelBatches = 10
	deadline := time.Now().Add(snapshotPatience)
	for level := 0; len(s.members) > 1 && level < maxLevelBatches; {
		var taken, limit int64
		err := s.Batch(ctx, 0, func(b *purge.Batch) (err error) {
			b.Save = func() error { return s.save(ctx, b.Tx, s.state, ", bringing over the units that were touched") }
			limit = int64(max(fewKeys, b.Units))
			taken, err = s.bringFamilies(ctx, b.Tx, int(limit))
			return err
		})
		switch {
		case err != nil || taken < fewKeys:
			return err
		case taken < limit:
			level++
		case time.Now().After(deadline):
			return abandoned(errBehind.Error())
		}
	}
	return nil
}

// writeTombstones writes them ahead of the swap, which only a store's rule may do.
func (s *switcher) writeTombstones(ctx context.Context, tx pgx.Tx, at []plan.Point) (int64, error) {
	var targets, sources []string
	for _, pair := range s.Rule.Tombstone.Columns {
		targets, sources = append(targets, pair.Own.Name), append(sources, pair.Source.Name)
	}
	tag, err := tx.Exec(ctx, fmt.Sprintf("INSERT INTO %s (%s) SELECT %s FROM ONLY %s WHERE ctid = ANY($1::tid[]) ON CONFLICT DO NOTHING",
		s.Rule.TombstoneTable.SQL(), postgres.Idents("", targets), postgres.Idents("", sources), s.Rule.Table().SQL()), at)
	return tag.RowsAffected(), err
}
