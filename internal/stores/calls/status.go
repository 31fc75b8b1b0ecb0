package calls

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/policy"
)

// Status describes the calls store.
type Status struct {
	Pairs    []PairStatus `json:"pairs"`
	Warnings []string     `json:"warnings"`
}

// PairStatus describes one pair. One whose tables are not there yet has no Active and no Idle.
type PairStatus struct {
	Client string `json:"client"`
	Kind   string `json:"kind"`
	// KeepSeconds is 0 for a client that the policy does not name.
	KeepSeconds float64   `json:"keep_seconds"`
	Active      Table     `json:"active,omitzero"`
	Idle        Table     `json:"idle,omitzero"`
	RotatedAt   time.Time `json:"rotated_at,omitzero"`
	Next        time.Time `json:"next,omitzero"`
}

// Table is one half of a pair.
type Table struct {
	Name  string `json:"name"`
	Rows  int64  `json:"rows"`
	Bytes int64  `json:"bytes"`
}

// ReadStatus describes each pair that the policy or the database has. It changes nothing.
func ReadStatus(ctx context.Context, pool *pgxpool.Pool, calls *policy.Store) (Status, error) {
	var now time.Time
	rows, _ := pool.Query(ctx, `
		SELECT client, kind, ebb_calls.table_of(client, kind, active), ebb_calls.table_of(client, kind, 1 - active), rotated_at, ebb_calls.clock()
		FROM ebb_calls.pair ORDER BY client, kind DESC`)
	pairs, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (pair PairStatus, err error) {
		var rotatedAt *time.Time
		err = row.Scan(&pair.Client, &pair.Kind, &pair.Active.Name, &pair.Idle.Name, &rotatedAt, &now)
		if rotatedAt != nil {
			pair.RotatedAt = rotatedAt.UTC()
		}
		return pair, err
	})
	if err != nil {
		return Status{}, err
	}
	for i := range pairs {
		// One statement for each table, so that no lock outlasts its own count.
		for _, table := range []*Table{&pairs[i].Active, &pairs[i].Idle} {
			err := pool.QueryRow(ctx, `SELECT count(*), pg_total_relation_size($1::text::regclass) FROM `+table.Name, table.Name).Scan(&table.Rows, &table.Bytes)
			if err != nil {
				return Status{}, err
			}
		}
	}
	for _, named := range calls.Pairs {
		i := slices.IndexFunc(pairs, func(pair PairStatus) bool { return pair.Client == named.Client && pair.Kind == named.Kind })
		if i < 0 {
			i, pairs = len(pairs), append(pairs, PairStatus{Client: named.Client, Kind: named.Kind})
		}
		pairs[i].KeepSeconds = named.Period.Seconds()
		if !pairs[i].RotatedAt.IsZero() {
			pairs[i].Next = pairs[i].RotatedAt.Add(named.Period)
		}
	}
	status := Status{Pairs: pairs, Warnings: append([]string{}, calls.Warnings...)}
	for _, pair := range pairs {
		if warning := pair.warning(now); warning != "" && !slices.Contains(status.Warnings, warning) {
			status.Warnings = append(status.Warnings, warning)
		}
	}
	return status, nil
}

func (p PairStatus) warning(now time.Time) string {
	switch {
	case p.KeepSeconds == 0:
		return fmt.Sprintf("client %s is not in the policy, so its tables only grow: add it to stores.calls.clients", p.Client)
	case p.Active.Name == "":
		return fmt.Sprintf("client %s has no tables yet: run ebb calls rotate", p.Client)
	case p.RotatedAt.IsZero():
		return fmt.Sprintf("the %s of client %s have never been rotated: run ebb schedule apply", p.Kind, p.Client)
	case now.Sub(p.Next).Seconds() > p.KeepSeconds/2:
		return fmt.Sprintf("the %s of client %s are overdue for rotation: check ebb schedule list, and that a worker runs", p.Kind, p.Client)
	}
	return ""
}
