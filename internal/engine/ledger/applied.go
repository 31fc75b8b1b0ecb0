package ledger

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/job"
)

// ErrSuperseded ends a run that was under way when another policy was applied.
const ErrSuperseded Unfinished = "the policy has changed since the run began, because a later one was applied: the next run carries on"

// Applied is the history of one task queue's policies.
type Applied struct {
	// Edition was applied last. It is "" if none was.
	Edition string    `json:"edition,omitempty"`
	At      time.Time `json:"at,omitzero"`
	// SearchPath and Database are as the command that applied it saw them.
	SearchPath []string `json:"search_path"`
	Database   string   `json:"database,omitempty"`
	// InUse lists the editions that were used since without being applied.
	InUse      []string `json:"in_use,omitempty"`
	Superseded []string `json:"superseded,omitempty"`
}

// Superseded is the refusal of a policy that a later applied one has replaced.
type Superseded struct{ error }

func (s Superseded) Unwrap() error { return s.error }

// Check returns Superseded if a later applied policy has replaced this one.
func (a Applied) Check(p *policy.Policy) error {
	if !slices.Contains(a.Superseded, p.Edition) {
		return nil
	}
	return Superseded{policy.Position{File: p.File}.Errorf(
		"this policy was superseded by another, applied at %s: use that file, or run ebb schedule apply with this one to go back to it",
		a.At.UTC().Format(time.RFC3339))}
}

const appliedSQL = `SELECT coalesce(policies -> $1::text, '{}') FROM ebb.ledger`

// Applied reads a task queue's history of policies.
func (l *Ledger) Applied(ctx context.Context, queue string) (applied Applied, err error) {
	err = l.pool.QueryRow(ctx, appliedSQL, queue).Scan(&applied)
	return applied, err
}

// CheckCurrent returns Superseded if a later policy has been applied to the task queue.
func (l *Ledger) CheckCurrent(ctx context.Context, queue string, p *policy.Policy) error {
	applied, err := l.Applied(ctx, queue)
	if err != nil {
		return err
	}
	return applied.Check(p)
}

func lockApplied(ctx context.Context, tx pgx.Tx, queue string) (applied Applied, err error) {
	err = tx.QueryRow(ctx, appliedSQL+` FOR UPDATE`, queue).Scan(&applied)
	return applied, err
}

func saveApplied(ctx context.Context, tx pgx.Tx, queue string, applied Applied) error {
	_, err := tx.Exec(ctx, `UPDATE ebb.ledger SET policies = policies || jsonb_build_object($1::text, $2::jsonb)`, queue, applied)
	return err
}

// Apply makes a policy the task queue's current one, in place of all that were applied or used before.
// It ends the open runs of those, so that none of their batches commits after it.
func (l *Ledger) Apply(ctx context.Context, queue string, p *policy.Policy, searchPath []string, database string) (ended []int64, err error) {
	next := Applied{Edition: p.Edition, At: time.Now().UTC(), SearchPath: searchPath, Database: database}
	err = l.write(ctx, func(tx pgx.Tx) error {
		before, err := lockApplied(ctx, tx, queue)
		if err != nil {
			return err
		}
		next.Superseded = slices.DeleteFunc(slices.Concat(before.Superseded, []string{before.Edition}, before.InUse),
			func(edition string) bool { return edition == "" || edition == next.Edition })
		if err := saveApplied(ctx, tx, queue, next); err != nil {
			return err
		}
		rows, _ := tx.Query(ctx, `SELECT id FROM ebb.run WHERE ended_at IS NULL AND task_queue IN ($1, '') AND edition <> $2 AND kind <> 'restore' ORDER BY id`, queue, next.Edition)
		ended, err = pgx.CollectRows(rows, pgx.RowTo[int64])
		for i := 0; err == nil && i < len(ended); i++ {
			err = endRun(ctx, tx, ended[i], job.StatusUnfinished, string(ErrSuperseded))
		}
		return err
	})
	return ended, err
}

// Use notes that a worker has this policy, so that the next one to be applied supersedes it.
// It returns Superseded if that has happened already.
func (l *Ledger) Use(ctx context.Context, queue string, p *policy.Policy) error {
	return l.write(ctx, func(tx pgx.Tx) error { return use(ctx, tx, queue, p) })
}

func use(ctx context.Context, tx pgx.Tx, queue string, p *policy.Policy) error {
	applied, err := lockApplied(ctx, tx, queue)
	if err != nil {
		return err
	}
	if err := applied.Check(p); err != nil {
		return err
	}
	edition := p.Edition
	if edition == applied.Edition || slices.Contains(applied.InUse, edition) {
		return nil
	}
	applied.InUse = append(applied.InUse, edition)
	return saveApplied(ctx, tx, queue, applied)
}

// LastingIdentity names this database across restarts and failovers. A copy by dump or template has another,
// and so has the database after pg_upgrade. A copy of the server's files has the same, as a standby must.
func LastingIdentity(ctx context.Context, db postgres.Querier) (identity string, err error) {
	err = db.QueryRow(ctx, `
		SELECT concat_ws('/', system_identifier, oid) FROM pg_control_system(), pg_database WHERE datname = current_database()`).Scan(&identity)
	return identity, err
}
