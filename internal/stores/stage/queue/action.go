// Package queue keeps the staging pools' queues in PostgreSQL, and carries out their actions.
// Any number of processes may work on one action, and any of them may die: each step commits
// together with the action's progress, and only if no other has moved it.
package queue

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/job"
)

// Kind is what an action does.
type Kind string

// The kinds. Resend publishes the items that a target has refused.
const (
	Compose Kind = "compose"
	Publish Kind = "publish"
	Resend  Kind = "resend"
)

// State is how far an action has got.
type State string

// The states. The last three are final.
const (
	Pending            State = "PENDING"
	Running            State = "RUNNING"
	Success            State = "SUCCESS"
	CompleteWithErrors State = "COMPLETE_WITH_ERRORS"
	Failure            State = "FAILURE"
)

// Trigger is what queued an action.
type Trigger string

// The triggers. Rest takes what did not fit into the composition before.
const (
	ByHand    Trigger = "manual"
	OnLoad    Trigger = "on_load"
	OnCompose Trigger = "on_compose"
	Auto      Trigger = "auto"
	Rest      Trigger = "rest"
)

// Action is one entry of a queue.
type Action struct {
	ID      int64   `json:"id"`
	Pool    string  `json:"pool"`
	Kind    Kind    `json:"kind"`
	Target  string  `json:"target,omitempty"`
	Trigger Trigger `json:"trigger"`
	State   State   `json:"state"`
	// Count is the raw items that a composition took, or the items that a publication has sent so far.
	Count int64 `json:"count"`
	// Failed counts the sent items that the target refused.
	Failed int64 `json:"failed"`
	// Error is why the action failed, or why it is waiting to try again.
	Error      string     `json:"error,omitempty"`
	QueuedAt   time.Time  `json:"queued_at"`
	StartedAt  *time.Time `json:"started_at,omitempty"`
	FinishedAt *time.Time `json:"finished_at,omitempty"`
}

const actionColumns = `id, pool, kind, target, trigger, state, count, failed, error, queued_at, started_at, finished_at`

// Lane is a line of actions that run strictly in order: a pool's compositions, which have no
// target, or its publications to one target.
type Lane struct {
	Pool   string `json:"pool"`
	Target string `json:"target,omitempty"`
}

// Add queues an action unless an equal one is waiting, and returns the ID of either. The waiting one
// stays locked, so that it cannot start until it would see what the caller's transaction wrote.
func (l Lane) Add(ctx context.Context, db postgres.Querier, kind Kind, trigger Trigger) (id int64, err error) {
	err = db.QueryRow(ctx, `
		INSERT INTO ebb_stage.action AS a (pool, kind, target, trigger) VALUES ($1, $2, $3, $4)
		ON CONFLICT (pool, kind, target) WHERE state = 'PENDING' DO UPDATE SET trigger = a.trigger
		RETURNING id`, l.Pool, kind, l.Target, trigger).Scan(&id)
	return id, err
}

// AddForTargets is Add for each of a pool's targets.
func AddForTargets(ctx context.Context, db postgres.Querier, pool string, targets []string, kind Kind, trigger Trigger) ([]int64, error) {
	ids := make([]int64, len(targets))
	for i, target := range targets {
		var err error
		if ids[i], err = (Lane{pool, target}).Add(ctx, db, kind, trigger); err != nil {
			return nil, err
		}
	}
	return ids, nil
}

// Chain returns these actions and all that they have queued in turn, in order.
func Chain(ctx context.Context, db postgres.Querier, ids []int64) ([]Action, error) {
	rows, _ := db.Query(ctx, `
		WITH RECURSIVE chain (id) AS (
			SELECT unnest($1::bigint[])
			UNION SELECT unnest(followers) FROM ebb_stage.action JOIN chain USING (id))
		SELECT `+actionColumns+` FROM ebb_stage.action WHERE id = ANY (ARRAY(TABLE chain)) ORDER BY id`, ids)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Action])
}

// OpenLane is a lane with an unfinished action.
type OpenLane struct {
	Lane
	// Started is false if all of its actions are waiting.
	Started bool
}

// OpenLanes lists the lanes that have work, in all pools.
func OpenLanes(ctx context.Context, db postgres.Querier) ([]OpenLane, error) {
	rows, _ := db.Query(ctx, `
		SELECT pool, target, bool_or(state = 'RUNNING') FROM ebb_stage.action
		WHERE finished_at IS NULL GROUP BY pool, target ORDER BY pool, target`)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[OpenLane])
}

// AddIfBehind queues an automatic action if the lane has items that no running action will take.
func (l Lane) AddIfBehind(ctx context.Context, db postgres.Querier) error {
	kind, latest := Publish, `(SELECT max(version) FROM ebb_stage.item WHERE pool = $1)`
	done := `(SELECT published FROM ebb_stage.publication WHERE pool = $1 AND target = $2)`
	if l.Target == "" {
		kind, latest = Compose, `(SELECT loaded FROM ebb_stage.pool WHERE name = $1)`
		done = `(SELECT composed FROM ebb_stage.composition WHERE pool = $1)`
	}
	var behind bool
	err := db.QueryRow(ctx, `
		SELECT coalesce(`+latest+`, 0) > greatest(0, `+done+`, max(until)) AND count(*) FILTER (WHERE state = 'PENDING') = 0
		FROM ebb_stage.action WHERE pool = $1 AND target = $2 AND kind = $3 AND finished_at IS NULL`, l.Pool, l.Target, kind).Scan(&behind)
	if err == nil && behind {
		_, err = l.Add(ctx, db, kind, Auto)
	}
	return err
}

// WorkflowOf names the workflow that serves a target's actions. Compositions have no target.
func WorkflowOf(target string) string {
	if target == "" {
		return job.CompositionQueue
	}
	return job.PublicationQueue
}
