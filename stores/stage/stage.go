// Package stage loads IDocs into staging pools and queues the work on them, inside the caller's
// transaction. An ebb worker takes up what is queued within a few seconds of the commit.
//
// The tables come from ebb migrate --store stage.
package stage

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/stores/stage"
	"github.com/ebb/ebb/internal/stores/stage/queue"
)

// Pool is one staging pool under one model. It is safe for concurrent use.
type Pool struct {
	model    *stage.Model
	settings stage.Pool
	// forgetBefore is zero unless the pool comes from Again.
	forgetBefore time.Time
}

// Open reads and checks a model file, and returns one of its pools. It touches no database.
func Open(modelFile, name string) (*Pool, error) {
	model, err := stage.Read(modelFile)
	if err != nil {
		return nil, err
	}
	settings, err := model.Pool(name)
	if err != nil {
		return nil, err
	}
	return &Pool{model: model, settings: settings}, nil
}

// Again returns a pool whose loads take a document once more if it was last loaded before a time on
// the database's clock, such as now. Its items count as the latest.
func (p *Pool) Again(before time.Time) *Pool {
	return &Pool{model: p.model, settings: p.settings, forgetBefore: before}
}

// Compose queues a composition, and returns the action's ID. If an equal action is waiting already,
// it returns that one's. So do Publish and Resend.
func (p *Pool) Compose(ctx context.Context, tx pgx.Tx) (int64, error) {
	return queue.Lane{Pool: p.settings.Name}.Add(ctx, tx, queue.Compose, queue.ByHand)
}

// Publish queues a publication to each of the named targets, or to all of the pool's.
func (p *Pool) Publish(ctx context.Context, tx pgx.Tx, targets ...string) ([]int64, error) {
	return p.queueFor(ctx, tx, queue.Publish, targets)
}

// Resend is Publish for the items that a target has refused.
func (p *Pool) Resend(ctx context.Context, tx pgx.Tx, targets ...string) ([]int64, error) {
	return p.queueFor(ctx, tx, queue.Resend, targets)
}

func (p *Pool) queueFor(ctx context.Context, tx pgx.Tx, kind queue.Kind, names []string) ([]int64, error) {
	targets, err := p.model.Choose(p.settings, names)
	if err != nil {
		return nil, err
	}
	return queue.AddForTargets(ctx, tx, p.settings.Name, targets, kind, queue.ByHand)
}
