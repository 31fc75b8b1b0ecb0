package queue

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/engine/pace"
	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/internal/stores"
	"github.com/ebb/ebb/internal/stores/stage"
)

const (
	// bookkeepingTimeout bounds every statement but the composition itself.
	bookkeepingTimeout = time.Minute
	lockPause          = 200 * time.Millisecond
)

// errMoved means that another process has taken the action further, or ended it.
var errMoved = errors.New("the action has moved on")

// task is the first action of a lane, as one process works on it.
type task struct {
	Lane
	db       *pgxpool.Pool
	model    *stage.Model
	settings stage.Pool

	id   int64
	kind Kind
	progress
}

// progress is the columns of an action that say where it stands.
type progress struct {
	state                 State
	position, until, asOf int64
	attempts              int
	// wait is the time until the next attempt is due.
	wait time.Duration
}

// Work takes the lane's first action to its end, if there is one. A fault that will not pass ends
// the action as a failure. After an error the action is still open.
func (l Lane) Work(ctx context.Context, db *pgxpool.Pool, policyFile string) error {
	t := task{Lane: l, db: db}
	err := db.QueryRow(ctx, `
		SELECT id, kind FROM ebb_stage.action WHERE pool = $1 AND target = $2 AND finished_at IS NULL
		ORDER BY state = 'PENDING', id LIMIT 1`, l.Pool, l.Target).Scan(&t.id, &t.kind)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil
	}
	if err != nil {
		return err
	}
	switch err = t.run(ctx, policyFile); {
	case err == nil, errors.Is(err, errMoved):
		return nil
	case ctx.Err() != nil, postgres.IsTransient(err):
		return err
	}
	return t.write(ctx, bookkeepingTimeout, func(tx pgx.Tx) error {
		_, failure := tx.Exec(ctx, `
			UPDATE ebb_stage.action SET state = 'FAILURE', error = $2, retry_at = NULL, finished_at = now(),
				started_at = coalesce(started_at, now()), count = CASE kind WHEN 'compose' THEN 0 ELSE count END
			WHERE id = $1 AND finished_at IS NULL`, t.id, err.Error())
		return failure
	})
}

func (t *task) run(ctx context.Context, policyFile string) (err error) {
	if t.model, t.settings, err = ReadPool(policyFile, t.Pool); err != nil {
		return err
	}
	if t.kind == Compose {
		return t.compose(ctx)
	}
	return t.publish(ctx)
}

// ReadPool reads the model that a policy file names, and finds a pool in it.
func ReadPool(policyFile, name string) (*stage.Model, stage.Pool, error) {
	p, err := stores.Load(policyFile)
	if err != nil {
		return nil, stage.Pool{}, err
	}
	model, err := stage.OfPolicy(p)
	if err != nil {
		return nil, stage.Pool{}, err
	}
	pool, err := model.Pool(name)
	return model, pool, err
}

// write retries a transaction for as long as it meets locks, since actions run in order and none can be skipped.
func (t *task) write(ctx context.Context, timeout time.Duration, work func(pgx.Tx) error) error {
	for {
		if err := postgres.Write(ctx, t.db, timeout, work); !postgres.IsLockTimeout(err) {
			return err
		}
		if err := pace.Sleep(ctx, lockPause); err != nil {
			return err
		}
	}
}

// lock locks the action, and reads where it stands.
func (t *task) lock(ctx context.Context, tx pgx.Tx) (p progress, err error) {
	err = tx.QueryRow(ctx, `
		SELECT state, position, until, as_of, attempts, greatest(retry_at - clock_timestamp(), '0')
		FROM ebb_stage.action WHERE id = $1 AND finished_at IS NULL FOR UPDATE`,
		t.id).Scan(&p.state, &p.position, &p.until, &p.asOf, &p.attempts, &p.wait)
	if errors.Is(err, pgx.ErrNoRows) {
		err = errMoved
	}
	return p, err
}

// start makes a waiting action a running one. The assignments fix its range, in a statement that
// follows the lock and so sees all that was committed together with a request for the action.
func (t *task) start(ctx context.Context, assignments string, args ...any) error {
	return t.write(ctx, bookkeepingTimeout, func(tx pgx.Tx) (err error) {
		if t.progress, err = t.lock(ctx, tx); err != nil || t.state == Running {
			return err
		}
		if err := t.register(ctx, tx); err != nil {
			return err
		}
		_, err = tx.Exec(ctx, fmt.Sprintf(`UPDATE ebb_stage.action a SET state = 'RUNNING', started_at = now(), %s WHERE id = $1`, assignments),
			append([]any{t.id}, args...)...)
		if err == nil {
			t.progress, err = t.lock(ctx, tx)
		}
		return err
	})
}

// register gives the pool its marks, so that cleanup knows of each target before it has items to miss.
func (t *task) register(ctx context.Context, tx pgx.Tx) error {
	if t.kind == Compose {
		if _, err := tx.Exec(ctx, `INSERT INTO ebb_stage.composition (pool) VALUES ($1) ON CONFLICT DO NOTHING`, t.Pool); err != nil {
			return err
		}
	}
	_, err := tx.Exec(ctx, `
		WITH added AS (INSERT INTO ebb_stage.publication (pool, target) SELECT $1, unnest($2::text[]) ON CONFLICT DO NOTHING)
		UPDATE ebb_stage.publication SET active = NOT active WHERE pool = $1 AND active <> (target = ANY ($2))`, t.Pool, t.settings.Targets)
	return err
}
