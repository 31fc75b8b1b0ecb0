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
	"github.com/ebb/ebb/internal/postgres"
)

// createIntoTable makes a plain table that takes every chosen row as it was archived, unless there is one.
func (r *restorer) createIntoTable(ctx context.Context, t *target, name tableName, picks []*search.Pick) error {
	var schemaExists, tableExists bool
	err := r.pool.QueryRow(ctx, `SELECT count(*) > 0, count(pg_class.oid) > 0
		FROM pg_namespace LEFT JOIN pg_class ON relnamespace = pg_namespace.oid AND relname = $2::name WHERE nspname = $1::name`,
		name.schema, name.name).Scan(&schemaExists, &tableExists)
	if err != nil || tableExists {
		return err
	}
	var list []string
	for _, column := range t.columns() {
		sqlType, err := r.keepingType(ctx, t, column.Name, picks)
		if err != nil {
			return err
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
	// CREATE SCHEMA IF NOT EXISTS asks for the privilege even when the schema is there.
	if !schemaExists {
		sql = "CREATE SCHEMA " + postgres.Ident(name.schema) + "; " + sql
	}
	return r.transact(ctx, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, sql)
		return err
	})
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
