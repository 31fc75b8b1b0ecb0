package upkeep

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/parquet-go/parquet-go"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/archive/search"
	"github.com/ebb/ebb/internal/archive/storage"
	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/reads"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
)

// lacksFields reports whether a settled segment has no search data for one of its rule's fields.
func (r *Keeper) lacksFields(s *search.Segment) bool {
	rule := r.policy.Rule(s.Rule)
	return rule != nil && s.Entry != nil && s.Entry.State == ledger.SegmentSealed && slices.ContainsFunc(format.FieldsOf(rule), func(wanted format.Field) bool {
		return s.Search == nil || !slices.ContainsFunc(s.Search.Fields, wanted.Same)
	})
}

// addFields gives a segment a new search file. The ledger learns its name first, and the old one goes last.
func (r *Keeper) addFields(ctx context.Context, s *search.Segment) error {
	m := *s.Manifest
	m.Search = &format.Search{Fields: format.FieldsOf(r.policy.Rule(s.Rule))}
	w, err := format.NewSearchWriter(m.Search)
	if err != nil {
		return err
	}
	defer w.File.Spool.Close()
	if err := r.evaluate(ctx, s, w); err != nil {
		return err
	}
	if err := r.awaitTurn(ctx); err != nil {
		return err
	}
	if m.Search.File, err = w.File.Finish(format.SearchKey(m.Rule, m.Segment)); err != nil {
		return err
	}
	if err := r.book.Inventory.SetSegmentFiles(ctx, m.Segment, append(slices.Clone(s.Entry.Files), m.Search.Path)); err != nil {
		return err
	}
	if err := r.Writer.Store.Put(ctx, m.Search.Path, w.File.Spool); err != nil {
		return err
	}
	if err := format.CheckFile(ctx, r.Writer.Store, m.Search.Table()); err != nil {
		return err
	}
	if err := format.PutManifest(ctx, r.Writer.Store, &m); err != nil {
		return err
	}
	for _, key := range s.Entry.Files {
		if !slices.Contains(m.Keys(), key) {
			// A locked version of old search data is only a spare copy.
			if err := r.Writer.Store.Remove(ctx, key); err != nil && !errors.Is(err, storage.ErrStillThere) {
				return err
			}
		}
	}
	err = r.book.Inventory.SetSegmentFiles(ctx, m.Segment, m.Keys())
	if errors.Is(err, ledger.ErrSegmentMoved) {
		// The segment has expired meanwhile, and must not come back.
		return errors.Join(r.Writer.Store.Remove(ctx, m.Keys()[0]), r.Writer.Store.Remove(ctx, m.Search.Path))
	}
	return err
}

// backfill has PostgreSQL evaluate search fields on archived rows, as if they were the table's.
type backfill struct {
	pool   *pgxpool.Pool
	writer *format.SearchWriter
	alias  string
	// types are those of the given columns, and added selects NULL for each that the table has gained since.
	types []string
	added string
	ages  map[int]parquet.Value
}

func (r *Keeper) evaluate(ctx context.Context, s *search.Segment, w *format.SearchWriter) error {
	rule, root := r.policy.Rule(s.Rule), s.Tables[0]
	ctx = rule.In(ctx)
	b := &backfill{pool: r.pool, writer: w, alias: postgres.Ident(rule.Table.Name), ages: map[int]parquet.Value{}}
	roots := format.AllRows(root.Rows)
	if s.Search != nil {
		roots = nil
		err := s.ScanSearch(ctx, r.Writer.Store, func(n int, age parquet.Value) {
			roots.Add(n)
			b.ages[n] = age
		})
		if err != nil {
			return err
		}
	}
	columns := mentioned(root.ColumnNames(), w.Search.SelectSQL(), rule.Table.Name)
	if err := postgres.Read(ctx, r.pool, search.QueryTimeout, func(tx pgx.Tx) error { return b.findColumns(ctx, tx, rule, root, columns) }); err != nil {
		return err
	}
	places, _ := root.Places(columns...)
	return r.Reader.InPortions(ctx, root, places, columns, roots, func(given *search.Given, numbers []int) error { return b.add(ctx, given, numbers) })
}

// mentioned leaves out the columns that some SQL cannot mean, but never all.
func mentioned(columns []string, sql, table string) []string {
	if used := reads.Mentioned(columns, table, sql); len(used) > 0 {
		return used
	}
	return columns
}

func (b *backfill) findColumns(ctx context.Context, tx pgx.Tx, rule *policy.Rule, root format.Table, columns []string) error {
	places, _ := root.Places(columns...)
	for _, place := range places {
		exact, _, err := root.Columns[place].SQLType(ctx, tx)
		if err != nil {
			return err
		}
		b.types = append(b.types, exact)
	}
	live, err := catalog.New(tx).Find(ctx, rule.Table.Schema, rule.Table.Name)
	if errors.Is(err, catalog.ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	for _, column := range live.Columns {
		if _, archived := root.Places(column.Name); !archived {
			b.added += fmt.Sprintf(", (NULL::%s).%s", live.SQL(), postgres.Ident(column.Name))
		}
	}
	return nil
}

// add evaluates the fields on some rows, and writes them under the rows' numbers.
func (b *backfill) add(ctx context.Context, given *search.Given, numbers []int) error {
	var args []any
	from := fmt.Sprintf("(SELECT *%s FROM (%s) AS ebb_given) AS %s", b.added, given.Select(b.types, &args), b.alias)
	return postgres.Read(ctx, b.pool, search.QueryTimeout, func(tx pgx.Tx) error {
		if err := b.writer.Search.FindTypes(ctx, tx, from, args...); err != nil {
			return err
		}
		rows, _ := tx.Query(ctx, fmt.Sprintf("SELECT ebb_n%s FROM %s ORDER BY 1", b.writer.Search.SelectSQL(), from), args...)
		defer rows.Close()
		for i := 0; rows.Next(); i++ {
			if i == len(numbers) {
				return errors.New("a search field gives several values for one row: make it one")
			}
			if err := b.writer.Add(numbers[i], b.ages[numbers[i]], rows.RawValues()[1:]); err != nil {
				return err
			}
		}
		return rows.Err()
	})
}
