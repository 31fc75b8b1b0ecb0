package restore

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/archive/search"
	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/postgres"
)

// spelling turns an archived text, and a value of a column's present type, into texts that are equal
// where the value is the archived one. Each has %[1]s for its input.
type spelling struct{ archived, live string }

// asText uses the type's output function, as the archive does.
const asText = "CASE WHEN num_nulls(%[1]s) = 0 THEN concat(%[1]s) END"

var (
	numberTypes = []uint32{pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID, pgtype.Float4OID, pgtype.Float8OID, pgtype.NumericOID}
	momentTypes = []uint32{pgtype.DateOID, pgtype.TimestampOID, pgtype.TimestamptzOID}
)

// spellingOf lets a wider type spell a value in its own way: 1.20 is 1.2000, and a date is its midnight.
func spellingOf(archived format.Column, live catalog.Column) spelling {
	both := func(form string) spelling { return spelling{form, strings.ReplaceAll(form, "%[1]s", "("+asText+")")} }
	was := cmp.Or(archived.BaseType, archived.Type)
	moment := was == "date" || strings.HasPrefix(was, "timestamp") && !strings.HasSuffix(was, "]") ||
		archived.Encoding == "date" || strings.HasPrefix(archived.Encoding, "timestamp")
	switch {
	case archived.Encoding == "float32" && live.BaseType == pgtype.Float4OID:
		return both("%[1]s::float4::text")
	case archived.Encoding == "float64" && live.BaseType == pgtype.Float8OID:
		return both("%[1]s::float8::text")
	case (archived.Number() || was == "numeric") && slices.Contains(numberTypes, live.BaseType):
		return both("trim_scale(%[1]s::numeric)::text")
	case moment && slices.Contains(momentTypes, live.BaseType) && (was != "date" && archived.Encoding != "date" || live.BaseType != pgtype.DateOID):
		return both("%[1]s::timestamptz::text")
	case archived.Encoding == "boolean" && live.BaseType == pgtype.BoolOID:
		return both("%[1]s::boolean::text")
	case was == "json" && live.BaseType == pgtype.JSONBOID:
		return both("%[1]s::jsonb::text")
	case live.BaseType == pgtype.BPCharOID:
		return both("rtrim(%[1]s)")
	}
	return both("%[1]s")
}

// misfit says what a type does to a value. The zero value keeps it.
type misfit int

const (
	altered misfit = iota + 1
	rejected
)

// fitting finds the archived values that a type would not keep.
type fitting struct {
	pool     *pgxpool.Pool
	archived format.Column
	live     catalog.Column
	// limit is the number of rejected values at which it stops looking.
	limit, rejections int
	found             map[pgtype.Text]misfit
}

// values is a column's distinct values.
type values map[pgtype.Text]bool

func textOf(text []byte) pgtype.Text { return pgtype.Text{String: string(text), Valid: text != nil} }

func (v values) collect(ctx context.Context, c *search.Contents, slot, place int, rows format.RowSet) error {
	return c.Scan(ctx, slot, []int{place}, rows, func(_ int, texts [][]byte) error {
		v[textOf(texts[0])] = true
		return nil
	})
}

// try casts some values. If the server rejects one, halving them finds it.
func (f *fitting) try(ctx context.Context, texts []pgtype.Text) error {
	if len(texts) == 0 || f.rejections >= f.limit {
		return nil
	}
	spell := spellingOf(f.archived, f.live)
	sql := fmt.Sprintf(`SELECT archived FROM (SELECT archived, archived::%s AS live FROM unnest($1::text[]) AS archived OFFSET 0) AS given
		WHERE (%s) COLLATE "C" IS DISTINCT FROM (%s)`, f.live.Type, fmt.Sprintf(spell.archived, "archived"), fmt.Sprintf(spell.live, "live"))
	err := postgres.Read(ctx, f.pool, statementTimeout, func(tx pgx.Tx) error {
		if _, err := format.PassRawText(ctx, tx); err != nil {
			return err
		}
		rows, _ := tx.Query(ctx, sql, texts)
		var text pgtype.Text
		_, err := pgx.ForEachRow(rows, []any{&text}, func() error {
			f.found[text] = altered
			return nil
		})
		return err
	})
	// A reg type rejects a name that is gone as an undefined object.
	code := postgres.Code(err)
	if !pgerrcode.IsDataException(code) && !pgerrcode.IsIntegrityConstraintViolation(code) && !pgerrcode.IsSyntaxErrororAccessRuleViolation(code) {
		return err
	}
	if len(texts) == 1 {
		f.found[texts[0]] = rejected
		f.rejections++
		return nil
	}
	if err := f.try(ctx, texts[:len(texts)/2]); err != nil {
		return err
	}
	return f.try(ctx, texts[len(texts)/2:])
}

func (r *restorer) misfits(ctx context.Context, archived format.Column, live catalog.Column, all values, limit int) (*fitting, error) {
	f := &fitting{pool: r.pool, archived: archived, live: live, limit: limit, found: map[pgtype.Text]misfit{}}
	return f, f.try(ctx, slices.Collect(maps.Keys(all)))
}

// findMisfits notes each row with a value that its column's type would reject or, unless that is accepted, change.
func (s *segment) findMisfits(ctx context.Context, slot int, rows format.RowSet) error {
	t := s.tables[slot]
	for place, column := range s.Tables[slot].Columns {
		if t.Live == nil || t.Column(column.Name) == nil || t.Column(column.Name).Generated || t.fixed[column.Name] == column.Type {
			continue
		}
		live, all := *t.Column(column.Name), values{}
		if err := all.collect(ctx, s.Contents, slot, place, rows); err != nil {
			return err
		}
		f, err := s.misfits(ctx, column, live, all, maxRefusals)
		if err != nil {
			return err
		}
		subject := fmt.Sprintf("the column %q of %s, now of type %s,", column.Name, t.display, live.Type)
		if f.rejections >= maxRefusals {
			return fmt.Errorf("%s rejects %d or more archived values: widen it, or restore --into a new schema", subject, maxRefusals)
		}
		reasons := map[misfit]string{rejected: subject + " rejects its value: widen it, or restore --into a new schema"}
		if !s.AcceptChanges {
			reasons[altered] = subject + " would change its value: widen it, pass --accept-changes, or restore --into a new schema"
		}
		for n := range rows.All() {
			if reason := reasons[f.found[textOf(s.rows[slot][n][place])]]; reason != "" {
				s.unfit[search.Place{Slot: slot, Row: n}] = reason
			}
		}
	}
	return nil
}
