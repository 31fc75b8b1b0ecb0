package erase

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/archive/search"
	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
)

// doubt says why a segment cannot be judged, with the remedy if there is one.
type doubt string

func (d doubt) Error() string { return string(d) }

func doubtf(text string, args ...any) doubt { return doubt(fmt.Sprintf(text, args...)) }

// archiveView is an archive, with a cache of its tables' current names and columns.
type archiveView struct {
	*search.Reader
	pool     *pgxpool.Pool
	database string
	// subject, if set, says which schemas are tenants.
	subject *policy.Subject

	mu    sync.Mutex
	today map[archivedName][]uint32
	// named has the table that had a name when it was last among today's.
	named   map[archivedName]uint32
	columns map[uint32][]search.LiveColumn
	// schemas has the name of each schema, by its OID.
	schemas map[uint32]string
}

type archivedName struct {
	oid          uint32
	schema, name string
}

func newArchiveView(ctx context.Context, pool *pgxpool.Pool, reader *search.Reader, subject *policy.Subject) (*archiveView, error) {
	database, err := ledger.LastingIdentity(ctx, pool)
	return &archiveView{Reader: reader, pool: pool, database: database, subject: subject,
		today: map[archivedName][]uint32{}, named: map[archivedName]uint32{}, columns: map[uint32][]search.LiveColumn{}}, err
}

// replaced says that a table has passed its name to another since it was looked up, as in a compaction. No segment would match it any more.
type replaced string

func (r replaced) Error() string {
	return string(r) + " has just been replaced by another table: try again"
}

func (replaced) Unwrap() error { return catalog.ErrChanged }

// tableMatch pairs a table of a segment with the live table of the subject that it is, or may be.
type tableMatch struct {
	slot     int
	archived format.Table
	live     *catalog.Table
	columns  []search.LiveColumn
	// places has the archived place of each live column that the file has.
	places map[string]int
	// namesakes are the live columns that have their place only by the name which another had then.
	namesakes []string
	// traced means that no rename can have been missed, so a live column that the file lacks was omitted, or added later.
	traced bool
	// unsure says why it may be another table, or is "".
	unsure doubt
}

// matchTables finds a live table among a segment's, by its name or through a rename.
func (s *archiveView) matchTables(ctx context.Context, m *format.Manifest, live *catalog.Table) (matches []tableMatch, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.columns[live.OID] == nil {
		if s.columns[live.OID], err = s.LiveColumns(ctx, live.OID); err != nil {
			return nil, err
		}
	}
	for slot, table := range m.Tables {
		name := archivedName{schema: table.Schema, name: table.Name}
		if m.Database == s.database {
			name.oid = table.OID
		}
		oids, err := s.currentTables(ctx, name)
		if err != nil {
			return nil, err
		}
		if oid, seen := s.named[archivedName{schema: live.Schema, name: live.Name}]; seen && oid != live.OID {
			return nil, replaced(live.Display)
		}
		f := tableMatch{slot: slot, archived: table, live: live, columns: s.columns[live.OID]}
		f.placeColumns(name.oid == live.OID)
		home, former, err := s.formerTenant(ctx, name, table, live)
		if err != nil {
			return nil, err
		}
		switch {
		case table.Rows == 0, former && home != "":
			continue
		case former && slices.ContainsFunc(oids, live.Overlaps):
			f.unsure = doubtf("rows of %s were archived from an earlier schema of that name, which may be another tenant's: "+
				"if it is the same, erase under a subject that names the table without schemas, or else wait for its segments to expire", table)
		case slices.ContainsFunc(oids, live.Contains):
		case slices.ContainsFunc(oids, live.Overlaps):
			f.unsure = doubtf("%s is archived as a whole, and the subject lists only its part %s: list the whole", table, live)
		case len(oids) == 0 && 2*len(f.places) >= len(table.Columns):
			f.unsure = doubtf("the archived table %s is gone, and may be %s under an earlier name: create an empty table of that name, and list it under the subject if it is", table, live)
		default:
			continue
		}
		matches = append(matches, f)
	}
	return matches, nil
}

// formerTenant reports whether a table was archived from another tenant that then had the live one's name. home is its name now, if it is still there.
func (s *archiveView) formerTenant(ctx context.Context, name archivedName, table format.Table, live *catalog.Table) (home string, former bool, err error) {
	isTenant := s.subject != nil && slices.ContainsFunc(s.subject.Appearances, func(entry policy.Appearance) bool { return entry.Schemas != nil && entry.Matches(live.Schema) })
	if !isTenant || name.oid == 0 || table.SchemaOID == 0 || table.Schema != live.Schema || live.Overlaps(name.oid) {
		return "", false, nil
	}
	if s.schemas == nil {
		var oid uint32
		schemas := map[uint32]string{}
		rows, _ := s.pool.Query(ctx, `SELECT oid, nspname::text FROM pg_namespace`)
		if _, err := pgx.ForEachRow(rows, []any{&oid, &home}, func() error {
			schemas[oid] = home
			return nil
		}); err != nil {
			return "", false, err
		}
		s.schemas = schemas
	}
	return s.schemas[table.SchemaOID], s.schemas[table.SchemaOID] != live.Schema, nil
}

func (s *archiveView) currentTables(ctx context.Context, name archivedName) (oids []uint32, err error) {
	oids, known := s.today[name]
	if known {
		return oids, nil
	}
	var oid uint32
	var now archivedName
	rows, _ := s.pool.Query(ctx, `
		SELECT c.oid, nspname::text, relname::text FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
		WHERE relkind IN ('r', 'p') AND (c.oid = $1 OR relname = $3::name AND nspname = $2::name)`, name.oid, name.schema, name.name)
	_, err = pgx.ForEachRow(rows, []any{&oid, &now.schema, &now.name}, func() error {
		oids, s.named[now] = append(oids, oid), oid
		return nil
	})
	if err == nil {
		s.today[name] = oids
	}
	return oids, err
}

// placeColumns follows the columns by their numbers where those hold, and otherwise by their names.
func (f *tableMatch) placeColumns(byNumber bool) {
	f.places = map[string]int{}
	var unplaced []int
	for place, column := range f.archived.Columns {
		if i := slices.IndexFunc(f.columns, func(c search.LiveColumn) bool { return byNumber && c.Number == column.Attnum }); i >= 0 {
			f.places[f.columns[i].Name] = place
		} else {
			unplaced = append(unplaced, place)
		}
	}
	for _, place := range unplaced {
		name := f.archived.Columns[place].Name
		if _, taken := f.places[name]; !taken && f.live.Column(name) != nil {
			f.places[name] = place
		}
	}
	f.traced = byNumber || len(f.places) == len(f.archived.Columns)
	// A migration may fill a new column from an old one, and then give it the old one's name.
	for place, column := range f.archived.Columns {
		if _, placed := f.places[column.Name]; !placed && f.live.Column(column.Name) != nil {
			f.places[column.Name], f.namesakes = place, append(f.namesakes, column.Name)
		}
	}
}

// placesOf returns the archived places of those of some live columns that the file has.
func (f tableMatch) placesOf(names []string) (had []string, places []int) {
	for _, name := range names {
		if place, ok := f.places[name]; ok {
			had, places = append(had, name), append(places, place)
		}
	}
	return had, places
}

// checkNotRenamed returns a doubt if one of some live columns is not in the file under its name, and might be there under another.
func (f tableMatch) checkNotRenamed(names []string) error {
	for _, name := range names {
		if _, ok := f.places[name]; !ok && !f.traced && f.unsure == "" && !slices.Contains(f.archived.Omitted, name) {
			return doubtf("%s was archived without a column %q, and with one that it no longer has, which may be the same: give the column its old name for one run, or add the lost one again", f.archived, name)
		}
	}
	return nil
}

// asLive is a FROM clause that shows archived rows as the live table would, with NULL in the columns that they lack.
func (f tableMatch) asLive(given *search.Given, args *[]any) string {
	var casts []string
	var others string
	for _, name := range given.Columns {
		casts = append(casts, f.cast(name))
	}
	for _, column := range f.columns {
		if !slices.Contains(given.Columns, column.Name) {
			others += fmt.Sprintf(", (NULL::%s).%s", f.live.SQL(), postgres.Ident(column.Name))
		}
	}
	return fmt.Sprintf("(SELECT *%s FROM (%s) AS ebb_given) AS %s", others, given.Select(casts, args), postgres.Ident(f.live.Name))
}

func (f tableMatch) cast(name string) string {
	return f.columns[slices.IndexFunc(f.columns, func(c search.LiveColumn) bool { return c.Name == name })].Cast
}

// comparesAsText reports whether a column's values are equal only where they are spelt the same, now and in the file.
func (f tableMatch) comparesAsText(name string) bool {
	archived := f.archived.Columns[f.places[name]]
	switch f.live.Column(name).BaseType {
	case pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID:
		return archived.Integer()
	case pgtype.UUIDOID:
		return archived.Encoding == "uuid"
	case pgtype.TextOID, pgtype.VarcharOID:
		return strings.HasSuffix(f.cast(name), `COLLATE "default"`) || strings.HasSuffix(f.cast(name), `COLLATE "C"`)
	}
	return false
}

// evaluate has the server run a statement on some archived rows, a portion at a time.
func (s *archiveView) evaluate(ctx context.Context, f tableMatch, columns []string, rows format.RowSet, work func(tx pgx.Tx, from string, args []any, numbers []int) error) error {
	had, places := f.placesOf(columns)
	err := s.InPortions(ctx, f.archived, places, had, rows, func(given *search.Given, numbers []int) error {
		return postgres.Read(ctx, s.pool, search.QueryTimeout, func(tx pgx.Tx) error {
			if _, err := format.PassRawText(ctx, tx); err != nil {
				return err
			}
			var args []any
			from := f.asLive(given, &args)
			return work(tx, from, args, numbers)
		})
	})
	// The server's message could quote a row's value.
	if code := postgres.Code(err); code != "" && !postgres.IsTransient(err) && !postgres.IsLockTimeout(err) {
		return doubtf("the subject's SQL fails on archived rows of %s with SQLSTATE %s: have it accept the values that the table had then", f.archived, code)
	}
	return err
}

// liveName is what an archived column is called now, or "" if the table has lost it.
func (f tableMatch) liveName(place int) string {
	for name, at := range f.places {
		if at == place && !slices.Contains(f.namesakes, name) {
			return name
		}
	}
	return ""
}
