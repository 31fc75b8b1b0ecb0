package cli

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/spf13/cobra"

	"github.com/ebb/ebb/dbschema"
	"github.com/ebb/ebb/internal/cli/report"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/internal/stores/stage/stagemodel"
	"github.com/ebb/ebb/internal/stores/stage/stagequeue"
	"github.com/ebb/ebb/stores/stage"
)

func (a *app) stageCommand() *cobra.Command {
	return storeGroup("stage", "Load IDocs into staging pools, compose them and publish them",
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

func (a *app) stageModel() (*stagemodel.Model, error) {
	p, err := policy.Load(a.settings.Policy)
	if err != nil {
		return nil, err
	}
	return stagemodel.OfPolicy(p)
}

// openPool checks the model, and then that the database is ready to be written to.
func (a *app) openPool(ctx context.Context, name string) (*stage.Pool, error) {
	model, err := a.stageModel()
	if err != nil {
		return nil, err
	}
	pool, err := stage.Open(model.File, name)
	if err != nil {
		return nil, err
	}
	if _, err := a.storeDatabase(ctx, dbschema.Stage); err != nil {
		return nil, err
	}
	return pool, postgres.RequirePrimary(ctx, a.pool)
}

func (a *app) stageComposeCommand() *cobra.Command {
	var call stageCall
	cmd := &cobra.Command{
		Use:   "compose --pool POOL",
		Short: "Merge a pool's pending raw items into canonical items",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.queueActions(cmd.Context(), call, func(pool *stage.Pool, tx pgx.Tx) ([]int64, error) {
				id, err := pool.Compose(cmd.Context(), tx)
				return []int64{id}, err
			})
		},
	}
	call.addFlags(cmd)
	return cmd
}

func (a *app) stagePublishCommand() *cobra.Command {
	var call stageCall
	var targets []string
	var failed bool
	cmd := &cobra.Command{
		Use:   "publish --pool POOL",
		Short: "Send a pool's unpublished canonical items to its targets",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.queueActions(cmd.Context(), call, func(pool *stage.Pool, tx pgx.Tx) ([]int64, error) {
				if failed {
					return pool.Resend(cmd.Context(), tx, targets...)
				}
				return pool.Publish(cmd.Context(), tx, targets...)
			})
		},
	}
	call.addFlags(cmd)
	cmd.Flags().StringArrayVar(&targets, "target", nil, "only to this target; may be repeated")
	cmd.Flags().BoolVar(&failed, "failed", false, "send the items that a target has refused instead")
	return cmd
}

// queueActions queues what add asks for, follows it to its end, and shows the actions.
func (a *app) queueActions(ctx context.Context, call stageCall, add func(*stage.Pool, pgx.Tx) ([]int64, error)) error {
	pool, err := a.openPool(ctx, call.pool)
	if err != nil {
		return err
	}
	if err := a.requireKnownPool(ctx, call.pool); err != nil {
		return err
	}
	var ids []int64
	err = postgres.RetryOnLockTimeout(ctx, func() error {
		return postgres.Write(ctx, a.pool, postgres.NoTimeout, func(tx pgx.Tx) (err error) {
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
	if err := show(a, outcome, outcome.Print); err != nil {
		return err
	}
	return exitFor(outcome.Status)
}

// requireKnownPool keeps a mistyped name from passing as a pool with nothing to do.
func (a *app) requireKnownPool(ctx context.Context, name string) error {
	model, err := a.stageModel()
	if err != nil {
		return err
	}
	known, err := stagequeue.PoolNames(ctx, a.pool, model)
	if err == nil && !slices.Contains(known, name) {
		return badCallf("nothing has been loaded into pool %q%s", name, stagemodel.Hint(name, known, "run ebb stage load first"))
	}
	return err
}

func (a *app) stageStatusCommand() *cobra.Command {
	var only string
	var last uint16
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show each pool's items by state, and its actions in order",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return a.showStageStatus(cmd.Context(), only, int(last)) },
	}
	cmd.Flags().StringVar(&only, "pool", "", "only this pool")
	cmd.Flags().Uint16Var(&last, "last", 20, "how many of a pool's finished actions to show")
	return cmd
}

func (a *app) showStageStatus(ctx context.Context, only string, last int) error {
	model, err := a.stageModel()
	if err != nil {
		return err
	}
	if _, err := a.storeDatabase(ctx, dbschema.Stage); err != nil {
		return err
	}
	names := []string{only}
	if only == "" {
		names, err = stagequeue.PoolNames(ctx, a.pool, model)
	} else {
		err = a.requireKnownPool(ctx, only)
	}
	if err != nil {
		return err
	}
	result := report.StagePools{Pools: make([]stagequeue.Status, len(names))}
	for i, name := range names {
		err := postgres.Read(ctx, a.pool, postgres.NoTimeout, func(tx pgx.Tx) (err error) {
			result.Pools[i], err = stagequeue.ReadStatus(ctx, tx, model, name, last)
			return err
		})
		if err != nil {
			return err
		}
	}
	return show(a, result, result.Print)
}
