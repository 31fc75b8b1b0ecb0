// Package reshapes asks for a table's conversion to partitions or its compaction, and clears up after either.
package reshapes

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/convert"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/tableswitch"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/suggest"
)

// Name returns a request for a table that is named as in SQL.
func Name(ctx context.Context, pool *pgxpool.Pool, text string) (ledger.ReshapeRequest, error) {
	name, err := policy.ParseTableName(text, policy.Position{})
	if err != nil {
		return ledger.ReshapeRequest{}, err
	}
	tables := catalog.New(pool)
	table, err := tables.Find(ctx, name.Schema, name.Name)
	if errors.Is(err, catalog.ErrNotFound) {
		names, _ := tables.Names(ctx) // only for the hint
		err = policy.Position{}.Errorf("there is no table %s%s", name, suggest.Hint(text, names))
	}
	if err != nil {
		return ledger.ReshapeRequest{}, err
	}
	return ledger.ReshapeRequest{Schema: table.Schema, Name: table.Name}, nil
}

// Unended returns the token of an equal request that has not ended, or "". There need be no ledger.
func Unended(ctx context.Context, book *ledger.Ledger, kind ledger.Kind, request ledger.ReshapeRequest) (string, error) {
	if book == nil {
		return "", nil
	}
	open, err := book.OpenReshape(ctx, request)
	if errors.Is(err, ledger.ErrNoRun) || err == nil && (open.Kind != kind.Name || open.Request != request) {
		return "", nil
	}
	return open.Token, err
}

// Tidy clears away what stopped switches, compactions and conversions have left: one rule's, or all if rule is "".
func Tidy(ctx context.Context, pool *pgxpool.Pool, book *ledger.Ledger, rule string) error {
	return errors.Join(tableswitch.Tidy(ctx, pool, book, rule), convert.Tidy(ctx, pool, book, rule))
}
