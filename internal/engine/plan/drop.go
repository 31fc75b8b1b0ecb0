package plan

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/point"
	"github.com/ebb/ebb/internal/postgres"
)

// ChooseDrops turns the routes of the partitions that seem wholly due into drops. It goes by a
// sample, since the drop itself checks every row.
func (q *Query) ChooseDrops(ctx context.Context, tx pgx.Tx, routes []Route) error {
	if !q.DropPartitions {
		return nil
	}
	expired, err := q.Partitions().Expired(ctx, tx)
	if err != nil {
		return err
	}
	closed, err := q.Partitions().Closed(ctx, tx)
	if err != nil {
		return err
	}
	var leaves []catalog.Member
	routeOf := map[uint32]*Route{}
	for i, route := range routes {
		if leaf := *q.Table().Member(route.Leaf.OID); expired[leaf.OID] || closed[leaf.OID] {
			leaves, routeOf[leaf.OID] = append(leaves, leaf), &routes[i]
		} else if leaf.Parent != 0 {
			routes[i].Why += "; the partition stays, since " + q.Partitions().whyOpen(leaf)
		}
	}
	return eachLeaf(ctx, tx, leaves, func(leaf catalog.Member) error {
		route := routeOf[leaf.OID]
		blocks, err := Blocks(ctx, tx, leaf.Relation)
		if err != nil {
			return err
		}
		why, err := q.whyNotWhole(ctx, tx, leaf, SampleShare(blocks))
		if err != nil {
			return err
		}
		if why != "" {
			route.Why += "; no drop while it has rows, since " + why
			return nil
		}
		route.Slice = Slice{Leaf: leaf.Relation, Technique: Drop, To: point.BlockStart(blocks)}
		route.Why = "its bound ends by the cutoff, and its rows are due"
		if !expired[leaf.OID] {
			route.Why = "the sequence of its key has passed it, and its rows are due"
		}
		if leaf.Subscribed {
			route.Why += "; logical subscribers will keep them, since a drop is not published"
		}
		return nil
	})
}

// heldUpSQL finds how the application would wait for a scan: a cascade waits for the last check of
// a detached partition, and attaching one again locks the default partition while it reads it.
const heldUpSQL = `SELECT coalesce(
	(SELECT format('foreign key %I can cascade into it', min(conname)) FROM pg_constraint
		WHERE conrelid = $1 AND contype = 'f' AND (confdeltype NOT IN ('a', 'r') OR confupdtype NOT IN ('a', 'r')) HAVING count(*) > 0),
	(SELECT 'the default partition is over 64 MB' FROM pg_partitioned_table, pg_partition_tree(nullif(partdefid, 0))
		WHERE partrelid = $2 AND partdefid <> $1 HAVING sum(pg_relation_size(relid)) > 64 << 20),
	'')`

func (q *Query) whyNotWhole(ctx context.Context, tx pgx.Tx, leaf catalog.Member, share float64) (string, error) {
	switch {
	case len(q.Nodes) > 1:
		return "its rows have children", nil
	case len(q.Table().Inbound) > 0:
		return "a foreign key points at the table", nil
	case q.Targets != nil:
		return "its rows are moved", nil
	case q.Tombstone != nil:
		return "its rows leave tombstones", nil
	case len(leaf.OnDelete) > 0 || q.Table().Members[0].HasStatementTrigger:
		return "a drop would skip its delete triggers", nil
	}
	if why, err := q.WhyNamed(leaf); why != "" || err != nil {
		return why, err
	}
	if why, err := q.Partitions().WhyNoDrop(ctx, tx, leaf); why != "" || err != nil {
		return why, err
	}
	if why := cmp.Or(q.WhyNotLocal(), q.WhyNotHidden(), q.whyNotUnpublished(leaf)); why != "" {
		return why, nil
	}
	var why string
	if err := tx.QueryRow(ctx, heldUpSQL, leaf.OID, leaf.Parent).Scan(&why); why != "" || err != nil {
		return why, err
	}
	rows, due, err := q.countDue(ctx, tx, q.InLeaf(leaf.Relation).Sampled(share))
	if due < rows {
		return "some of its rows are not due", err
	}
	return "", err
}

// WhyNotHidden says why no partition of the rule's table may be out of it for a while, or returns "".
func (q *Query) WhyNotHidden() string {
	if q.readBy == "" {
		return ""
	}
	return q.readBy + " reads the table, and would miss the rows of a detached partition"
}

// TablesSeen lists the partitioned tables in which the rule must see every row to judge a unit.
func (q *Query) TablesSeen() (oids []uint32) {
	tables := slices.Clone(q.above)
	for _, source := range q.Sources() {
		tables = append(tables, source.Table)
	}
	for _, node := range q.Nodes {
		if node != q.Root {
			tables = append(tables, node.Table)
		}
		for _, other := range node.outsiders {
			if other.key == "" { // a foreign key goes with a detached partition, and still keeps the unit
				tables = append(tables, other.table)
			}
		}
	}
	return PartitionedIn(tables...)
}

// PartitionedIn lists the members of some tables that can have partitions.
func PartitionedIn(tables ...*catalog.Table) (oids []uint32) {
	for _, table := range tables {
		for _, member := range table.Members {
			if member.Kind == catalog.KindPartitioned {
				oids = append(oids, member.OID)
			}
		}
	}
	return oids
}

// WhyNoDrop says what forbids dropping a partition even when it is empty, or returns "".
func (p Partitions) WhyNoDrop(ctx context.Context, db postgres.Querier, partition catalog.Member) (string, error) {
	if parent := p.rule.Table().Member(partition.Parent); !partition.Owned || !parent.Owned {
		return "this role does not own it", nil
	}
	// A detach removes the partition's share of a foreign key to its table, and nothing else.
	var dependent string
	err := db.QueryRow(ctx, `
		SELECT coalesce(min(pg_describe_object(d.classid, d.objid, 0)), '') FROM pg_depend d
		WHERE d.refclassid = 'pg_class'::regclass AND d.refobjid = $1 AND d.deptype = 'n'
			AND NOT EXISTS (SELECT FROM pg_depend own WHERE (own.classid, own.objid, own.refclassid, own.refobjid) = (d.classid, d.objid, d.refclassid, d.refobjid)
				AND own.deptype IN ('a', 'i'))
			AND NOT (d.classid = 'pg_class'::regclass AND d.objid = $1)
			AND NOT EXISTS (SELECT FROM pg_constraint k WHERE d.classid = 'pg_constraint'::regclass AND k.oid = d.objid AND k.conparentid <> 0)`,
		partition.OID).Scan(&dependent)
	if dependent != "" {
		return dependent + " depends on it", err
	}
	return "", err
}

// CountLeaf counts a leaf's rows, and those of them that are due.
func (q *Query) CountLeaf(ctx context.Context, db postgres.Querier, leaf catalog.Relation) (rows, due int64, err error) {
	return q.countDue(ctx, db, q.InLeaf(leaf))
}

func (q *Query) countDue(ctx context.Context, db postgres.Querier, scope Scope) (rows, due int64, err error) {
	err = db.QueryRow(ctx, fmt.Sprintf("SELECT count(*), count(*) FILTER (WHERE %s) FROM %s", q.DueSQL(scope), scope.From)).Scan(&rows, &due)
	return rows, due, err
}
