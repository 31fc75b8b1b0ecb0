package erase

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
)

// Gap is a table or view that may have the people's data, and that the subject does not account for.
type Gap struct {
	Table catalog.Relation
	// Why goes on from the table's name, and Remedy says what to do.
	Why, Remedy string
	// CutOff marks a table that is listed, and whose archived rows the rules leave without their parents.
	CutOff bool

	// like are the places whose by would find the people there. If there are none, any row may be theirs.
	like []*place
	// under are the links whose keys would find their rows there.
	under []*link
	// isView marks a materialized view, and file is its present one.
	isView bool
	file   uint32
	// holdsBack is a schema whose listed tables must wait, since their rows alone tell whose these are.
	holdsBack string
}

func (g Gap) String() string { return fmt.Sprintf("%s %s: %s", g.Table, g.Why, g.Remedy) }

const listIt = "list it under the subject, if only as {table: %s, erase: retain, reason: …}"

// gapFinder goes through all that the rules, the ledger and the catalog say of copies.
type gapFinder struct {
	*subject
	tx      pgx.Tx
	catalog *catalog.Catalog
	listed  []*catalog.Table
	found   []Gap
}

func (s *subject) newGapFinder(tx pgx.Tx) *gapFinder {
	return &gapFinder{subject: s, tx: tx, catalog: catalog.New(tx), listed: s.tables()}
}

func (g *gapFinder) accountsFor(table catalog.Relation) bool {
	// A switch's tables go when it ends, and the erasure waits for that.
	return table.IsScaffold() || g.isAnotherTenants(table.OID) || slices.ContainsFunc(g.listed, func(t *catalog.Table) bool { return t.Contains(table.OID) }) ||
		slices.ContainsFunc(g.Exempt, func(entry policy.Appearance) bool {
			return entry.Table.MayMean(table.Schema, table.Name) && (entry.Schemas == nil || entry.Matches(table.Schema))
		}) ||
		slices.ContainsFunc(g.tombstones(), func(t plan.Tombstone) bool { return t.Into.OID == table.OID })
}

func (g *gapFinder) add(gap Gap) {
	if !g.accountsFor(gap.Table) && !slices.ContainsFunc(g.found, func(known Gap) bool { return known.Table.OID == gap.Table.OID }) {
		gap.Remedy = cmp.Or(gap.Remedy, fmt.Sprintf(listIt, gap.Table))
		g.found = append(g.found, gap)
	}
}

// addNamed adds a table if there is one of that name.
func (g *gapFinder) addNamed(ctx context.Context, schema, name string, gap Gap) (*catalog.Table, error) {
	table, err := g.catalog.Find(ctx, schema, name)
	if errors.Is(err, catalog.ErrNotFound) {
		return nil, nil
	}
	if err == nil {
		gap.Table = table.Relation
		g.add(gap)
	}
	return table, err
}

// placesOn returns the places on a table, unless links find rows there too.
func (s *subject) placesOn(table *catalog.Table) []*place {
	if slices.ContainsFunc(s.links, func(l *link) bool { return l.table.OID == table.OID }) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(s.places), func(at *place) bool { return at.table.OID != table.OID })
}

// tombstones lists those that the subject itself asks for.
func (s *subject) tombstones() (all []plan.Tombstone) {
	for _, st := range s.working() {
		for _, t := range st.plan.Tombstones {
			if !slices.ContainsFunc(all, func(known plan.Tombstone) bool { return known.Of.OID == t.Of.OID && known.Into.OID == t.Into.OID }) {
				all = append(all, t)
			}
		}
	}
	return all
}

// findCopies finds the gaps that hold copies of the subject's tables.
func (g *gapFinder) findCopies(ctx context.Context) error {
	for _, find := range []func(context.Context) error{g.findMovedAndRestored, g.findTombstones, g.findTenants, g.findViews, g.findPartitions} {
		if err := find(ctx); err != nil {
			return err
		}
	}
	return nil
}

// findTombstones passes over those that keep only a row's key, unless that is the person's ID.
func (g *gapFinder) findTombstones(ctx context.Context) error {
	var visit func(rule *policy.Rule, child policy.Child) error
	visit = func(rule *policy.Rule, child policy.Child) error {
		for _, below := range child.Children {
			if err := visit(rule, below); err != nil {
				return err
			}
		}
		for _, table := range g.listed {
			if child.Tombstone == nil || !child.Table.MayMean(table.Schema, table.Name) || !slices.ContainsFunc(child.Tombstone.Columns, func(pair policy.ColumnPair) bool {
				return !slices.Contains(table.PrimaryKey(), pair.Source.Name) ||
					slices.ContainsFunc(g.places, func(at *place) bool { return at.table.OID == table.OID && slices.Contains(at.reads, pair.Source.Name) })
			}) {
				continue
			}
			gap := Gap{Why: fmt.Sprintf("has what rule %s keeps of the rows that it removes from %s", rule.Name, table)}
			if _, err := g.addNamed(ctx, child.Tombstone.Table.Schema, child.Tombstone.Table.Name, gap); err != nil {
				return err
			}
		}
		return nil
	}
	for _, rule := range g.policy.Rules {
		if rule.Origin != "" {
			continue // a store's tombstones have its own keys
		}
		if err := visit(&rule, policy.Child{Table: rule.Table, Children: rule.Children, Tombstone: rule.Tombstone}); err != nil {
			return err
		}
	}
	return nil
}

// findTenants finds the tenants that the rules serve, and that no subject lists.
func (g *gapFinder) findTenants(ctx context.Context) error {
	if g.policy.Templates() == nil {
		return nil
	}
	schemas, err := catalog.Schemas(ctx, g.tx)
	if err != nil {
		return err
	}
	for _, at := range g.places {
		for _, schema := range schemas {
			served := slices.ContainsFunc(g.policy.Templates(), func(rule *policy.Rule) bool { return rule.Matches(at.table.Schema) && rule.Matches(schema) })
			if !served || at.Schemas != nil || slices.ContainsFunc(g.policy.Subjects, func(other policy.Subject) bool {
				return slices.ContainsFunc(other.ForSchemas([]string{schema}).Tables(), func(name policy.TableName) bool { return name.Schema == schema && name.Name == at.table.Name })
			}) {
				continue
			}
			gap := Gap{like: g.placesOn(at.table), Why: "is another tenant's " + postgres.Ident(at.table.Name), Remedy: "give the entry schemas, or list that table under a subject"}
			if _, err := g.addNamed(ctx, schema, at.table.Name, gap); err != nil {
				return err
			}
		}
	}
	return nil
}

// viewsSQL follows the views that read some columns, or whole rows, of a table.
const viewsSQL = `
WITH RECURSIVE made(oid) AS (
	SELECT ev_class FROM pg_depend JOIN pg_rewrite r ON (classid, objid) = ('pg_rewrite'::regclass, r.oid)
	WHERE refclassid = 'pg_class'::regclass AND refobjid = ANY($1) AND r.ev_type = '1' AND CASE refobjsubid
		WHEN 0 THEN strpos(ev_action::text, ':varattno 0 ') > 0
		ELSE (SELECT attname = ANY($2::name[]) FROM pg_attribute WHERE (attrelid, attnum) = (refobjid, refobjsubid)) END
	UNION SELECT ev_class FROM made JOIN pg_depend ON (refclassid, refobjid) = ('pg_class'::regclass, made.oid)
	JOIN pg_rewrite r ON (classid, objid) = ('pg_rewrite'::regclass, r.oid) WHERE r.ev_type = '1'
)
SELECT c.oid, nspname::text, relname::text, format('%I.%I', nspname, relname), relfilenode
FROM made JOIN pg_class c USING (oid) JOIN pg_namespace n ON n.oid = relnamespace WHERE relkind = 'm' AND relispopulated ORDER BY 4`

// findViews finds the materialized views that read an ID, or text that the erasure takes. Sums over everyone are no copy of anyone.
func (g *gapFinder) findViews(ctx context.Context) error {
	for _, st := range g.working() {
		for _, table := range st.plan.Tables {
			var members []uint32
			for _, member := range table.Members {
				members = append(members, member.OID)
			}
			columns := st.place.setColumns()
			if !st.redacts() {
				columns = slices.DeleteFunc(table.ColumnNames(), func(name string) bool {
					return slices.Contains(impersonalTypes, table.Column(name).BaseType) && (table.OID != st.place.table.OID || !slices.Contains(st.place.reads, name))
				})
			}
			gap := Gap{isView: true, Why: fmt.Sprintf("is a materialized view of %s", table)}
			if !st.redacts() {
				gap.like = g.placesOn(table)
			}
			rows, _ := g.tx.Query(ctx, viewsSQL, append(members, table.Ancestors...), columns)
			_, err := pgx.ForEachRow(rows, []any{&gap.Table.OID, &gap.Table.Schema, &gap.Table.Name, &gap.Table.Display, &gap.file}, func() error {
				gap.Remedy = fmt.Sprintf("run REFRESH MATERIALIZED VIEW %s after an erasure, or "+listIt, gap.Table, gap.Table)
				g.add(gap)
				return nil
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}

var impersonalTypes = []uint32{
	pgtype.BoolOID, pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID, pgtype.NumericOID, pgtype.Float4OID, pgtype.Float8OID,
	pgtype.DateOID, pgtype.TimestampOID, pgtype.TimestamptzOID, pgtype.IntervalOID,
}
