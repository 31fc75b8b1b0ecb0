package convert

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/partition"
	"github.com/ebb/ebb/internal/postgres"
)

// A key further ahead of the clock or of its sequence than this is a stray, and would make the first partition take all new rows for too long.
const (
	strayTime   = 400 * 24 * time.Hour
	strayWidths = 10
)

// highest is the furthest that the key has come: in the rows from a floor on, and by the clock or its sequence.
func (c *conversion) highest(ctx context.Context, tx pgx.Tx, floor partition.Value) (partition.Value, error) {
	var now time.Time
	var stored *string
	var sequence *int64
	err := tx.QueryRow(ctx, fmt.Sprintf(`
		SELECT clock_timestamp(), (SELECT max(%s)::text FROM ONLY %s WHERE %s), (
			SELECT pg_sequence_last_value(seqrelid) FROM pg_sequence WHERE seqrelid = pg_get_serial_sequence($1, $2)::regclass
				AND CASE WHEN seqincrement > 0 THEN has_sequence_privilege(seqrelid, 'SELECT, USAGE') END)`,
		postgres.Ident(c.Key), c.table.SQL(), c.key.Within(partition.Range{From: floor, To: partition.MaxValue})), c.table.SQL(), c.Key).Scan(&now, &stored, &sequence)
	if err != nil {
		return 0, err
	}
	reached, limit := partition.Value(0), partition.MaxValue
	if c.key.IsTime() {
		reached, limit = partition.At(now), partition.At(now.Add(strayTime))
	} else if sequence != nil {
		reached = partition.Value(*sequence)
		limit = reached + min(partition.MaxValue-max(reached, 0), partition.Value(min(c.Every.IDs, 1<<59)*strayWidths))
	}
	if stored == nil {
		return max(reached, floor), nil
	}
	top, err := c.key.Parse(*stored)
	if err == nil && top > limit {
		return 0, refuse("%s has a row whose %s lies far ahead of %s, and all new rows up to there would go to the first partition: "+
			"find it with SELECT max(%s), and correct it or its sequence", c.table, c.Key, c.key.Text(reached), c.Key)
	}
	return max(top, reached), err
}

// layout is the new table, as of one moment.
type layout struct {
	// bound ends the first partition.
	bound      partition.Value
	partitions []Partition
	// fallback names the default partition, if there is one. It takes the rows of ranges that have been dropped, as the plain table would have.
	fallback string
	// create makes and attaches the other partitions, and attach the first.
	create, attach []string
}

// Partition is one of the new table's.
type Partition struct {
	Name string `json:"name"`
	From string `json:"from"`
	To   string `json:"to"`
}

// layOut ends the first partition at the first boundary above a value.
func (c *conversion) layOut(ctx context.Context, tx pgx.Tx, above partition.Value) (*layout, error) {
	l := &layout{bound: c.key.Above(c.Every, above)}
	if l.bound == partition.MaxValue {
		return nil, refuse("the type of %s has no room for a second partition of %s: choose a smaller --every", c.Key, c.Every)
	}
	parent := catalog.Relation{Schema: c.table.Schema, Name: c.scaffold.Name("twin")}
	pattern, err := partition.ReadPatternLike(ctx, tx, parent, c.table.Relation, c.key)
	if err != nil {
		return nil, err
	}
	whole := partition.Range{From: partition.MinValue, To: l.bound}
	first, err := pattern.Name(ctx, tx, whole)
	if err != nil {
		return nil, err
	}
	c.replacement.Partitioning.First = first.Name
	l.partitions = []Partition{{first.Display, c.key.Text(whole.From), c.key.Text(whole.To)}}
	for r := whole; r.To != partition.MaxValue; {
		if r = (partition.Range{From: r.To, To: c.key.Above(c.Every, r.To)}); len(l.partitions) > c.Ahead {
			r.To = partition.MaxValue
		}
		made, err := pattern.Make(ctx, tx, r)
		if err != nil {
			return nil, err
		}
		l.partitions = append(l.partitions, Partition{made.Display, c.key.Text(r.From), c.key.Text(r.To)})
		l.create = slices.Concat(l.create, made.Create, made.Attach)
	}
	// A sequence gives no late keys, and without a default partition a detach can be concurrent.
	var serial bool
	if err := tx.QueryRow(ctx, `SELECT pg_get_serial_sequence($1, $2) IS NOT NULL`, c.table.SQL(), c.Key).Scan(&serial); err != nil {
		return nil, err
	}
	if !serial {
		fallback, err := pattern.MakeDefault(ctx, tx)
		if err != nil {
			return nil, err
		}
		l.fallback, l.create = fallback.Display, slices.Concat(l.create, fallback.Create, fallback.Attach)
	}
	l.attach = []string{c.voucher.Vouch(whole), partition.AttachSQL(c.table.Relation, first, c.key.Bound(whole)), c.voucher.Drop()}
	if !c.indexed {
		l.attach = append(l.attach, "DROP INDEX "+c.scaffold.SQL("late"))
	}
	return l, nil
}

// outgrownSQL asks whether a row lies beyond the first partition. An index answers.
func (c *conversion) outgrownSQL(l *layout) string {
	return fmt.Sprintf("SELECT EXISTS (SELECT FROM ONLY %s WHERE %s >= %s)", c.table.SQL(), postgres.Ident(c.Key), c.key.Literal(l.bound))
}
