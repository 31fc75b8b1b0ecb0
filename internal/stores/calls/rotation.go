// Package calls is the calls store: its policy settings, and the rotation of its table pairs.
package calls

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/job"
)

const statementTimeout = 30 * time.Second

// Outcome is the result of one try.
type Outcome struct {
	job.Rotation
	// Early is how much too soon the try came, by the database's clock.
	Early time.Duration `json:"early,omitempty"`
}

// Choose returns the policy's pairs that a request asks for.
func Choose(p *policy.Policy, request job.RotateRequest) ([]policy.Pair, error) {
	at := policy.Position{File: p.File}
	if p.Store(Store.Name) == nil {
		return nil, at.Errorf("the policy has no stores.calls: add it, with a client and its periods")
	}
	if kind := request.Kind; kind != "" && kind != "responses" && kind != "ids" {
		return nil, policy.Position{}.Errorf("there is no kind of pair %q: name responses or ids", kind)
	}
	var pairs []policy.Pair
	for _, pair := range p.Store(Store.Name).Pairs {
		if (request.Client == "" || request.Client == pair.Client) && (request.Kind == "" || request.Kind == pair.Kind) {
			pairs = append(pairs, pair)
		}
	}
	if len(pairs) == 0 {
		return nil, at.Errorf("there is no client %q: add it to stores.calls.clients", request.Client)
	}
	return pairs, nil
}

// Rotate empties a pair's idle table and makes it the active one, unless the last rotation was
// less than a period ago. It creates the client's tables if they are missing. by names the job,
// and a job rotates a pair only once.
func Rotate(ctx context.Context, pool *pgxpool.Pool, pair policy.Pair, by string) (outcome Outcome, err error) {
	err = postgres.RetryOnLockTimeout(ctx, func() error {
		return postgres.Write(ctx, pool, statementTimeout, func(tx pgx.Tx) (err error) {
			outcome, err = rotate(ctx, tx, pair, by)
			return err
		})
	})
	if err != nil {
		return Outcome{}, fmt.Errorf("rotate the %s of client %s: %w", pair.Kind, pair.Client, err)
	}
	return outcome, nil
}

func rotate(ctx context.Context, tx pgx.Tx, pair policy.Pair, by string) (Outcome, error) {
	outcome := Outcome{Rotation: job.Rotation{Client: pair.Client, Kind: pair.Kind}}
	if _, err := tx.Exec(ctx, `SELECT ebb_calls.register($1)`, pair.Client); err != nil {
		return outcome, err
	}
	var idle, lastBy string
	var last *time.Time
	var now time.Time
	err := tx.QueryRow(ctx, `
		SELECT ebb_calls.table_of(client, kind, 1 - active), rotated_at, rotated_by, ebb_calls.clock()
		FROM ebb_calls.pair WHERE client = $1 AND kind = $2 FOR UPDATE`, pair.Client, pair.Kind).Scan(&idle, &last, &lastBy, &now)
	if err != nil {
		return outcome, err
	}
	if last != nil {
		outcome.Next = last.Add(pair.Period).UTC()
		outcome.Rotated = lastBy == by
		if outcome.Rotated {
			return outcome, nil
		}
		if now.Before(outcome.Next) {
			outcome.Early = outcome.Next.Sub(now)
			return outcome, nil
		}
	}
	// The clock is read once every call that wrote to the active table has committed.
	if _, err := tx.Exec(ctx, `SELECT pg_advisory_xact_lock(ebb_calls.lock_of($1, $2))`, pair.Client, pair.Kind); err != nil {
		return outcome, err
	}
	err = tx.QueryRow(ctx, `
		UPDATE ebb_calls.pair SET active = 1 - active, rotated_at = ebb_calls.clock(), rotated_by = $3
		WHERE client = $1 AND kind = $2 RETURNING rotated_at`, pair.Client, pair.Kind, by).Scan(&now)
	if err != nil {
		return outcome, err
	}
	outcome.Rotated, outcome.Next = true, now.Add(pair.Period).UTC()
	_, err = tx.Exec(ctx, `TRUNCATE `+idle)
	return outcome, err
}
