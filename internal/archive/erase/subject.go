package erase

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/engine/reads"
	"github.com/ebb/ebb/internal/engine/resolve"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
)

// subject is a policy's subject, bound to the tables as they are and to some people.
type subject struct {
	// Subject has an entry for each tenant, and written is as the file has it.
	*policy.Subject
	written *policy.Subject
	pool    *pgxpool.Pool
	policy  *policy.Policy
	*people

	places []*place
	// links has every link of every place. references are the other foreign keys to the rows that are deleted.
	links, references []*link
	steps             []*step
	// movedUnits are bystanders that join the targets of moves as their sources are joined.
	movedUnits []policy.Rule
	// copies are the tables to which ebb had copied rows when the subject was bound.
	copies []ledger.Copy
	// copiedTenants has, in a request about one tenant, the tenants whose rows each copy has.
	copiedTenants map[uint32][]string
	// exporting is set in an export, whose role need not be able to read the holds.
	exporting bool
}

// people is what a request knows of those whom it erases.
type people struct {
	ids []string
	// stale has those of the ring's keys that are from before a backup came back.
	ring, stale *keyring
	notes       *notes
}

func newPeople(ids []string) *people {
	return &people{ids: ids, ring: newKeyring(), stale: newKeyring(), notes: newNotes()}
}

// place is one table in which the people appear. Its lookup has all their IDs.
type place struct {
	*policy.Appearance
	lookup
	// name stands for the place from one attempt to the next.
	name      string
	exactType string
	textual   bool
	// folded has each ID as by spells it, where by only changes capitals or takes off spaces.
	folded []string
	// reads are the columns that say whether a row is a person's.
	reads []string
	// isAccount means that a person has at most one row here, which is as good as the person.
	isAccount bool
	// triggers are those that the erasure fires on the table, and derived the columns that they make of redacted ones.
	triggers reads.Program
	derived  []string
	children []*link
	// copied are the columns that have been added to set, because the original of this table computes them from redacted ones.
	copied []string
	// unlinks marks the stand-in for other people's rows, which only lose a reference.
	unlinks bool

	// unspent has the IDs that still stand for the people, or is nil if all do.
	unspent *lookup
	// chosen and hidden find rows by their primary key: those that wait since their ID was spent, and
	// those that the erasure's own changes have taken from under the entry. They have no table if there is no key.
	chosen, hidden lookup
}

func (at *place) deletes() bool { return at.Erase == policy.EraseDelete }

// matches is true for a row that has one of a lookup's IDs, and that the entry's where picks.
func (at *place) matches(ids *lookup) string { return ids.narrowedBy(at.Where) }

// theirs is true for a live row that belongs to the people of the request.
func (at *place) theirs() string {
	sql := at.matches(&at.lookup)
	switch {
	case at.unspent != nil && len(at.chosen.values) > 0:
		sql += " AND (" + at.unspent.where() + " OR " + at.chosen.where() + ")"
	case at.unspent != nil:
		sql = at.matches(at.unspent)
	}
	return at.orHidden(sql)
}

func (at *place) orHidden(sql string) string {
	if len(at.hidden.values) == 0 {
		return sql
	}
	return "(" + sql + " OR " + at.hidden.where() + ")"
}

func bind(ctx context.Context, pool *pgxpool.Pool, p *policy.Policy, source *policy.Subject, who *people) (s *subject, err error) {
	s = &subject{Subject: source, written: source, pool: pool, policy: p, people: who}
	err = postgres.ReadWithRetries(ctx, pool, func(tx pgx.Tx) error {
		if source.HasTenants() || p.Templates() != nil {
			schemas, err := catalog.Schemas(ctx, tx)
			if err != nil {
				return err
			}
			s.Subject, s.policy = source.ForSchemas(schemas), p.ForSchemas(schemas)
		}
		return s.bindPlaces(ctx, tx)
	})
	if err == nil {
		err = s.planSteps(ctx)
	}
	if err == nil {
		err = s.bindLinks(ctx)
	}
	if err == nil && len(s.ids) > 0 {
		err = s.spellIDs(ctx)
	}
	return s, err
}

func (s *subject) bindPlaces(ctx context.Context, tx pgx.Tx) (err error) {
	for _, entry := range s.written.Appearances {
		if entry.Schemas != nil && !slices.ContainsFunc(s.Appearances, func(made policy.Appearance) bool { return made.At == entry.At && made.Table.Name == entry.Table.Name }) {
			return entry.At.Errorf("no schema of this database has the name that the entry's schemas or the request give: correct that")
		}
	}
	if s.copies, err = ledger.Copies(ctx, tx); err != nil {
		return err
	}
	if err := s.leaveOtherTenantsCopies(ctx, tx); err != nil {
		return err
	}
	s.places = nil
	tables := catalog.New(tx)
	for i, entry := range s.Appearances {
		at := &place{Appearance: &entry}
		at.setting = fmt.Sprint("ebb.ids_", i)
		if err := at.bind(ctx, tx, tables); err != nil {
			return err
		}
		if err := at.bindKeptChildren(ctx, tables); err != nil {
			return err
		}
		s.places = append(s.places, at)
	}
	if err := s.bindMovedUnits(ctx, tables); err != nil {
		return err
	}
	return s.redactComputedCopies(ctx, tx)
}

const idTypeSQL = `
SELECT format_type(id.oid, -1), id.typcategory = 'S', id.oid <> given.oid
FROM pg_type given JOIN pg_type id ON id.oid = CASE WHEN given.typcategory = 'A' THEN given.typelem ELSE given.oid END WHERE given.oid = $1`

func (at *place) bind(ctx context.Context, tx pgx.Tx, tables *catalog.Catalog) (err error) {
	if at.table, err = resolve.Table(ctx, tables, at.Table); err != nil {
		return err
	}
	analyzer := reads.New(tx, tables)
	typeOID, err := at.bindBy(ctx, tx, analyzer)
	if err != nil {
		return err
	}
	at.types = make([]string, 1)
	if err := tx.QueryRow(ctx, idTypeSQL, typeOID).Scan(&at.types[0], &at.textual, &at.inArray); err != nil {
		return err
	}
	if at.exactType == "" || at.inArray {
		at.exactType = at.types[0]
	}
	at.isAccount = !at.inArray && len(at.reads) == 1 && at.table.UniqueBy(at.reads)
	at.name = fmt.Sprint(at.table, " ", at.compared(), " ", at.Erase)
	if at.Where != nil {
		if err := resolve.CheckCondition(ctx, tx, at.table, "where", *at.Where); err != nil {
			return err
		}
		own, err := ownColumns(ctx, analyzer, at.table, "where", at.Where)
		if err != nil {
			return err
		}
		at.reads, at.name = append(at.reads, own...), at.name+" "+at.Where.SQL
	}
	if key := at.table.PrimaryKey(); key != nil {
		at.chosen, at.hidden = byColumns(at.table, key, at.setting+"_chosen"), byColumns(at.table, key, at.setting+"_hidden")
	}
	return at.bindErase(ctx, analyzer)
}

func (at *place) bindBy(ctx context.Context, tx pgx.Tx, analyzer *reads.Analyzer) (typeOID uint32, err error) {
	if at.ByColumn == nil {
		at.terms = []string{"(" + at.ByExpression.SQL + ")"}
		if at.reads, err = ownColumns(ctx, analyzer, at.table, "by", at.ByExpression); err != nil {
			return 0, err
		}
		return resolve.TypeOf(ctx, tx, at.table, "by", *at.ByExpression)
	}
	column, err := resolve.Column(at.table, *at.ByColumn)
	if err != nil {
		return 0, err
	}
	at.columns, at.reads, at.exactType = []string{column.Name}, []string{column.Name}, column.Type
	at.terms = columnTerms(at.table, at.columns)
	return column.BaseType, nil
}

func ownColumns(ctx context.Context, analyzer *reads.Analyzer, table *catalog.Table, key string, sql *policy.Fragment) ([]string, error) {
	read, err := analyzer.Of(ctx, table, table.Name, sql.SQL)
	if err == nil && len(read.Sources) > 0 {
		err = sql.At.Errorf("%s cannot read other rows, which may have left the database: list %s among the children of their table", key, table)
	}
	return slices.Clone(read.Own), err
}

// bindErase makes a redaction of the removal from an array, and reads the triggers.
func (at *place) bindErase(ctx context.Context, analyzer *reads.Analyzer) (err error) {
	if at.Erase == policy.EraseRemove {
		if !at.inArray {
			return at.ByColumn.At.Errorf("remove takes an ID out of an array, and %s is not one: write erase: redact, and set it to null", at.ByColumn.Name)
		}
		rest := fmt.Sprintf("ARRAY(SELECT ebb_each FROM unnest(%s) WITH ORDINALITY AS ebb_all(ebb_each, ebb_place) WHERE (ebb_each IN (SELECT %s FROM %s)) IS NOT TRUE ORDER BY ebb_place)",
			at.compared(), at.typed(), at.from())
		at.Erase, at.Set = policy.EraseRedact, []policy.Assignment{{Column: *at.ByColumn, Value: &policy.Fragment{SQL: rest, At: at.ByColumn.At}}}
	}
	switch at.Erase {
	case policy.EraseDelete:
		at.triggers, err = analyzer.TriggersOf(ctx, at.table, reads.OnDelete)
	case policy.EraseRedact:
		at.Done = at.doneInFull()
		at.triggers, err = analyzer.TriggersOf(ctx, at.table, reads.OnUpdate)
		at.derived = at.triggers.Derives(at.setColumns())
	}
	return err
}

func (at *place) setColumns() (names []string) {
	for _, assignment := range at.Set {
		names = append(names, assignment.Column.Name)
	}
	return names
}

// doneInFull adds to done that each column whose new value is certain has it. A row can meet done by chance, as by an empty address.
func (at *place) doneInFull() *policy.Fragment {
	if at.Done == nil {
		return nil
	}
	full := policy.Fragment{SQL: "(" + at.Done.SQL + ")", At: at.Done.At}
	uncertain := func(name policy.Name) bool {
		return name.Use == policy.UseCall || at.table.Column(name.Last()) == nil || slices.Contains(at.setColumns(), name.Last())
	}
	for _, assignment := range at.Set {
		column := at.table.Column(assignment.Column.Name)
		switch {
		case column == nil: // the plan refuses it
		case assignment.Value == nil:
			full.SQL += " AND " + postgres.Ident(column.Name) + " IS NOT DISTINCT FROM NULL"
		case !slices.ContainsFunc(policy.NamesIn(assignment.Value.SQL), uncertain):
			full.SQL += fmt.Sprintf(" AND %s::text IS NOT DISTINCT FROM (%s)::%s::text", postgres.Ident(column.Name), assignment.Value.SQL, column.Type)
		}
	}
	return &full
}

// tables lists those of the entries, and of all that hangs on them.
func (s *subject) tables() (tables []*catalog.Table) {
	add := func(table *catalog.Table) {
		if !slices.ContainsFunc(tables, func(known *catalog.Table) bool { return known.OID == table.OID }) {
			tables = append(tables, table)
		}
	}
	for _, at := range s.places {
		add(at.table)
	}
	for _, l := range s.links {
		add(l.table)
	}
	return tables
}

// lookups lists all whose values the steps' SQL may read.
func (s *subject) lookups() (all []*lookup) {
	for _, at := range s.places {
		all = append(all, &at.lookup, at.unspent, &at.chosen, &at.hidden)
	}
	for _, l := range slices.Concat(s.links, s.references) {
		all = append(all, &l.lookup, &l.live, &l.needed)
	}
	return slices.DeleteFunc(all, func(l *lookup) bool { return l == nil || len(l.values) == 0 })
}

func (s *subject) obstacle() error {
	for _, each := range s.working() {
		if err := each.plan.Check(); err != nil {
			return each.source.At.Errorf("%v", err)
		}
	}
	return nil
}

// checkAgainstRules refuses a subject whose redactions would change what a rule keeps rows by. Each tenant's rules are planned apart.
func (s *subject) checkAgainstRules(ctx context.Context) error {
	var schemas []string
	for _, at := range s.places {
		if at.Erase == policy.EraseRedact {
			schemas = append(schemas, "")
			if s.policy.IsTenant(at.table.Schema) {
				schemas = append(schemas, at.table.Schema)
			}
		}
	}
	bound := *s.Subject
	bound.Appearances = nil
	for _, at := range s.places {
		bound.Appearances = append(bound.Appearances, *at.Appearance)
	}
	for _, schema := range slices.Compact(slices.Sorted(slices.Values(schemas))) {
		ctx, part := s.policy.Apart(ctx, schema)
		if err := plan.CheckSubject(ctx, s.pool, part, &bound); err != nil {
			return err
		}
	}
	return nil
}
