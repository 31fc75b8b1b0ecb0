package plan

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/ebb/ebb/internal/engine/point"
	"github.com/ebb/ebb/internal/postgres"
)

// ErrAgesTie means that more rows share one age than fit a batch, so a range cannot part them.
var ErrAgesTie = errors.New("more rows share one age than fit a batch")

// Cut returns the start of a slice with at most limit candidates, and how many there can be in it.
// It reads no further than it has to, so its cost does not depend on what earlier batches left behind.
func (rt Router) Cut(ctx context.Context, tx pgx.Tx, slice Slice, limit int) (Slice, int64, error) {
	seen, err := rt.probe(ctx, tx, slice, limit+1)
	switch {
	case err != nil || seen.count <= int64(limit):
		return slice, seen.count, err
	case seen.last <= seen.first:
		return slice, 0, ErrAgesTie
	}
	slice.To = seen.last
	return slice, int64(limit), nil
}

type probed struct {
	count       int64
	first, last point.Point
}

func (rt Router) probe(ctx context.Context, tx pgx.Tx, slice Slice, limit int) (probed, error) {
	span := "min(ebb_point), max(ebb_point)"
	if slice.Technique == Range {
		span = rt.rule.Ages.Span("ebb_point")
	}
	var seen probed
	walk := rt.walk(slice, limit)
	walk.SQL = fmt.Sprintf("SELECT count(*), %s FROM (%s) AS ebb_walk", span, walk.SQL)
	into := []any{&seen.count, &seen.first, &seen.last}
	if pipeline, ok := tx.(*postgres.Pipeline); ok && pipeline.Opening() {
		err := openWithoutSorting(ctx, pipeline, walk, append(rt.rule.InSlice(slice).types, "bigint"), into)
		return seen, err
	}
	err := withoutSorting(ctx, tx, walk, into...)
	return seen, err
}

// walk selects the points of a slice's first candidates, in order.
func (rt Router) walk(slice Slice, limit int) Statement {
	scope := rt.rule.InSlice(slice)
	point, order := rt.rule.Alias()+".ctid", "" // a scan by place is in order by itself
	if slice.Technique == Range {
		point, order = rt.rule.Ages.SQL, " ORDER BY 1"
	}
	return Statement{
		fmt.Sprintf("SELECT %s AS ebb_point FROM %s WHERE %s%s LIMIT $%d", point, scope.From, rt.rule.Candidates(scope), order, len(scope.args)+1),
		append(scope.args, limit),
	}
}

// withoutSorting reads one row with sorts discouraged. On stale statistics the planner would
// otherwise fetch and sort all the remaining rows for each batch.
func withoutSorting(ctx context.Context, tx pgx.Tx, statement Statement, into ...any) error {
	var batch pgx.Batch
	batch.Queue("SET LOCAL enable_sort = off")
	batch.Queue(statement.SQL, statement.Args...).QueryRow(func(row pgx.Row) error { return row.Scan(into...) })
	batch.Queue("SET LOCAL enable_sort = on")
	return tx.SendBatch(ctx, &batch).Close()
}

var typeOIDs = map[string]uint32{
	"timestamptz": pgtype.TimestamptzOID, "timestamp": pgtype.TimestampOID, "date": pgtype.DateOID, "bigint": pgtype.Int8OID, "tid": pgtype.TIDOID,
	"uuid": pgtype.UUIDOID,
}

// openWithoutSorting is withoutSorting for a statement that travels with BEGIN.
func openWithoutSorting(ctx context.Context, tx *postgres.Pipeline, statement Statement, types []string, into []any) error {
	typed := postgres.Typed{SQL: statement.SQL, Args: statement.Args}
	for _, name := range types {
		typed.Types = append(typed.Types, typeOIDs[name])
	}
	tx.Open(postgres.Typed{SQL: "SET LOCAL enable_sort = off"}, nil)
	tx.Open(typed, func(rows pgx.Rows) error {
		_, err := pgx.ForEachRow(rows, into, func() error { return nil })
		return err
	})
	tx.Open(postgres.Typed{SQL: "SET LOCAL enable_sort = on"}, nil)
	return tx.Flush(ctx)
}
