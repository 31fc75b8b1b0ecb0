package queue

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/internal/stores/stage"
)

// shownFailures is how many of a target's failed items a status names.
const shownFailures = 5

// Status is one pool's items by state, and its actions in order.
type Status struct {
	Pool      string `json:"pool"`
	Documents int64  `json:"documents"`
	RawItems  struct {
		Pending  int64 `json:"pending"`
		Composed int64 `json:"composed"`
	} `json:"raw_items"`
	CanonicalItems struct {
		Current    int64 `json:"current"`
		Superseded int64 `json:"superseded"`
	} `json:"canonical_items"`
	Targets []TargetStatus `json:"targets"`
	Actions []Action       `json:"actions"`
}

// TargetStatus counts the current items that a target takes, each under one state.
type TargetStatus struct {
	Target      string `json:"target"`
	Unpublished int64  `json:"unpublished"`
	Published   int64  `json:"published"`
	Failed      int64  `json:"failed"`
	// Failures has the first few of the failed items.
	Failures []FailedItem `json:"failures,omitempty"`
}

// FailedItem is an item that a target refused.
type FailedItem struct {
	Type    string `json:"type"`
	Key     string `json:"key"`
	Version int64  `json:"version"`
	Error   string `json:"error"`
}

// PoolNames lists the pools that the model names or that have been used.
func PoolNames(ctx context.Context, db postgres.Querier, model *stage.Model) ([]string, error) {
	rows, _ := db.Query(ctx, `SELECT name FROM ebb_stage.pool UNION SELECT pool FROM ebb_stage.action`)
	names, err := pgx.CollectRows(rows, pgx.RowTo[string])
	for _, pool := range model.Pools {
		names = append(names, pool.Name)
	}
	slices.Sort(names)
	return slices.Compact(names), err
}

// ReadStatus reads a pool, with its open actions and at most this many finished ones.
func ReadStatus(ctx context.Context, db postgres.Querier, model *stage.Model, name string, finished int) (Status, error) {
	s := Status{Pool: name, Targets: []TargetStatus{}}
	err := db.QueryRow(ctx, `
		SELECT (SELECT count(*) FROM ebb_stage.document WHERE pool = $1), raw.*, canonical.*
		FROM coalesce((SELECT composed FROM ebb_stage.composition WHERE pool = $1), 0) AS composed,
			LATERAL (SELECT count(*) FILTER (WHERE number > composed), count(*) FILTER (WHERE number <= composed)
				FROM ebb_stage.raw_item WHERE pool = $1) raw,
			(SELECT count(*) - count(superseded_at), count(superseded_at) FROM ebb_stage.item WHERE pool = $1) canonical`,
		name).Scan(&s.Documents, &s.RawItems.Pending, &s.RawItems.Composed, &s.CanonicalItems.Current, &s.CanonicalItems.Superseded)
	if err != nil {
		return s, err
	}
	settings, _ := model.Pool(name) // a pool that has left the model has no targets
	for _, target := range settings.Targets {
		status, err := Lane{name, target}.targetStatus(ctx, db, model.Target(target).Types)
		if err != nil {
			return s, err
		}
		s.Targets = append(s.Targets, status)
	}
	rows, _ := db.Query(ctx, `
		(SELECT `+actionColumns+` FROM ebb_stage.action WHERE pool = $1 AND finished_at IS NOT NULL ORDER BY id DESC LIMIT $2)
		UNION ALL SELECT `+actionColumns+` FROM ebb_stage.action WHERE pool = $1 AND finished_at IS NULL ORDER BY id`, name, finished)
	s.Actions, err = pgx.CollectRows(rows, pgx.RowToStructByPos[Action])
	return s, err
}

func (l Lane) targetStatus(ctx context.Context, db postgres.Querier, types []string) (TargetStatus, error) {
	s := TargetStatus{Target: l.Target}
	marks, err := l.marks(ctx, db, types)
	if err != nil {
		return s, err
	}
	err = db.QueryRow(ctx, `
		SELECT count(*) FILTER (WHERE version > published), count(*) FILTER (WHERE version <= published),
			(SELECT count(*) FROM `+currentFailures+` AND i.type = ANY ($3))
		FROM ebb_stage.item, LATERAL (SELECT ($4::bigint[])[array_position($3, type)]) AS mark (published)
		WHERE pool = $1 AND type = ANY ($3) AND superseded_at IS NULL`, l.Pool, l.Target, types, marks).Scan(&s.Unpublished, &s.Published, &s.Failed)
	s.Published -= s.Failed
	if err == nil {
		s.Failures, err = l.Failures(ctx, db)
	}
	return s, err
}

const currentFailures = failedItems + ` WHERE f.pool = $1 AND f.target = $2 AND i.superseded_at IS NULL`

// Failures returns the first few current items that the lane's target has refused.
func (l Lane) Failures(ctx context.Context, db postgres.Querier) ([]FailedItem, error) {
	rows, _ := db.Query(ctx, `SELECT f.type, f.key, f.version, f.error FROM `+currentFailures+` ORDER BY f.version LIMIT $3`, l.Pool, l.Target, shownFailures)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[FailedItem])
}
