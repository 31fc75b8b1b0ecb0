package survey

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/engine/cond"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/postgres"
)

const (
	// weighedBlocks is how much of a table is read to find what its rows take.
	weighedBlocks = 64
	weighTimeout  = 5 * time.Second
	// rowOverhead is a row's header, its pointer, and the mean loss to alignment.
	rowOverhead = 24 + 4 + 4
)

// Weight is what one of the rows takes that a rule removes from a table.
type Weight struct {
	// Heap has the row's values as they are stored, TOAST included, and Index its share of the indexes.
	Heap, Index float64
	// Sample has rows like those, under the name Alias. Width is SQL for the stored size of one's values.
	Sample       plan.Scope
	Alias, Width string
}

// Bytes is all that the row takes.
func (w Weight) Bytes() float64 { return w.Heap + w.Index }

// Weigh has a weight for each of the rule's tables. It goes by the rows themselves and not by the files, so empty space does not count.
func Weigh(ctx context.Context, pool *pgxpool.Pool, r *plan.Rule) (weights []Weight, err error) {
	weights = make([]Weight, len(r.Tables))
	err = postgres.Read(ctx, pool, weighTimeout, func(tx pgx.Tx) (err error) {
		for slot := 0; err == nil && slot < len(weights); slot++ {
			weights[slot], err = weigh(ctx, tx, r, slot)
		}
		return err
	})
	return weights, err
}

// weigh samples only the largest leaf that can have old rows, and so takes few locks however many partitions there are.
func weigh(ctx context.Context, tx pgx.Tx, r *plan.Rule, slot int) (w Weight, _ error) {
	table := r.Tables[slot]
	leaves, err := r.Partitions().OldLeaves(ctx, tx, table)
	if err != nil || len(leaves) == 0 {
		return w, err
	}
	oids := make([]uint32, len(leaves))
	for i, leaf := range leaves {
		oids[i] = leaf.OID
	}
	var largest uint32
	var blocks, indexShare float64
	err = tx.QueryRow(ctx, `
		SELECT leaf, blocks, pg_indexes_size(leaf)::float8 / greatest(1, pg_table_size(leaf)) FROM (
			SELECT leaf, coalesce(pg_relation_size(leaf), 0) / current_setting('block_size')::float8 AS blocks FROM unnest($1::oid[]) AS leaf
			ORDER BY 2 DESC LIMIT 1) AS largest`, oids).Scan(&largest, &blocks, &indexShare)
	if err != nil || blocks == 0 {
		return w, err
	}
	w.Alias = r.Alias()
	sizes := []string{"0::bigint"}
	for _, column := range table.Columns {
		sizes = append(sizes, fmt.Sprintf("coalesce(pg_column_size(%s.%s), 0)", w.Alias, postgres.Ident(column.Name)))
	}
	w.Width = "(" + strings.Join(sizes, " + ") + ")"
	whole := r.InLeaf(table.Member(largest).Relation)
	sampled := whole.Sampled(weighedBlocks / blocks)
	// The sample may have no old row, and in a table that is mostly empty space no row at all.
	choices := []plan.Scope{sampled, whole}
	if slot == 0 {
		sampled.Where = r.Candidates(sampled)
		choices = append([]plan.Scope{sampled}, choices...)
	}
	for _, w.Sample = range choices {
		var width *float64
		err := tx.QueryRow(ctx, fmt.Sprintf("SELECT avg(width)::float8 FROM (SELECT %s AS width FROM %s WHERE %s LIMIT 10000) AS weighed",
			w.Width, w.Sample.From, cond.OrTrue(w.Sample.Where)), postgres.Once).Scan(&width)
		if err != nil {
			return w, err
		}
		if width != nil {
			w.Heap = *width + rowOverhead
			w.Index = w.Heap * indexShare
			break
		}
	}
	return w, nil
}
