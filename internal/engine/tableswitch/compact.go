package tableswitch

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/attempt"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/pace"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/engine/purge"
	"github.com/ebb/ebb/internal/engine/replace"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/job"
)

// CompactKind is a switch of one table with nothing due.
var CompactKind = attempt.Kind[job.ReshapeReport]{Kind: ledger.CompactKind, Doing: "copy the table, and swap the copy in", Open: openCompaction, End: ledger.EndReshape}

// Compaction is what a dry run says.
type Compaction struct {
	Table string `json:"table"`
	// Bytes is the table's size with its indexes. LiveBytes estimates that of the copy, which needs room beside it until the swap.
	Bytes     int64 `json:"bytes"`
	LiveBytes int64 `json:"live_bytes"`
}

// keepingAll plans a rule that keeps all of a table's rows.
func keepingAll(ctx context.Context, pool *pgxpool.Pool, p *policy.Policy, request ledger.ReshapeRequest) (*plan.Rule, error) {
	alone := &policy.Policy{File: p.File, Replication: p.Replication, Rules: []policy.Rule{
		{Name: ledger.CompactKind.Name, Table: request.Table(), Keep: policy.Keep{Forever: true}, Pace: p.Pace},
	}}
	alone.Replication.Origin = "" // it removes nothing that a subscriber could keep
	rules, err := plan.Build(ctx, pool, alone, []*policy.Rule{&alone.Rules[0]}, time.Now())
	if err != nil {
		return nil, err
	}
	rules[0].Source = p
	return rules[0], nil
}

// CheckCompaction only reads. A table that cannot be compacted is a *policy.Error.
func CheckCompaction(ctx context.Context, pool *pgxpool.Pool, p *policy.Policy, request ledger.ReshapeRequest) (c Compaction, err error) {
	rule, err := keepingAll(ctx, pool, p, request)
	if err != nil {
		return c, err
	}
	c.Table = rule.Table().Display
	err = postgres.ReadWithRetries(ctx, pool, func(tx pgx.Tx) error {
		why, err := whyUnsafe(ctx, tx, rule.Under(nil), 0)
		if err != nil {
			return err
		}
		if why != "" {
			return policy.Position{}.Errorf("the table cannot be compacted: %s", why)
		}
		blocks, err := plan.Blocks(ctx, tx, rule.Table().Relation)
		if err != nil {
			return err
		}
		// Indexes and long values are taken to be as bloated as the heap. A row has a pointer of 4 bytes besides.
		share := min(1, 4*plan.SampleShare(blocks))
		return tx.QueryRow(ctx, fmt.Sprintf(`
			SELECT total, least(total, total * coalesce(sampled / $2::float8 / nullif(pg_relation_size($1::oid), 0), 0))::bigint
			FROM pg_total_relation_size($1::oid) AS total, (
				SELECT sum(least(2000, pg_column_size(ebb_row.*)) + 4) FROM ONLY %s AS ebb_row TABLESAMPLE SYSTEM (100 * $2::float8)) AS live(sampled)`,
			rule.Table().SQL()), rule.Table().OID, share).Scan(&c.Bytes, &c.LiveBytes)
	})
	return c, err
}

func openCompaction(ctx context.Context, j *attempt.Job) (attempt.Work, error) {
	return replace.Open(ctx, j, Tidy, func(ctx context.Context, at *attempt.Attempt, _ ledger.Reshape) error {
		for {
			done, err := compactOnce(ctx, j, at.Lane)
			if !done && givesUp(ctx, err) {
				return ledger.Unfinished("gave up, and the table is as it was: " + postgres.Discreet(err).Error())
			}
			if done || err != nil && !errors.Is(err, catalog.ErrChanged) {
				return err
			}
		}
	})
}

// compactOnce takes the next phase. It plans anew for each, since the mirror itself changes the table's definition.
func compactOnce(ctx context.Context, j *attempt.Job, lane *ledger.Lane) (done bool, err error) {
	asked, err := lane.Ledger().Reshape(ctx, j.Token)
	if err != nil {
		return false, err
	}
	rule, err := keepingAll(ctx, j.Pool, j.Policy, asked.Request)
	if err != nil {
		return false, err
	}
	s, err := resume(ctx, &purge.Worker{Pool: j.Pool, Lane: lane, Lag: new(pace.Lag), Rule: rule})
	if err != nil {
		return false, err
	}
	if asked.Report.Swapped {
		return true, s.drop(ctx)
	}
	return false, s.take(ctx)
}
