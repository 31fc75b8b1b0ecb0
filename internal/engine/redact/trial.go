package redact

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/ebb/ebb/internal/engine/resolve"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
)

// This file tries a redaction without writing: it computes the new rows, and asks what each constraint would say.

// constraint is something that can refuse a new value.
type constraint struct {
	Name    string
	Columns []string
	// Broken is an aggregate over the new rows.
	Broken string
}

const constraintsSQL = `
WITH names AS (SELECT attnum, attname::text FROM pg_attribute WHERE attrelid = $1), found(name, columns, broken) AS (
	SELECT format('constraint %I', conname), ARRAY(SELECT attname FROM names WHERE attnum = ANY(conkey)),
		format('bool_or((%s) IS FALSE)', pg_get_expr(conbin, conrelid))
	FROM pg_constraint WHERE conrelid = $1 AND contype = 'c'
	UNION ALL
	SELECT format('foreign key %I', conname), array_agg(own.attname),
		format('bool_or(%s AND NOT EXISTS (SELECT FROM %s AS ebb_parent WHERE %s))',
			string_agg(format('%I.%I IS NOT NULL', $3::text, own.attname), ' AND '), confrelid::regclass,
			string_agg(format('ebb_parent.%I = %I.%I', parent.attname, $3, own.attname), ' AND '))
	FROM pg_constraint, unnest(conkey, confkey) AS pair(own, parent), names own, pg_attribute parent
	WHERE conrelid = $1 AND contype = 'f' AND conparentid = 0 AND has_table_privilege(confrelid, 'SELECT') AND NOT row_security_active(confrelid)
		AND own.attnum = pair.own AND (parent.attrelid, parent.attnum) = (confrelid, pair.parent)
	GROUP BY conname, confrelid
	UNION ALL
	SELECT format('unique index %s', indexrelid::regclass),
		ARRAY(SELECT attname FROM names WHERE attnum = ANY((indkey::int2[])[:indnkeyatts - 1])
			OR attnum IN (SELECT refobjsubid FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = indexrelid AND refobjid = $1)),
		format('count(*) FILTER (WHERE %1$s) > count(DISTINCT ROW(%2$s)) FILTER (WHERE %1$s)', concat_ws(' AND ', coalesce(pg_get_expr(indpred, indrelid), 'true'),
			CASE WHEN to_jsonb(i) ->> 'indnullsnotdistinct' IS DISTINCT FROM 'true' THEN format('num_nulls(%s) = 0', keys) END), keys)
	FROM pg_index i, LATERAL (SELECT string_agg(pg_get_indexdef(indexrelid, n, false), ', ') FROM generate_series(1, indnkeyatts) n) AS list(keys)
	WHERE indrelid = $1 AND indisunique AND NOT indisexclusion
)
SELECT * FROM found WHERE columns && $2::text[] ORDER BY name`

// varlenaHeader is what a type's modifier has beyond the length that it allows.
const varlenaHeader = 4

func (c change) hasLength() bool {
	return (c.BaseType == pgtype.VarcharOID || c.BaseType == pgtype.BPCharOID) && c.Modifier > 0
}

func (r *Redaction) readConstraints(ctx context.Context, tx pgx.Tx) (err error) {
	rows, _ := tx.Query(ctx, constraintsSQL, r.table.OID, r.Columns(), r.table.Name)
	r.constraints, err = pgx.CollectRows(rows, pgx.RowToStructByPos[constraint])
	for _, c := range r.changes {
		column := postgres.Ident(c.Name)
		if c.NotNull {
			r.constraints = append(r.constraints, constraint{"NOT NULL", []string{c.Name}, "bool_or(" + column + " IS NOT DISTINCT FROM NULL)"})
		}
		if c.hasLength() {
			r.constraints = append(r.constraints, constraint{
				"the type " + c.Type, []string{c.Name}, fmt.Sprintf("bool_or(char_length(rtrim(%s)) > %d)", column, c.Modifier-varlenaHeader),
			})
		}
	}
	return err
}

// decided reports whether a constraint's verdict is the same for all rows.
func (r *Redaction) decided(k constraint) bool {
	return !slices.ContainsFunc(k.Columns, func(column string) bool { return r.changeOf(column) == nil || !r.changeOf(column).constant })
}

// Try returns a *policy.Error if some rows, given as "table WHERE condition", would be refused or stay pending.
func (r *Redaction) Try(ctx context.Context, db postgres.Querier, rows string) error {
	open := slices.DeleteFunc(slices.Clone(r.constraints), r.decided)
	if len(open) == 0 && !slices.ContainsFunc(r.changes, func(c change) bool { return !c.constant }) {
		return nil
	}
	return r.try(ctx, db, rows, r.Pending(), open)
}

// NewRow is the select list of a row once it has its new values. Generated columns keep their old ones.
func (r *Redaction) NewRow() string {
	var values []string
	for _, column := range r.table.Columns {
		value := postgres.Ident(r.table.Name, column.Name)
		if c := r.changeOf(column.Name); c != nil && c.hasLength() {
			value = c.sql + "::text" // a cast would cut off what an UPDATE refuses
		} else if c != nil {
			value = c.sql + "::" + c.Type
		}
		values = append(values, value+" AS "+postgres.Ident(column.Name))
	}
	return strings.Join(values, ", ")
}

func (r *Redaction) try(ctx context.Context, db postgres.Querier, rows, pending string, constraints []constraint) error {
	var verdicts []string
	for _, k := range constraints {
		verdicts = append(verdicts, "("+k.Broken+") IS TRUE")
	}
	verdicts = append(verdicts, "bool_or("+pending+") IS TRUE")
	var broken []bool
	err := db.QueryRow(ctx, fmt.Sprintf("SELECT ARRAY[%s] FROM (SELECT %s FROM %s OFFSET 0) AS %s",
		strings.Join(verdicts, ", "), r.NewRow(), rows, postgres.Ident(r.table.Name)), postgres.Once).Scan(&broken)
	switch first := slices.Index(broken, true); first {
	case -1:
		return err
	case len(constraints):
		return r.Unsettled()
	default:
		k := constraints[first]
		c := r.changeOf(k.Columns[slices.IndexFunc(k.Columns, func(column string) bool { return r.changeOf(column) != nil })])
		return c.at.Errorf("%s would refuse the new value of column %s in %s: set a value that it accepts", k.Name, c.Name, r.table)
	}
}

// inventedValues stand in for a table's own, so that most mistakes show even while it is empty. ebb_n numbers the rows.
var inventedValues = map[uint32]string{
	pgtype.TextOID: inventedText, pgtype.VarcharOID: inventedText, pgtype.BPCharOID: inventedText, pgtype.ByteaOID: "int4send(ebb_n)",
	pgtype.Int2OID: "ebb_n::int2", pgtype.Int4OID: "ebb_n", pgtype.Int8OID: "ebb_n::int8", pgtype.NumericOID: "ebb_n::numeric",
}

const inventedText = `'a' || ebb_n || '@b.example'`

func (r *Redaction) tryOnInventedRows(ctx context.Context, tx pgx.Tx) error {
	for _, c := range r.changes {
		if !c.constant {
			continue
		}
		if _, err := tx.Exec(ctx, "SELECT "+c.sql+"::"+c.Type); err != nil {
			return asMistake(err, c.at, "the new value of "+c.Name)
		}
	}
	var values []string
	for _, column := range r.table.Columns {
		value, ok := inventedValues[column.BaseType]
		if !ok {
			value = fmt.Sprintf("(NULL::%s).%s", r.table.SQL(), postgres.Ident(column.Name))
		}
		values = append(values, value+" AS "+postgres.Ident(column.Name))
	}
	rows := fmt.Sprintf("(SELECT %s FROM generate_series(1, 2) AS ebb_n) AS %s", strings.Join(values, ", "), postgres.Ident(r.table.Name))
	pending := r.Pending()
	if r.done != nil {
		pending = "false" // done may hold only of real values
	}
	err := r.try(ctx, tx, rows, pending, slices.DeleteFunc(slices.Clone(r.constraints), func(k constraint) bool { return !r.decided(k) }))
	if postgres.Code(err) != "" {
		// An expression need not cope with invented values.
		_, err = resolve.Recover(ctx, tx, asMistake(err, policy.Position{}, "set"))
	}
	return err
}

func asMistake(err error, at policy.Position, what string) error {
	server, ok := errors.AsType[*pgconn.PgError](err)
	if !ok || postgres.IsTransient(err) || postgres.IsLockTimeout(err) {
		return err
	}
	return at.Errorf("%s: %s", what, server.Message)
}
