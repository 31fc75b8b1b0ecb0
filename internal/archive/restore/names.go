package restore

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/archive/search"
	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/ledger"
)

// namer works out what the archived tables and columns are called today.
type namer struct {
	*restorer
	tx       pgx.Tx
	tables   *catalog.Catalog
	database string
	// inUTC is false if a migration in this database would convert times in another zone.
	inUTC   bool
	mapping mapping
	// followed and renamed keep what later segments have shown, for earlier ones that record no OID.
	followed map[tableName]*catalog.Table
	renamed  map[columnName]string
	numbered map[uint32]map[int]string
	notes    ledger.RestoreOutcome
}

// followNames returns the picks, which come latest first, under today's names.
func (r *restorer) followNames(ctx context.Context, picks []*search.Pick, outcome *ledger.RestoreOutcome) (renamed []*search.Pick, err error) {
	n := &namer{restorer: r, followed: map[tableName]*catalog.Table{}, renamed: map[columnName]string{}, numbered: map[uint32]map[int]string{}}
	if n.mapping, err = parseMapping(r.Map, picks); err != nil {
		return nil, err
	}
	err = r.transact(ctx, func(tx pgx.Tx) (err error) {
		n.tx, n.tables, n.sources, renamed = tx, catalog.New(tx), map[tableName][]catalog.Relation{}, nil
		if n.database, err = ledger.LastingIdentity(ctx, tx); err != nil {
			return err
		}
		err = tx.QueryRow(ctx, `
			SELECT bool_and(day AT TIME ZONE reset_val = day AT TIME ZONE 'UTC')
			FROM pg_settings, unnest('{2020-01-01,2020-07-01}'::timestamp[]) AS day WHERE name = 'TimeZone'`).Scan(&n.inUTC)
		if err != nil {
			return err
		}
		for _, pick := range picks {
			today, err := n.follow(ctx, pick)
			if err != nil {
				return err
			}
			renamed = append(renamed, today)
		}
		return nil
	})
	outcome.Add(n.notes)
	return renamed, err
}

func (n *namer) follow(ctx context.Context, pick *search.Pick) (*search.Pick, error) {
	forms, lives := slices.Clone(pick.Tables), make([]*catalog.Table, len(pick.Tables))
	for slot, archived := range pick.Tables {
		form := &forms[slot]
		name := n.mapping.table(nameOf(archived))
		if n.Into == "" {
			live, err := n.liveTable(ctx, pick, archived)
			if err != nil {
				return nil, err
			}
			lives[slot], name = live, tableName{live.Schema, live.Name}
		}
		form.Schema, form.Name = name.schema, name.name
		if name != nameOf(archived) {
			n.notes.Add(note("the rows of %s go to %s", archived, n.destination(name, nil)))
		}
		source := catalog.Relation{Schema: archived.Schema, Name: archived.Name}
		if pick.Database == n.database {
			source.OID = archived.OID
		}
		if !slices.Contains(n.sources[name], source) {
			n.sources[name] = append(n.sources[name], source)
		}
		form.Origins = slices.Clone(archived.Origins)
		for i, origin := range form.Origins {
			to := n.mapping.table(tableName{origin.Schema, origin.Name})
			if origin.Schema == archived.Schema && origin.Name == archived.Name {
				to = name
			}
			form.Origins[i].Schema, form.Origins[i].Name = to.schema, to.name
		}
		if err := n.nameColumns(ctx, archived, form, lives[slot], pick.Database == n.database); err != nil {
			return nil, err
		}
	}
	today := pick.Renamed(forms)
	if lives[0] != nil {
		today.Tables[0].Key = currentKey(today, lives[0])
		return today, n.convertZones(today, lives)
	}
	return today, nil
}

// liveTable prefers the archived name, which a table that was rebuilt keeps, unless the rule has followed a rename.
func (n *namer) liveTable(ctx context.Context, pick *search.Pick, archived format.Table) (*catalog.Table, error) {
	name := n.mapping.table(nameOf(archived))
	named, err := n.tables.Find(ctx, name.schema, name.name)
	if err != nil && !errors.Is(err, catalog.ErrNotFound) {
		return nil, err
	}
	same := n.followed[name]
	if name == nameOf(archived) && pick.Database == n.database && archived.OID != 0 {
		if same, err = n.tables.Table(ctx, archived.OID); err != nil && !errors.Is(err, catalog.ErrNotFound) {
			return nil, err
		}
	}
	if rule := n.policy.Rule(n.Rule); same != nil && (named == nil || rule != nil && rule.NamesTable(same.Schema, same.Name) && !rule.NamesTable(named.Schema, named.Name)) {
		n.followed[name] = same
		return same, nil
	}
	if named == nil && name != nameOf(archived) {
		return nil, fmt.Errorf("--map sends the rows of %s to %s, which does not exist: create that table, or correct --map", nameOf(archived), name)
	}
	if named == nil {
		return nil, fmt.Errorf("table %[1]s no longer exists: create it, give its new name with --map %[1]s=NAME, or restore --into another schema", name)
	}
	return named, nil
}

// leftOut is added to the name of a column that is not restored. No live column has such a name, since it is longer than PostgreSQL allows.
const leftOut = " (left in the archive, since the table has no column for its values)"

// currentKey returns the columns by which a root is looked for among the live rows. If the primary key was widened, that is
// the new key, or none if the archive lacks one of its columns. But the old key stays if children still join on it.
func currentKey(pick *search.Pick, live *catalog.Table) []string {
	root, key := pick.Tables[0], live.PrimaryKey()
	if len(root.Key) == 0 || len(key) == 0 || live.UniqueBy(root.Key) {
		return root.Key
	}
	for _, join := range pick.Joins {
		if join.Parent == 0 && !slices.ContainsFunc(live.Inbound, func(fk catalog.ForeignKey) bool { return len(fk.ToColumns) == len(key) }) &&
			slices.ContainsFunc(key, func(name string) bool { return !slices.Contains(join.ParentColumns, name) }) {
			return root.Key
		}
	}
	if _, ok := root.Places(key...); !ok {
		return nil
	}
	return key
}
