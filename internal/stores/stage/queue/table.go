package queue

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/internal/stores/stage"
)

// table upserts items into a user's table.
type table struct {
	settings stage.Target
	// url is empty for ebb's own database. Otherwise db is nil until a connection succeeds.
	url string
	db  *pgxpool.Pool
}

func openTable(settings stage.Target, own *pgxpool.Pool) (*table, error) {
	if settings.Table.DatabaseEnv == "" {
		return &table{settings: settings, db: own}, nil
	}
	url, err := fromEnvironment(settings.Table.DatabaseEnv)
	return &table{settings: settings, url: url}, err
}

func (t *table) close() {
	if t.url != "" && t.db != nil {
		t.db.Close()
	}
}

func (t *table) deliver(ctx context.Context, items []Item, _ Refusals) error {
	// The server's own timeout does not cover a network that has gone quiet.
	ctx, cancel := context.WithTimeout(ctx, 2*t.settings.Timeout)
	defer cancel()
	if err := t.connect(ctx); err != nil {
		return err
	}
	versions, attributes := make([]int64, len(items)), make([]json.RawMessage, len(items))
	for i, item := range items {
		versions[i], attributes[i] = item.Version, item.Attributes
	}
	return t.explain(postgres.Write(ctx, t.db, t.settings.Timeout, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, upsert(t.settings.Table), versions, attributes)
		return err
	}))
}

func (t *table) connect(ctx context.Context) (err error) {
	if t.db != nil {
		return nil
	}
	t.db, err = postgres.Connect(ctx, t.url)
	if err == nil {
		return nil
	}
	// Connect's remedy is for ebb's own database.
	described := fmt.Errorf("the database in %s: %w", t.settings.Table.DatabaseEnv, firstCause(err))
	if errors.Is(err, postgres.ErrBadURL) || postgres.Code(err) != "" && !postgres.IsTransient(err) {
		return described
	}
	return &Unavailable{Cause: described}
}

func firstCause(err error) error {
	if cause := errors.Unwrap(err); cause != nil {
		return cause
	}
	return err
}

// upsert has the server convert each attribute to its column's type, and skips a row that is newer.
func upsert(t *stage.Table) string {
	name := postgres.Ident(t.Name.Name)
	if t.Name.Schema != "" {
		name = postgres.Ident(t.Name.Schema, t.Name.Name)
	}
	return fmt.Sprintf(`
		INSERT INTO %[1]s AS present (%[2]s, %[3]s)
		SELECT %[4]s, item.version
		FROM unnest($1::bigint[], $2::jsonb[]) AS item (version, attributes), jsonb_populate_record(NULL::%[1]s, item.attributes) AS typed
		ON CONFLICT (%[5]s) DO UPDATE SET (%[2]s, %[3]s) = (%[6]s, excluded.%[3]s)
		WHERE present.%[3]s IS NULL OR present.%[3]s < excluded.%[3]s`,
		name, postgres.Idents("", t.Attributes), postgres.Ident(t.VersionColumn),
		postgres.Idents("typed", t.Attributes), postgres.Idents("", t.Key), postgres.Idents("excluded", t.Attributes))
}

func (t *table) explain(err error) error {
	server, ok := errors.AsType[*pgconn.PgError](err)
	switch {
	case err == nil:
		return nil
	case !ok, postgres.IsTransient(err), postgres.IsLockTimeout(err):
		return &Unavailable{Cause: err}
	case pgerrcode.IsDataException(server.Code), pgerrcode.IsIntegrityConstraintViolation(server.Code),
		server.Code == pgerrcode.RaiseException, server.Code == pgerrcode.CardinalityViolation:
		return badBatch(server.Message)
	case pgerrcode.IsSyntaxErrororAccessRuleViolation(server.Code), server.Code == pgerrcode.InvalidSchemaName:
		table := t.settings.Table
		return fmt.Errorf("%s: table %s must be writable, and have the columns %s and %s (bigint), and a unique index on (%s)",
			server.Message, table.Name, strings.Join(table.Attributes, ", "), table.VersionColumn, strings.Join(table.Key, ", "))
	}
	return err
}
