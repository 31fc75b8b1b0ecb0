package plan

import (
	"context"
	"fmt"
	"math/big"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/age"
)

// isOtherKey reports whether a range key says nothing of time.
func (p Partitions) isOtherKey(column string) bool {
	if column == "" || p.rule.isAge(column) {
		return false
	}
	_, isTime := age.OfPartitionKey(p.rule.Table().Column(column))
	return !isTime
}

// Closed finds the partitions by such a key that the application has moved on from, since the key's sequence
// has passed them and a later one has rows. The partitions below them count too.
func (p Partitions) Closed(ctx context.Context, tx pgx.Tx) (map[uint32]bool, error) {
	closed := map[uint32]bool{}
	for _, member := range p.rule.Table().Members {
		closed[member.OID] = closed[member.OID] || closed[member.Parent]
		if closed[member.OID] || !p.isOtherKey(member.RangeKey) {
			continue
		}
		drawn, err := p.lastDrawn(ctx, tx, member.RangeKey)
		if err != nil {
			return nil, err
		}
		if drawn == nil {
			continue
		}
		partitions, err := p.rule.Table().LatestFirst(ctx, tx, member)
		if err != nil {
			return nil, err
		}
		laterHasRows := false
		err = eachLeaf(ctx, tx, partitions, func(partition catalog.Member) error {
			if laterHasRows {
				end, isNumber := new(big.Rat).SetString(p.rule.Table().Spans(partition)[0].To)
				closed[partition.OID] = isNumber && end.Cmp(big.NewRat(*drawn, 1)) <= 0
				return nil
			}
			return tx.QueryRow(ctx, fmt.Sprintf("SELECT EXISTS (SELECT FROM %s)", partition.SQL())).Scan(&laterHasRows)
		})
		if err != nil {
			return nil, err
		}
	}
	return closed, nil
}

// lastDrawnSQL reads the sequence that is a column's identity or its whole default. With a cache, an idle session may still have lower numbers.
const lastDrawnSQL = `
	SELECT min(CASE WHEN has_sequence_privilege(seqrelid, 'SELECT, USAGE') THEN pg_sequence_last_value(seqrelid) END)
	FROM pg_attribute a JOIN pg_type t ON t.oid = atttypid, pg_sequence
	WHERE attrelid = pg_partition_root($1::oid) AND attname = $2 AND typcategory = 'N' AND seqincrement > 0 AND NOT seqcycle AND seqcache = 1
		AND seqrelid IN (
			SELECT objid FROM pg_depend WHERE (classid, refclassid, refobjid, refobjsubid, deptype) = ('pg_class'::regclass, 'pg_class'::regclass, attrelid, attnum, 'i')
			UNION ALL SELECT refobjid FROM pg_attrdef d JOIN pg_depend ON (classid, objid, refclassid) = ('pg_attrdef'::regclass, d.oid, 'pg_class'::regclass)
			WHERE (adrelid, adnum) = (attrelid, attnum) AND pg_get_expr(adbin, adrelid) = format('nextval(%L::regclass)', refobjid::regclass))`

// lastDrawn returns a number that each new row's key will lie above, or nil if nothing promises one.
func (p Partitions) lastDrawn(ctx context.Context, tx pgx.Tx, column string) (drawn *int64, err error) {
	err = tx.QueryRow(ctx, lastDrawnSQL, p.rule.Table().OID, column).Scan(&drawn)
	return drawn, err
}

// whyOpen says why a partition that is neither expired nor closed may still be needed for new rows.
func (p Partitions) whyOpen(partition catalog.Member) string {
	spans := p.rule.Table().Spans(partition)
	switch {
	case partition.Bound == "DEFAULT" && len(spans) == 0:
		return "it is the default partition"
	case len(spans) == 0:
		return "it is not a range of one column"
	case slices.ContainsFunc(spans, func(s catalog.Span) bool { return !p.isOtherKey(s.Column.Name) }):
		return "its bound ends after the cutoff"
	}
	return "no later partition has rows, or its key has no sequence that has passed it (ascending, CACHE 1, NO CYCLE, and readable by this role)"
}
