package convert

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/engine/attempt"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/partition"
	"github.com/ebb/ebb/internal/engine/replace"
	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/job"
)

// Kind is the conversion of one table.
var Kind = attempt.Kind[job.ReshapeReport]{Kind: ledger.PartitionKind, Doing: "partition the table", Open: open, End: ledger.EndReshape}

const (
	// indexPatience is how long the build of an index waits for older transactions.
	indexPatience = 10 * time.Minute
	// swapTimeout bounds each statement of the swap. None of them reads the table.
	swapTimeout = 5 * time.Second
)

const errOutgrown = replace.Setback("new rows kept passing the first partition's bound")

// converter is one attempt. Each of its steps can be repeated after a crash at any instant.
type converter struct {
	*attempt.Attempt
	job     *attempt.Job
	request ledger.ReshapeRequest
	state   state
}

func open(ctx context.Context, j *attempt.Job) (attempt.Work, error) {
	return replace.Open(ctx, j, Tidy, func(ctx context.Context, at *attempt.Attempt, asked ledger.Reshape) error {
		err := (&converter{Attempt: at, job: j, request: asked.Request}).convert(ctx)
		if replace.MayPass(err) {
			return ledger.Unfinished(fmt.Sprintf("%s was never free for a moment (%v): run again when no long transaction uses it", asked.Report.Table, err))
		}
		return err
	})
}

func (v *converter) convert(ctx context.Context) error {
	asked, err := v.Ledger().Reshape(ctx, v.job.Token)
	if err != nil {
		return err
	}
	undos, err := ledger.OwnUndos[state](ctx, v.RuleRun, ledger.UndoConvert)
	if err != nil {
		return err
	}
	if len(undos) > 0 {
		v.state = undos[0].Detail
	}
	if !asked.Report.Swapped {
		for _, step := range []func(context.Context) error{v.index, v.vouch, v.swap} {
			if err := step(ctx); err != nil {
				return err
			}
		}
	}
	return v.persist(ctx, "validating the keys", func(int) error { return dismantle(ctx, v.job.Pool, v.Ledger(), v.undo(v.state)) })
}

// persist says what the job is doing, and tries until that gets its locks.
func (v *converter) persist(ctx context.Context, doing string, try func(n int) error) error {
	if err := v.Commit(ctx, ledger.Counts{Copied: true}, func(tx pgx.Tx) error { return v.SetPhase(ctx, tx, "partition: "+doing) }); err != nil {
		return err
	}
	return replace.Persist(ctx, v.RuleRun, func(n int) error {
		if err := v.Turn(ctx); err != nil {
			return err
		}
		return try(n)
	})
}

// bind checks the request again, and that its table is still the one that the job began with.
func (v *converter) bind(ctx context.Context, tx pgx.Tx) (*conversion, error) {
	c, err := bind(ctx, tx, v.job.Policy, v.request, v.Run)
	if err == nil && v.state.Table.OID != 0 && (c.table.OID != v.state.Table.OID || !slices.Equal(c.table.PrimaryKey(), v.state.PrimaryKey) || v.state.Indexed && !c.indexed) {
		return nil, ledger.Unfinished(fmt.Sprintf("%s was replaced, or its indexes changed, in the middle of the job: run again", c.table))
	}
	if err == nil && v.state.Table.OID != 0 {
		c.indexed = v.state.Indexed
	}
	return c, err
}

func (v *converter) undo(detail state) ledger.Undo[state] {
	return ledger.Undo[state]{Kind: ledger.UndoConvert, Relation: detail.Table.OID, Run: v.Run, Rule: v.Rule, Detail: detail}
}

// save passes the fence, and stores a state.
func (v *converter) save(ctx context.Context, tx pgx.Tx, next state) error {
	if err := v.Pass(ctx, tx); err != nil {
		return err
	}
	saved, err := v.undo(next).Save(ctx, tx)
	if err == nil && !saved {
		return ledger.Unfinished(fmt.Sprintf("another run is partitioning %s", next.Table))
	}
	return err
}

// index records the conversion, and builds the indexes that it lacks.
func (v *converter) index(ctx context.Context) error {
	var c *conversion
	var indexes []index
	next := v.state
	err := postgres.ReadWithRetries(ctx, v.job.Pool, func(tx pgx.Tx) (err error) {
		if c, err = v.bind(ctx, tx); err != nil {
			return err
		}
		if v.state.Table.OID == 0 {
			next = state{Table: c.table.Relation, PrimaryKey: c.table.PrimaryKey(), Indexed: c.indexed}
			if next.Floor, err = c.highest(ctx, tx, partition.MinValue); err != nil {
				return err
			}
		}
		indexes, err = c.createIndexes(ctx, tx, next.Floor)
		return err
	})
	if err == nil {
		err = postgres.Write(ctx, v.job.Pool, swapTimeout, func(tx pgx.Tx) error { return v.save(ctx, tx, next) })
	}
	v.state = next
	for i := 0; err == nil && i < len(indexes); i++ {
		err = v.persist(ctx, "indexing", func(int) error { return v.build(ctx, c.scaffold.SQL(indexes[i].part), indexes[i].create) })
	}
	return err
}

// build makes an index, unless it is valid already. One that an earlier attempt left half built goes first.
func (v *converter) build(ctx context.Context, name, create string) error {
	var valid *bool
	if err := v.job.Pool.QueryRow(ctx, `SELECT (SELECT indisvalid FROM pg_index WHERE indexrelid = to_regclass($1))`, name).Scan(&valid); err != nil || valid != nil && *valid {
		return err
	}
	if valid != nil {
		if err := postgres.Standalone(ctx, v.job.Pool, indexPatience, "DROP INDEX CONCURRENTLY IF EXISTS "+name); err != nil {
			return err
		}
	}
	err := postgres.Standalone(ctx, v.job.Pool, indexPatience, create)
	// A build has no fence. If a cancel has cleared up meanwhile, the record must come back for the next clearing.
	lasting, cancel := context.WithTimeout(context.WithoutCancel(ctx), swapTimeout)
	defer cancel()
	return errors.Join(err, postgres.Write(lasting, v.job.Pool, swapTimeout, func(tx pgx.Tx) error { return v.undo(v.state).Keep(lasting, tx) }))
}

// vouch gives the table its validated check.
func (v *converter) vouch(ctx context.Context) error {
	var c *conversion
	err := v.persist(ctx, "adding a check", func(int) error {
		return postgres.Write(ctx, v.job.Pool, swapTimeout, func(tx pgx.Tx) (err error) {
			if c, err = v.bind(ctx, tx); err != nil || v.state.Vouched {
				return err
			}
			if err := postgres.LockTables(ctx, tx, "ACCESS EXCLUSIVE", c.table.SQL()); err != nil {
				return err
			}
			if err := replace.Run(ctx, tx, c.voucher.Add()...); err != nil {
				return err
			}
			return v.Pass(ctx, tx)
		})
	})
	if err != nil || v.state.Vouched {
		return err
	}
	v.state.Vouched = true
	return v.persist(ctx, "validating the check", func(int) error {
		return postgres.Write(ctx, v.job.Pool, postgres.NoTimeout, func(tx pgx.Tx) error {
			if err := postgres.WaitForVacuum(ctx, tx); err != nil {
				return err
			}
			if err := replace.Run(ctx, tx, c.voucher.Validate()); err != nil {
				return err
			}
			return v.save(ctx, tx, v.state)
		})
	})
}
