package queue

import (
	"context"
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
	task     *task
	// url is empty for ebb's own database. Otherwise db is nil until a connection succeeds.
	url string
	db  *pgxpool.Pool
}

func openTable(settings stage.Target, task *task) (*table, error) {
	if settings.Table.DatabaseEnv == "" {
		return &table{settings: settings, task: task, db: task.db}, nil
	}
	url, err := fromEnvironment(settings.Table.DatabaseEnv)
	return &table{settings: settings, task: task, url: url}, err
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
	return t.explain(postgres.Write(ctx, t.db, t.settings.Timeout, func(tx pgx.Tx) error {
		var store postgres.Querier = tx
		if t.url != "" {
			store = t.task.db
		}
		sql, err := statementsFor(ctx, tx, t.settings.Table)
		if err != nil {
			return err
		}
		current, err := t.withoutOvertaken(ctx, tx, store, sql.name, items)
		if err != nil {
			return err
		}
		if err := sql.checkCollisions(ctx, tx, store, current); err != nil {
			return err
		}
		if err := sql.write(ctx, tx, current); err != nil {
			return err
		}
		// A deleted row keeps no version, so a process that comes late with an old batch would bring it
		// back. From here on, the locks on its rows keep any other process from passing it.
		return t.task.checkPosition(ctx, store)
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

func (t *table) explain(err error) error {
	server, ok := errors.AsType[*pgconn.PgError](err)
	_, refused := errors.AsType[badBatch](err)
	switch {
	case err == nil, refused, errors.Is(err, errMoved):
		return err
	case !ok, postgres.IsTransient(err), postgres.IsLockTimeout(err):
		return &Unavailable{Cause: err}
	case pgerrcode.IsDataException(server.Code), pgerrcode.IsIntegrityConstraintViolation(server.Code),
		server.Code == pgerrcode.RaiseException, server.Code == pgerrcode.CardinalityViolation:
		return badBatch(server.Message)
	case pgerrcode.IsSyntaxErrororAccessRuleViolation(server.Code), server.Code == pgerrcode.InvalidSchemaName:
		table := t.settings.Table
		return fmt.Errorf("%s: table %s must be writable (with DELETE for deletions), and have the columns %s and %s (bigint), and a unique index on (%s)",
			server.Message, table.Name, strings.Join(table.Attributes, ", "), table.VersionColumn, strings.Join(table.Key, ", "))
	}
	return err
}
