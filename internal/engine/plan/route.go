package plan

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/point"
	"github.com/ebb/ebb/internal/postgres"
)

const (
	// sampleBlocks is how many blocks of a leaf decide its technique: 4 MB, read in milliseconds.
	sampleBlocks = 500
	// sweepShare is the share of due rows from which reading every block beats following an index.
	sweepShare = 0.25
	// countLimit is how many index entries are counted for progress before the sample has to do.
	countLimit = 200_000
)

// Route is the way across one leaf.
type Route struct {
	// Slice spans all that the cursor has to cross.
	Slice
	Why string
	// Candidates estimates how many rows are old and owned, and Rows how many there are in all.
	Candidates, Rows int64
	// RowBytes estimates what one row takes on disk, with its large values.
	RowBytes int64
	// Oldest is the lowest age that a range will meet.
	Oldest point.Point
}

// Router finds the way across a rule's leaves, and cuts it into slices.
type Router struct{ rule *Rule }

// Router returns the rule's router.
func (r *Rule) Router() Router { return Router{r} }

// Routes chooses a technique for each leaf that can hold a due row. It never chooses Drop.
func (rt Router) Routes(ctx context.Context, tx pgx.Tx) ([]Route, error) {
	leaves, err := rt.rule.Partitions().OldLeaves(ctx, tx, rt.rule.Table())
	if err != nil {
		return nil, err
	}
	var routes []Route
	err = eachLeaf(ctx, tx, leaves, func(leaf catalog.Member) error {
		route, err := rt.route(ctx, tx, leaf.Relation)
		routes = append(routes, route)
		return err
	})
	return routes, err
}

// SampleShare is the share of a table that can be read in milliseconds.
func SampleShare(blocks int64) float64 { return min(1, sampleBlocks/float64(max(1, blocks))) }

// Blocks is the present length of a leaf.
func Blocks(ctx context.Context, db postgres.Querier, leaf catalog.Relation) (blocks int64, err error) {
	err = db.QueryRow(ctx, `SELECT coalesce(pg_relation_size($1::oid), 0) / current_setting('block_size')::int`, leaf.OID).Scan(&blocks)
	return blocks, err
}

func (rt Router) route(ctx context.Context, tx pgx.Tx, leaf catalog.Relation) (Route, error) {
	blocks, err := Blocks(ctx, tx, leaf)
	if err != nil {
		return Route{}, err
	}
	route := Route{Slice: Slice{Leaf: leaf, Technique: Sweep, To: point.BlockStart(blocks)}}
	share := SampleShare(blocks)
	var old, bytes int64
	err = tx.QueryRow(ctx, fmt.Sprintf("SELECT count(*), count(*) FILTER (WHERE %s), count(*) FILTER (WHERE %s), coalesce(pg_table_size(%d::oid), -1) FROM %s",
		rt.rule.old(), rt.rule.Candidates(Scope{}), leaf.OID, rt.rule.InLeaf(leaf).Sampled(share).From), postgres.Once).Scan(&route.Rows, &old, &route.Candidates, &bytes)
	if err != nil {
		return route, err
	}
	if bytes < 0 { // the name has gone to another table
		return route, catalog.ErrChanged
	}
	oldShare, ownedShare := float64(old)/float64(max(1, route.Rows)), float64(route.Candidates)/float64(max(1, route.Rows))
	route.Rows, route.Candidates = int64(float64(route.Rows)/share), int64(float64(route.Candidates)/share)
	route.RowBytes = bytes / max(1, route.Rows)

	ages := Slice{Leaf: leaf, Technique: Range, From: point.First, To: rt.rule.ageLimit()}
	index, err := rt.fittingIndex(ctx, tx, ages)
	if index == "" || err != nil {
		route.Why = "no index gives the rule's rows in order of age"
		if !rt.rule.HasAge() {
			route.Why = "no index finds the rows that its where picks"
		}
		return route, err
	}
	if rt.narrows(leaf, index) || !rt.rule.HasAge() {
		oldShare = ownedShare
	}
	if oldShare >= sweepShare {
		route.Why = fmt.Sprintf("about %.0f%% of the rows are old, so reading every block costs less than the index", 100*oldShare)
		return route, nil
	}
	route.Slice, route.Why = ages, fmt.Sprintf("few rows are old, and index %s gives them in order", index)
	seen, err := rt.probe(ctx, tx, ages, countLimit)
	if seen.count < countLimit || seen.count > route.Candidates {
		route.Candidates = seen.count
	}
	route.Oldest = seen.first
	return route, err
}

// narrows reports whether an index can skip the old rows that the rule does not own.
func (rt Router) narrows(leaf catalog.Relation, name string) bool {
	return slices.ContainsFunc(rt.rule.Table().Indexes, func(index catalog.Index) bool {
		return index.Table == leaf.OID && index.Name == name && (index.Partial || index.Columns[0] != "" && !rt.rule.isAge(index.Columns[0]))
	})
}

// explained is the part of EXPLAIN's output that tells how rows are found and ordered.
type explained struct {
	NodeType     string      `json:"Node Type"`
	Relationship string      `json:"Parent Relationship"`
	IndexName    string      `json:"Index Name"`
	IndexCond    string      `json:"Index Cond"`
	Plans        []explained `json:"Plans"`
}

// fittingIndex asks the planner, which knows best when a partial, composite or expression index serves.
func (rt Router) fittingIndex(ctx context.Context, tx pgx.Tx, ages Slice) (string, error) {
	hasAge := func(index catalog.Index) bool {
		return rt.rule.Age.Column == nil || slices.ContainsFunc(index.Columns, func(column string) bool { return column == "" || rt.rule.isAge(column) })
	}
	if !slices.ContainsFunc(rt.rule.Table().Indexes, hasAge) {
		return "", nil
	}
	var plans []struct{ Plan explained }
	walk := rt.walk(ages, 1)
	if err := withoutSorting(ctx, tx, Statement{"EXPLAIN (FORMAT JSON) " + walk.SQL, walk.Args}, &plans); err != nil {
		return "", err
	}
	for node := plans[0].Plan; !strings.Contains(node.NodeType, "Sort"); {
		if node.IndexCond != "" {
			return node.IndexName, nil
		}
		outer := slices.IndexFunc(node.Plans, func(p explained) bool { return p.Relationship == "Outer" })
		if outer < 0 {
			break
		}
		node = node.Plans[outer]
	}
	return "", nil
}

// Techniques names the techniques of some routes, each once.
func Techniques(routes []Route) string {
	var names []string
	for _, route := range routes {
		names = append(names, string(route.Technique))
	}
	slices.Sort(names)
	return strings.Join(slices.Compact(names), ", ")
}
