package dryrun

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/archive"
	"github.com/ebb/ebb/internal/archive/upkeep"
	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/engine/purge"
	"github.com/ebb/ebb/internal/engine/survey"
	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/job"
)

// rowCost is what one row of a rule's table takes in the database, and in the archive if the rule copies it.
type rowCost struct {
	survey.Weight
	archive float64
}

func (c rowCost) times(rows int64) job.Bytes {
	return job.Bytes{Removed: int64(float64(rows) * c.Bytes()), Archive: int64(float64(rows) * c.archive)}
}

// costsOf has one for each of the rule's tables.
func costsOf(ctx context.Context, pool *pgxpool.Pool, r *plan.Rule) ([]rowCost, error) {
	weights, err := survey.Weigh(ctx, pool, r)
	if err != nil {
		return nil, err
	}
	costs := make([]rowCost, len(weights))
	for slot, weight := range weights {
		if costs[slot].Weight = weight; r.Copies() {
			costs[slot].archive = archive.RowBytes(ctx, pool, r, slot, weight)
		}
	}
	return costs, nil
}

func removesRows(r *plan.Rule) bool { return !r.Redacts() && !r.Asks() }

// previewBytes estimates a preview's bytes. A plan is of use without them, so a failure is only a warning.
func previewBytes(ctx context.Context, pool *pgxpool.Pool, r *plan.Rule, preview *survey.Preview) {
	if !preview.Counted || !removesRows(r) || preview.Tables[0].Due == 0 {
		return
	}
	var bytes job.Bytes
	costs, err := costsOf(ctx, pool, r)
	if err == nil {
		for slot, cost := range costs {
			bytes.Add(cost.times(preview.Tables[slot].Due))
		}
		err = postgres.ReadWithRetries(ctx, pool, func(tx pgx.Tx) (err error) {
			bytes.Freed, err = freedBytes(ctx, tx, r, preview, costs)
			return err
		})
	}
	if err != nil {
		preview.Warnings = append(preview.Warnings, "the bytes could not be estimated: "+postgres.Discreet(err).Error())
		return
	}
	bytes.Removed = max(bytes.Removed, bytes.Freed) // a dropped partition takes its empty space along
	preview.Bytes = bytes
}

// freedBytes counts what is sure to shrink the files: a switch, a drop and a reindex. A vacuum may free more, if the empty space is at a file's end.
func freedBytes(ctx context.Context, tx pgx.Tx, r *plan.Rule, preview *survey.Preview, costs []rowCost) (freed int64, err error) {
	if preview.Switch != nil && preview.Switch.Chosen {
		size, _, err := sizeOf(ctx, tx, r.TableNames())
		return max(0, size-preview.Switch.ExtraBytes), err
	}
	dropped, err := droppedLeaves(ctx, tx, r, preview)
	if err != nil {
		return 0, err
	}
	freed, droppedRows, err := sizeOf(ctx, tx, dropped)
	for slot := 0; err == nil && r.Maintain.Reindex && slot < len(costs); slot++ {
		var leaves []string
		for _, leaf := range r.Tables[slot].Leaves() {
			leaves = append(leaves, leaf.Display)
		}
		var rows float64
		_, rows, err = sizeOf(ctx, tx, leaves)
		if due := float64(preview.Tables[slot].Due); due >= purge.ReindexShare*rows && r.Tables[slot].Members[0].Owned {
			freed += int64(max(0, due-droppedRows) * costs[slot].Index)
		}
		droppedRows = 0 // only the rule's own table loses partitions
	}
	return freed, err
}

// droppedLeaves names the partitions that go whole, or that batches empty first.
func droppedLeaves(ctx context.Context, tx pgx.Tx, r *plan.Rule, preview *survey.Preview) (names []string, _ error) {
	if !r.DropPartitions {
		return nil, nil
	}
	expired, err := r.Partitions().Expired(ctx, tx)
	whole := map[string]bool{}
	for _, route := range preview.Routes {
		whole[route.Table] = route.Technique == string(plan.Drop)
	}
	for _, leaf := range r.Table().Leaves() {
		if whole[leaf.Display] || expired[leaf.OID] && leaf.Owned && preview.Kept.Total() == preview.Kept.NoAge && preview.Unowned == 0 {
			names = append(names, leaf.Display)
		}
	}
	return names, err
}

func sizeOf(ctx context.Context, tx pgx.Tx, tables []string) (bytes int64, rows float64, err error) {
	err = tx.QueryRow(ctx, `SELECT coalesce(`+ledger.SizeSQL("$1::text[]")+`, 0),
		(SELECT coalesce(sum(`+ledger.RowsSQL+`), 0)::float8 FROM unnest($1::text[]) AS name JOIN pg_class c ON c.oid = to_regclass(name))`, tables).Scan(&bytes, &rows)
	return bytes, rows, err
}

// ByteShift is how many more bytes go from the tables under a policy, and how many more the archive has afterwards.
// Each is negative if there are fewer.
type ByteShift struct {
	Removed int64 `json:"removed"`
	Archive int64 `json:"archive"`
}

// weighShifts values each shifted row by a rule that gives it its fate.
func weighShifts(ctx context.Context, pool *pgxpool.Pool, shifts []survey.Shift, before, after []*plan.Rule) (ByteShift, error) {
	var sum job.Bytes
	known := map[*plan.Rule][]rowCost{}
	add := func(rules []*plan.Rule, table, fate string, rows int64) (err error) {
		for _, r := range rules {
			slot := slices.IndexFunc(r.Tables, func(t *catalog.Table) bool { return t.Display == table })
			if slot < 0 || !r.IsCountable() || !removesRows(r) || !strings.HasPrefix(fate, string(r.Action)) {
				continue
			}
			if known[r] == nil {
				known[r], err = costsOf(r.In(ctx), pool, r)
			}
			if err == nil {
				sum.Add(known[r][slot].times(rows))
			}
			break
		}
		return err
	}
	for _, shift := range shifts {
		if err := cmp.Or(add(after, shift.Table, shift.After, shift.Rows), add(before, shift.Table, shift.Before, -shift.Rows)); err != nil {
			return ByteShift{}, err
		}
	}
	return ByteShift{Removed: sum.Removed, Archive: sum.Archive}, nil
}

func expiredBytes(expiry *upkeep.Expiry) int64 {
	if expiry == nil {
		return 0
	}
	return expiry.Bytes
}
