package restore

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/engine/partition"
	"github.com/ebb/ebb/internal/postgres"
)

// gapsOf returns nil unless the rule gives ebb a say in partitions, and the table may lack some that ebb can make.
func (r *restorer) gapsOf(ctx context.Context, t *target) (*partition.Gaps, error) {
	rule := r.policy.Rule(r.Rule)
	if t.Live == nil || r.Into != "" || rule == nil || !rule.DropPartitions && rule.Ahead.Every.IsZero() {
		return nil, nil
	}
	var every partition.Every
	if rule.Table.Name == t.Name {
		every = rule.Ahead.Every
	}
	return partition.FindGaps(ctx, r.pool, r.policy, t.Table, every)
}

// fillGaps makes the partitions. A dry run names them, and from then on inserts nothing.
func (r *restorer) fillGaps(ctx context.Context, gaps *partition.Gaps) error {
	if !gaps.Any() {
		return nil
	}
	if r.entry != nil {
		// The other lanes' inserts could keep an attach from its locks for good.
		r.inserting.Lock()
		defer r.inserting.Unlock()
		err := gaps.Fill(ctx, r.pool, func(tx pgx.Tx, made partition.Event) error {
			return r.record(ctx, tx, note("%s", made.Text("made")), nil)
		})
		if err != nil {
			return fmt.Errorf("make partitions of %s: %w", gaps.Table, err)
		}
		return nil
	}
	events, err := gaps.Preview(ctx, r.pool)
	if err != nil {
		return err
	}
	outcome := note("the dry run makes no partitions, so it cannot see what checks and triggers would refuse")
	for _, event := range events {
		outcome.Add(note("%s", event.Text("would make")))
	}
	r.rehearsal.writes = false
	return r.report(ctx, outcome)
}

// makePartitions makes those that the segment's chosen rows need.
func (s *segment) makePartitions(ctx context.Context) error {
	for slot, t := range s.tables {
		gaps, err := s.gapsOf(ctx, t)
		if err != nil {
			return err
		}
		if gaps == nil {
			continue
		}
		if _, archived := s.Tables[slot].Places(gaps.Key.Column); !archived {
			continue
		}
		rows, err := s.Whole(ctx)
		if rows == nil && err == nil {
			groups, groupsErr := s.Groups(ctx)
			rows, err = s.rowsOf(groups), groupsErr
		}
		if err != nil {
			return err
		}
		err = s.scan(ctx, slot, []string{gaps.Key.Column}, rows[slot], func(_ int, texts [][]byte) error {
			gaps.See(texts[0])
			return nil
		})
		if err == nil {
			err = s.fillGaps(ctx, gaps)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// makePartitions makes those that the located rows need.
func (m *moveUndo) makePartitions(ctx context.Context, batches []*movedBatch) error {
	for slot, t := range m.tables {
		gaps, err := m.gapsOf(ctx, t.target)
		if err != nil {
			return err
		}
		if gaps == nil || t.from.Column(gaps.Key.Column) == nil {
			continue
		}
		var marks []int64
		for _, batch := range batches {
			for _, row := range batch.rows {
				if row.slot == slot {
					marks = append(marks, row.mark)
				}
			}
		}
		err = postgres.ReadWithRetries(ctx, m.pool, func(tx pgx.Tx) error {
			var key []byte
			rows, _ := tx.Query(ctx, fmt.Sprintf("SELECT moved.%s::text FROM %s AS moved WHERE %s IN (SELECT unnest($1::bigint[]))",
				postgres.Ident(gaps.Key.Column), t.from.SQL(), t.markSQL("moved")), marks)
			_, err := pgx.ForEachRow(rows, []any{&key}, func() error {
				gaps.See(key)
				return nil
			})
			return err
		})
		if err == nil {
			err = m.fillGaps(ctx, gaps)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
