// Package stagecommand is ebb stage, with its views, its demo and its doctor's checks.
package stagecommand

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/spf13/cobra"

	"github.com/ebb/ebb/dbschema"
	"github.com/ebb/ebb/internal/cli/app"
	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/internal/stores/stage"
	"github.com/ebb/ebb/internal/stores/stage/queue"
	staging "github.com/ebb/ebb/stores/stage"
)

type commands struct{ *app.App }

// New returns ebb stage and its subcommands.
func New(shared *app.App) *cobra.Command {
	a := commands{shared}
	return app.Group("stage", "Load IDocs into staging pools, compose them and publish them",
		a.stageLoadCommand(), a.stageComposeCommand(), a.stagePublishCommand(), a.stageStatusCommand())
}

// stageCall is the flags of a command that may queue actions.
type stageCall struct {
	pool               string
	withWorker, noWait bool
}

func (s *stageCall) addFlags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&s.pool, "pool", "", "the pool (required)")
	cmd.Flags().BoolVar(&s.withWorker, "with-worker", false, "serve the actions in this process, also on a configured cluster")
	cmd.Flags().BoolVar(&s.noWait, "no-wait", false, "only queue the actions, for ebb worker to take up")
	_ = cmd.MarkFlagRequired("pool") // the flag exists
	cmd.MarkFlagsMutuallyExclusive("with-worker", "no-wait")
}

func (a commands) stageModel() (*stage.Model, error) {
	p, err := a.LoadPolicy()
	if err != nil {
		return nil, err
	}
	return stage.OfPolicy(p)
}

// openPool checks the model, and then that the database is ready to be written to.
func (a commands) openPool(ctx context.Context, name string) (*staging.Pool, error) {
	model, err := a.stageModel()
	if err != nil {
		return nil, err
	}
	pool, err := staging.Open(model.File, name)
	if err != nil {
		return nil, err
	}
	if _, err := a.StoreDatabase(ctx, dbschema.Stage); err != nil {
		return nil, err
	}
	return pool, postgres.RequirePrimary(ctx, a.Pool)
}

func (a commands) stageComposeCommand() *cobra.Command {
	var call stageCall
	cmd := app.Command("compose --pool POOL", "Merge a pool's pending raw items into canonical items", func(ctx context.Context) error {
		return a.queueActions(ctx, call, func(pool *staging.Pool, tx pgx.Tx) ([]int64, error) {
			id, err := pool.Compose(ctx, tx)
			return []int64{id}, err
		})
	})
	call.addFlags(cmd)
	return cmd
}

func (a commands) stagePublishCommand() *cobra.Command {
	var call stageCall
	var targets []string
	var failed bool
	cmd := app.Command("publish --pool POOL", "Send a pool's unpublished canonical items to its targets", func(ctx context.Context) error {
		return a.queueActions(ctx, call, func(pool *staging.Pool, tx pgx.Tx) ([]int64, error) {
			if failed {
				return pool.Resend(ctx, tx, targets...)
			}
			return pool.Publish(ctx, tx, targets...)
		})
	})
	call.addFlags(cmd)
	cmd.Flags().StringArrayVar(&targets, "target", nil, "only to this target; may be repeated")
	cmd.Flags().BoolVar(&failed, "failed", false, "send the items that a target has refused instead")
	return cmd
}

// queueActions queues what add asks for, follows it to its end, and shows the actions.
func (a commands) queueActions(ctx context.Context, call stageCall, add func(*staging.Pool, pgx.Tx) ([]int64, error)) error {
	pool, err := a.openPool(ctx, call.pool)
	if err != nil {
		return err
	}
	if err := a.requireKnownPool(ctx, call.pool); err != nil {
		return err
	}
	var ids []int64
	err = postgres.RetryOnLockTimeout(ctx, func() error {
		return postgres.Write(ctx, a.Pool, postgres.NoTimeout, func(tx pgx.Tx) (err error) {
			ids, err = add(pool, tx)
			return err
		})
	})
	if err != nil {
		return err
	}
	outcome, err := a.followActions(ctx, call, ids)
	if err != nil {
		return err
	}
	return app.ShowOutcome(a.App, outcome, outcome.Status, outcome.Print)
}

// requireKnownPool keeps a mistyped name from passing as a pool with nothing to do.
func (a commands) requireKnownPool(ctx context.Context, name string) error {
	model, err := a.stageModel()
	if err != nil {
		return err
	}
	known, err := queue.PoolNames(ctx, a.Pool, model)
	if err == nil && !slices.Contains(known, name) {
		return app.BadCallf("nothing has been loaded into pool %q%s", name, stage.Hint(name, known, "run ebb stage load first"))
	}
	return err
}

func (a commands) stageStatusCommand() *cobra.Command {
	var only string
	var last uint16
	cmd := app.Command("status", "Show each pool's items by state, and its actions in order", func(ctx context.Context) error { return a.showStageStatus(ctx, only, int(last)) })
	cmd.Flags().StringVar(&only, "pool", "", "only this pool")
	cmd.Flags().Uint16Var(&last, "last", 20, "how many of a pool's finished actions to show")
	return cmd
}

func (a commands) showStageStatus(ctx context.Context, only string, last int) error {
	model, err := a.stageModel()
	if err != nil {
		return err
	}
	if _, err := a.StoreDatabase(ctx, dbschema.Stage); err != nil {
		return err
	}
	names := []string{only}
	if only == "" {
		names, err = queue.PoolNames(ctx, a.Pool, model)
	} else {
		err = a.requireKnownPool(ctx, only)
	}
	if err != nil {
		return err
	}
	result := StagePools{Pools: make([]queue.Status, len(names))}
	for i, name := range names {
		err := postgres.Read(ctx, a.Pool, postgres.NoTimeout, func(tx pgx.Tx) (err error) {
			result.Pools[i], err = queue.ReadStatus(ctx, tx, model, name, last)
			return err
		})
		if err != nil {
			return err
		}
	}
	return app.Show(a.App, result, result.Print)
}
