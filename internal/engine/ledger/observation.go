package ledger

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
)

// Observation is the latest that a worker has found of one kind, as JSON.
type Observation struct {
	At time.Time
	// Age goes by the database's clock.
	Age  time.Duration
	Body []byte
}

// Observe replaces a task queue's observation of one kind.
func (l *Ledger) Observe(ctx context.Context, taskQueue, kind string, body []byte) error {
	_, err := l.exec(ctx, `
		INSERT INTO ebb.observation (task_queue, kind, body) VALUES ($1, $2, $3)
		ON CONFLICT (task_queue, kind) DO UPDATE SET at = excluded.at, body = excluded.body`, taskQueue, kind, string(body))
	return err
}

// Observation returns nil if there is none. With no task queue, it takes the latest of any.
func (l *Ledger) Observation(ctx context.Context, taskQueue, kind string) (*Observation, error) {
	var o Observation
	var now time.Time
	err := l.pool.QueryRow(ctx, `SELECT at, now(), body FROM ebb.observation WHERE $1 IN ('', task_queue) AND kind = $2 ORDER BY at DESC LIMIT 1`,
		taskQueue, kind).Scan(&o.At, &now, &o.Body)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, nil
	}
	o.At, o.Age = o.At.UTC(), max(0, now.Sub(o.At))
	return &o, err
}
