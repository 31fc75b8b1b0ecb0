package restore

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/archive/search"
	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/postgres"
)

// createIntoTables makes the tables that are missing beside the live ones, unless that would stop a subscriber.
func (r *restorer) createIntoTables(ctx context.Context, names []tableName, picks []*search.Pick) error {
	var statements []string
	for i, name := range names {
		definition, err := r.defineIntoTable(ctx, r.targets[name], r.destination(name, names[:i]), picks)
		if err != nil {
			return err
		}
		if definition != "" {
			statements = append(statements, definition)
		}
	}
	if statements == nil {
		return nil
	}
	// CREATE SCHEMA IF NOT EXISTS asks for the privilege even when the schema is there.
	var schemaExists bool
	if err := r.pool.QueryRow(ctx, `SELECT EXISTS (SELECT FROM pg_namespace WHERE nspname = $1::name)`, r.Into).Scan(&schemaExists); err != nil {
		return err
	}
	feed, err := postgres.FeedOfNewTables(ctx, r.pool, r.Into)
	if err != nil {
		return err
	}
	createSchema := "CREATE SCHEMA IF NOT EXISTS " + postgres.Ident(r.Into) + ";"
	switch {
	case feed != nil && !r.policy.Replication.ConsumersCope:
		return postgres.WouldStopSubscribers{Feed: *feed, Tables: "the new tables of schema " + r.Into, Statements: slices.Insert(statements, 0, createSchema)}
	case r.entry == nil:
		return nil
	case !schemaExists:
		statements = slices.Insert(statements, 0, createSchema)
	}
	err = r.transact(ctx, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, strings.Join(statements, "\n"))
		return err
	})
	if err != nil {
		return fmt.Errorf("cannot create the tables in schema %s: %w", r.Into, r.withGrants(err))
	}
	return nil
}

// defineIntoTable returns the SQL for a plain table that takes every chosen row as it was archived, or "" if there is one.
func (r *restorer) defineIntoTable(ctx context.Context, t *target, name tableName, picks []*search.Pick) (string, error) {
	var exists bool
	err := r.pool.QueryRow(ctx, `SELECT EXISTS (SELECT FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace WHERE nspname = $1::name AND relname = $2::name)`,
		name.schema, name.name).Scan(&exists)
	if err != nil || exists {
		return "", err
	}
	var list []string
	for _, column := range t.columns() {
		sqlType, err := r.keepingType(ctx, t, column.Name, picks)
		if err != nil {
			return "", err
		}
		list = append(list, postgres.Ident(column.Name)+" "+sqlType)
	}
	table, index := postgres.Ident(name.schema, name.name), ""
	if t.canHaveKey(picks) {
		list = append(list, "PRIMARY KEY ("+postgres.Idents("", t.forms[0].Key)+")")
	} else if root := picks[0]; r.targetOf(root.Tables[0]) == t && root.Age != nil {
		// Rows without a key are looked for by their age.
		index = fmt.Sprintf("; CREATE INDEX ON %s (%s)", table, postgres.Ident(root.Age.Column))
	}
	sql := fmt.Sprintf("CREATE TABLE %s (%s)%s", table, strings.Join(list, ", "), index)
	if !t.canHaveKey(picks) {
		sql += "; ALTER TABLE " + table + " REPLICA IDENTITY FULL" // or a publication would refuse an erasure in it
	}
	return sql + ";" + ledger.CommentOnCopy(ledger.Copying{Source: r.sources[nameOf(t.forms[0])][0], Target: catalog.Relation{Schema: name.schema, Name: name.name}}), nil
}

// recordCopies tells the erasures of the tables that take another's rows.
func (r *restorer) recordCopies(ctx context.Context) error {
	if r.entry == nil || r.Into == "" && len(r.Map) == 0 {
		return nil
	}
	var copies []ledger.Copying
	for name, t := range r.targets {
		for _, source := range r.sources[name] {
			copies = append(copies, ledger.Copying{Source: source, Target: t.Relation})
		}
	}
	return r.transact(ctx, func(tx pgx.Tx) error { return ledger.RecordCopies(ctx, tx, copies) })
}

// canHaveKey reports whether the chosen rows of the table have one key, which none of them share.
func (t *target) canHaveKey(picks []*search.Pick) bool {
	key := t.forms[0].Key
	return len(key) > 0 && !slices.ContainsFunc(picks, func(p *search.Pick) bool { return p.KeyReused }) &&
		!slices.ContainsFunc(t.forms, func(f format.Table) bool { return !slices.Equal(f.Key, key) || len(f.Origins) > 0 })
}

// keepingType returns the first type that keeps all of a column's chosen values: one that it was archived
// with, that without its length, the type under its domain, or else text.
func (r *restorer) keepingType(ctx context.Context, t *target, name string, picks []*search.Pick) (string, error) {
	var spelt []format.Column
	for _, form := range t.forms {
		if places, ok := form.Places(name); ok {
			column := form.Columns[places[0]]
			if !slices.ContainsFunc(spelt, func(c format.Column) bool { return c.Type == column.Type }) {
				spelt = append(spelt, column)
			}
		}
	}
	var exact, loose, bases []string
	for _, column := range spelt {
		withLength, without, err := column.SQLType(ctx, r.pool)
		if err != nil {
			return "", err
		}
		exact, loose = append(exact, withLength), append(loose, without)
		if column.BaseType != "" {
			column.Type = column.BaseType
			if withLength, _, err = column.SQLType(ctx, r.pool); err != nil {
				return "", err
			}
			bases = append(bases, withLength)
		}
	}
	// Among several lengths, one may pad what another held.
	if len(spelt) > 1 {
		exact = nil
	}
	for _, sqlType := range slices.Concat(exact, loose, bases) {
		keeps, err := r.keepsAll(ctx, t, catalog.Column{Name: name, Type: sqlType}, picks)
		if keeps || err != nil {
			return sqlType, err
		}
	}
	return "text", nil
}

func (r *restorer) keepsAll(ctx context.Context, t *target, live catalog.Column, picks []*search.Pick) (bool, error) {
	var fixed bool
	err := r.pool.QueryRow(ctx, `SELECT coalesce(nullif(typbasetype, 0), oid), `+isFixed+` FROM pg_type WHERE oid = $1::text::regtype`, live.Type).Scan(&live.BaseType, &fixed)
	if err != nil {
		return false, err
	}
	for _, pick := range picks {
		for slot, form := range pick.Tables {
			if r.targetOf(form) != t {
				continue
			}
			archived, all := format.Column{}, values{textOf(nil): true}
			if places, ok := form.Places(live.Name); ok {
				archived = form.Columns[places[0]]
				if fixed && archived.Type == live.Type {
					continue
				}
				if all, err = r.valuesOf(ctx, pick, slot, places[0]); err != nil {
					return false, err
				}
			}
			if f, err := r.misfits(ctx, archived, live, all, 1); err != nil || len(f.found) > 0 {
				return false, err
			}
		}
	}
	return true, nil
}

func (r *restorer) valuesOf(ctx context.Context, pick *search.Pick, slot, place int) (values, error) {
	all := values{}
	contents, err := r.reader.Load(ctx, pick)
	if err == nil {
		defer contents.Close()
		err = all.collect(ctx, contents, slot, place, format.AllRows(pick.Tables[slot].Rows))
	}
	if _, damaged := errors.AsType[*format.Fault](err); damaged && r.SkipDamaged {
		err = nil // the segment is skipped, and reported, in its turn
	}
	return all, err
}
