// Package resolve finds what the names in a policy, a hold or their SQL stand for in a database.
// A name that stands for nothing, or for two things, is a *policy.Error.
package resolve

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/ebb/ebb/dbschema"
	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/internal/suggest"
)

// Table reads the table that a user named.
func Table(ctx context.Context, tables *catalog.Catalog, name policy.TableName) (*catalog.Table, error) {
	table, err := tables.Find(ctx, name.Schema, name.Name)
	if errors.Is(err, catalog.ErrNotFound) && name.Schema != "" && name.Schema == postgres.TenantOf(ctx).Schema {
		return nil, name.At.Errorf("table %q not found: create it, correct its name, or narrow the rule's schemas", name.String())
	}
	if errors.Is(err, catalog.ErrNotFound) {
		known, err := tables.Names(ctx)
		if err != nil {
			return nil, err
		}
		return nil, name.At.Errorf("table %q not found%s", name.String(), tableHint(name, known))
	}
	if err != nil {
		return nil, err
	}
	for _, member := range table.Members {
		if member.Kind != catalog.KindTable && member.Kind != catalog.KindPartitioned {
			return nil, name.At.Errorf("%s is not an ordinary table: name one that stores its rows in this database", member)
		}
	}
	return table, nil
}

func tableHint(name policy.TableName, known []string) string {
	for _, store := range dbschema.Stores() {
		if store.Schema() == name.Schema {
			return ": run ebb migrate --store " + store.Name()
		}
	}
	for _, other := range known {
		if strings.HasSuffix(other, "."+name.Name) {
			return fmt.Sprintf(": did you mean %q?", other)
		}
	}
	if hint := suggest.Hint(name.String(), known); hint != "" {
		return hint
	}
	return ": check its schema, and that this is the right database"
}

// Column finds a column that a user named.
func Column(table *catalog.Table, name policy.ColumnName) (*catalog.Column, error) {
	if found := table.Column(name.Name); found != nil {
		return found, nil
	}
	hint := suggest.Hint(name.Name, table.ColumnNames())
	if hint == "" {
		hint = ": it has " + strings.Join(table.ColumnNames(), ", ")
	}
	return nil, name.At.Errorf("column %q not found in %s%s", name.Name, table, hint)
}

// CheckCondition has the server parse a condition on a table's rows. A mistake is a *policy.Error.
//
// Each fragment is checked with its own table alone in scope. Inside a larger statement, a
// misspelt column could quietly resolve to another table's.
func CheckCondition(ctx context.Context, tx pgx.Tx, table *catalog.Table, key string, condition policy.Fragment) error {
	_, err := Describe(ctx, tx, condition.At, key, fmt.Sprintf("SELECT FROM %s WHERE (%s)", Aliased(table), condition.SQL))
	return err
}

// TypeOf returns the type of an expression on one row of the table.
func TypeOf(ctx context.Context, tx pgx.Tx, table *catalog.Table, key string, value policy.Fragment) (uint32, error) {
	// The WHERE clause refuses aggregates and functions that return sets.
	fields, err := Describe(ctx, tx, value.At, key,
		fmt.Sprintf("SELECT (%[1]s) FROM %[2]s WHERE (%[1]s) IS NULL", value.SQL, Aliased(table)))
	if err != nil {
		return 0, err
	}
	return fields[0].DataTypeOID, nil
}

// Describe has the server parse a statement, and returns its columns. A mistake aborts the transaction.
func Describe(ctx context.Context, tx pgx.Tx, at policy.Position, what, sql string) ([]pgconn.FieldDescription, error) {
	description, err := tx.Conn().PgConn().Prepare(ctx, "", sql, nil)
	if err == nil {
		return description.Fields, nil
	}
	server, ok := errors.AsType[*pgconn.PgError](err)
	if !ok || postgres.IsTransient(err) || postgres.IsLockTimeout(err) {
		return nil, err
	}
	message := server.Message
	switch {
	case server.Code == pgerrcode.UndefinedTable && strings.Contains(message, "FROM-clause"):
		message += ": refer to the table by its bare name, and read any other table in a subquery"
	case server.Hint != "":
		message += " (" + server.Hint + ")"
	}
	return nil, at.Errorf("%s: %s", what, message)
}

// Aliased puts a table into a FROM clause under the name by which fragments know it.
func Aliased(table *catalog.Table) string {
	return table.SQL() + " AS " + postgres.Ident(table.Name)
}

// Savepoint marks the place to which a transaction goes back after a mistake in users' SQL. Release removes the mark.
const (
	Savepoint = "SAVEPOINT ebb_resolve"
	Release   = "RELEASE " + Savepoint
	rollBack  = "ROLLBACK TO " + Savepoint
)

// Recover tells a mistake in users' SQL or names from any other error, and leaves the transaction usable after one.
func Recover(ctx context.Context, tx pgx.Tx, outcome error) (mistake *policy.Error, err error) {
	mistake, ok := errors.AsType[*policy.Error](outcome)
	if !ok {
		return nil, outcome
	}
	_, err = tx.Exec(ctx, rollBack)
	return mistake, err
}
