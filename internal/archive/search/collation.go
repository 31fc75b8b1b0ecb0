package search

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/postgres"
)

// looseCollation names, as SQL, the collation under which a column's values can be equal though spelt
// differently, or returns "". Where the manifest is too old to say, the live column decides.
func (r *Reader) looseCollation(ctx context.Context, s *Segment, table format.Table, column format.Column) (collation string, err error) {
	if column.Encoding != format.EncodingText || column.Collation == "" && s.Database != "" {
		return "", nil
	}
	err = r.pool.QueryRow(ctx, `
		SELECT format('%I.%I', nspname, collname) FROM pg_collation JOIN pg_namespace ON pg_namespace.oid = collnamespace
		WHERE NOT collisdeterministic AND pg_collation.oid = coalesce(to_regcollation(nullif($1, ''))::oid, (
			SELECT attcollation FROM pg_attribute JOIN pg_class ON pg_class.oid = attrelid JOIN pg_namespace ON pg_namespace.oid = relnamespace
			WHERE nspname = $2 AND relname = $3 AND attname = $4))`, column.Collation, table.Schema, table.Name, column.Name).Scan(&collation)
	if errors.Is(err, pgx.ErrNoRows) {
		err = nil
	}
	return collation, err
}

// spellings gives each text one spelling, which it shares with those that a collation holds equal.
type spellings map[string][]byte

func (s spellings) collect(ctx context.Context, file *format.DataFile, place int) error {
	return file.ScanText(ctx, []int{place}, format.AllRows(file.Table.Rows), func(_ int, texts [][]byte) error {
		if texts[0] != nil {
			s[string(texts[0])] = nil
		}
		return nil
	})
}

// mergeSpellings has the server compare the texts, since only it knows the collation.
func (r *Reader) mergeSpellings(ctx context.Context, s spellings, collation string) error {
	return postgres.Read(ctx, r.pool, QueryTimeout, func(tx pgx.Tx) error {
		rows, _ := tx.Query(ctx, `SELECT value, min(value COLLATE "C") OVER (PARTITION BY value COLLATE `+collation+`) FROM unnest($1::text[]) AS value`,
			slices.Collect(maps.Keys(s)))
		var text, spelling string
		_, err := pgx.ForEachRow(rows, []any{&text, &spelling}, func() error {
			s[text] = []byte(spelling)
			return nil
		})
		return err
	})
}

// joinSpellings has an entry for each column of a join, which is nil where the bytes decide.
func (c *Contents) joinSpellings(ctx context.Context, join format.Join) ([]spellings, error) {
	slot := c.SlotOf(join.Parent)
	parents, _ := c.Tables[slot].Places(join.ParentColumns...)
	children, _ := c.Tables[join.Table].Places(join.Columns...)
	all := make([]spellings, len(parents))
	for i := range parents {
		collation, err := c.reader.looseCollation(ctx, c.Segment, c.Tables[slot], c.Tables[slot].Columns[parents[i]])
		if err == nil && collation == "" {
			collation, err = c.reader.looseCollation(ctx, c.Segment, c.Tables[join.Table], c.Tables[join.Table].Columns[children[i]])
		}
		if err != nil {
			return nil, err
		}
		if collation == "" {
			continue
		}
		all[i] = spellings{}
		if err := all[i].collect(ctx, c.files[slot], parents[i]); err != nil {
			return nil, err
		}
		if err := all[i].collect(ctx, c.files[join.Table], children[i]); err != nil {
			return nil, err
		}
		if err := c.reader.mergeSpellings(ctx, all[i], collation); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// matchCollated returns the roots in which a column equals one of the texts under a collation.
func (r *Reader) matchCollated(ctx context.Context, table format.Table, place int, texts []string, collation string) (found format.RowSet, err error) {
	file, err := format.OpenLazily(ctx, r.Store, table)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	rows := NewGiven([]string{"value"})
	err = file.ScanText(ctx, []int{place}, format.AllRows(table.Rows), func(_ int, texts [][]byte) error {
		rows.Add(texts, nil)
		return nil
	})
	if err != nil {
		return nil, err
	}
	err = postgres.Read(ctx, r.pool, QueryTimeout, func(tx pgx.Tx) error {
		_, loose, err := table.Columns[place].SQLType(ctx, tx)
		if err != nil {
			return err
		}
		args := []any{texts}
		hits, _ := tx.Query(ctx, "SELECT ebb_n FROM ("+rows.Select([]string{loose}, &args)+") AS given WHERE value COLLATE "+collation+
			" IN (SELECT wanted::"+loose+" FROM unnest($1::text[]) AS wanted)", args...)
		var n int
		_, err = pgx.ForEachRow(hits, []any{&n}, func() error {
			found.Add(n)
			return nil
		})
		return err
	})
	return found, err
}
