package reads

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/policy"
)

// This file follows the names in some SQL through the catalog, into the texts of views and functions.

// reference is a name to look up. Schema is "" for a bare one, which is then sought on the search
// path and in the schemas that Home lists, or else only in those that match Schemas.
type reference struct {
	isCall                      bool
	schema, name, home, schemas string
}

// object is a table, a view or a function of the user's.
type object struct {
	OID     uint32
	Name    string
	IsTable bool
	// Text defines a view or a function, and Home lists the schemas in which a function may find bare names.
	Text, Home string
	Unstable   bool
	// Foreign marks a function that may read tables, in a language whose text shows none.
	Foreign bool
}

const relationSQL = `
SELECT c.oid, relname::text, relkind <> 'v', CASE WHEN relkind IN ('v', 'm') THEN coalesce(pg_get_viewdef(c.oid), '') ELSE '' END, '', false, false
FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
WHERE relname = $2::name AND relkind IN ('r', 'p', 'v', 'm', 'f') AND CASE WHEN $1::text <> '' THEN nspname = $1
	WHEN $4::text <> '' THEN nspname::text ~ $4 AND relkind = 'v' ELSE quote_ident(nspname) = ANY(string_to_array($3, ', ')) OR ` + catalog.OnSearchPath + ` END
ORDER BY 1`

// tablelessExtensions compute values, and their functions in C read no table of the application's.
const tablelessExtensions = `'citext', 'cube', 'earthdistance', 'fuzzystrmatch', 'hstore', 'intarray', 'isn', 'ltree', 'moddatetime', 'pg_trgm', 'pg_uuidv7',
	'pgcrypto', 'postgis', 'seg', 'unaccent', 'uuid-ossp', 'vector'`

const functionSQL = `
SELECT p.oid, proname::text, false, ` + functionTextSQL + `, ` + functionHomeSQL + `, provolatile <> 'i',
	provolatile <> 'i' AND lanname NOT IN ('sql', 'plpgsql', 'internal')
		AND NOT (lanname = 'c' AND EXISTS (SELECT FROM pg_depend JOIN pg_extension e ON e.oid = refobjid
			WHERE classid = 'pg_proc'::regclass AND objid = p.oid AND deptype = 'e' AND extname IN (` + tablelessExtensions + `)))
FROM pg_proc p JOIN pg_namespace n ON n.oid = pronamespace JOIN pg_language l ON l.oid = prolang
WHERE proname = $2::name AND nspname NOT IN ('pg_catalog', 'information_schema') AND CASE WHEN $1::text <> '' THEN nspname = $1
	ELSE $4::text <> '' AND nspname::text ~ $4 OR quote_ident(nspname) = ANY(string_to_array($3, ', ')) OR nspname = ANY(current_schemas(false)) END
ORDER BY 1`

const (
	// An aggregate's text calls the functions that do its work. A call also runs the defaults of the arguments.
	functionTextSQL = `coalesce(pg_get_function_sqlbody(p.oid),
		(SELECT format('%s(); %s(); %s()', aggtransfn, aggfinalfn, aggcombinefn) FROM pg_aggregate WHERE aggfnoid = p.oid), prosrc)
		|| coalesce(chr(10) || '; SELECT ' || pg_get_expr(proargdefaults, 0), '')`
	functionHomeSQL = `coalesce((SELECT substr(setting, 13) FROM unnest(proconfig) AS setting WHERE starts_with(setting, 'search_path=')), '')`
)

func (a *Analyzer) lookUp(ctx context.Context, ref reference) ([]object, error) {
	if known, ok := a.objects[ref]; ok {
		return known, nil
	}
	sql := relationSQL
	if ref.isCall {
		sql = functionSQL
	}
	rows, _ := a.tx.Query(ctx, sql, ref.schema, ref.name, ref.home, ref.schemas)
	found, err := pgx.CollectRows(rows, pgx.RowToStructByPos[object])
	if err == nil {
		a.objects[ref] = found
	}
	return found, err
}

// passage is one text: the SQL itself, or that of a view or a function that it leads to.
type passage struct {
	sql   string
	names []policy.Name
	// tables has the tables that it names, each with the name by which the text knows it.
	tables []namedTable
	// inFunction means that no plan shows what it reads.
	inFunction bool
	isView     bool
	home       string
}

type namedTable struct {
	*catalog.Table
	alias string
}

// text is all the passages that some SQL leads to, its own first.
type text struct {
	passages  []*passage
	relations []uint32
	bare      []string
	// followed has the functions, and the views inside functions, whose texts are among the passages.
	followed []visit
	unstable string
	// unseen names a function that may read more than the passages show.
	unseen string
}

// visit is a function or a view, and the search path under which it was read.
type visit struct {
	oid  uint32
	home string
}

func (a *Analyzer) follow(ctx context.Context, sql, schemas string) (*text, error) {
	t := &text{}
	if err := a.addPassage(ctx, t, &passage{sql: sql, names: policy.NamesIn(sql)}, schemas); err != nil || !t.buildsStatements() {
		return t, err
	}
	// What goes into such a statement may come from the caller's strings.
	quoted := slices.DeleteFunc(policy.NamesInProgram(sql), func(name policy.Name) bool { return !name.InString })
	return t, a.addPassage(ctx, t, &passage{names: quoted, inFunction: true}, schemas)
}

// buildsStatements reports whether a passage runs SQL that it has as a string.
func (t *text) buildsStatements() bool {
	return slices.ContainsFunc(t.passages, func(p *passage) bool {
		return slices.ContainsFunc(p.names, func(name policy.Name) bool {
			return p.inFunction && name.Last() == "execute" || name.Use == policy.UseCall && strings.Contains(name.Last(), "_to_xml")
		})
	})
}

func (a *Analyzer) addPassage(ctx context.Context, t *text, p *passage, schemas string) error {
	t.passages = append(t.passages, p)
	for _, name := range p.names {
		// A function may put a table's name into a statement that it builds.
		if name.Use == policy.UseTable || name.Use == policy.UseValue && name.InString {
			if err := a.followTable(ctx, t, p, name, schemas); err != nil {
				return err
			}
		}
		if name.Use == policy.UseCall {
			if runsSQL.MatchString(name.Last()) {
				t.unseen = cmp.Or(t.unseen, name.Last())
			}
			if err := a.followCall(ctx, t, reference{true, name.Qualifier(), name.Last(), p.home, schemas}); err != nil {
				return err
			}
		}
	}
	return a.followUnnamed(ctx, t, p, schemas)
}

func (a *Analyzer) followTable(ctx context.Context, t *text, p *passage, name policy.Name, schemas string) error {
	found, err := a.lookUp(ctx, reference{false, name.Qualifier(), name.Last(), p.home, schemas})
	if err != nil {
		return err
	}
	if name.Qualifier() == "" && name.Use == policy.UseTable && p.home == "" && !p.isView {
		t.bare = append(t.bare, name.Last())
	}
	for _, relation := range found {
		if relation.IsTable {
			table, err := a.tables.Table(ctx, relation.OID)
			if err != nil {
				return err
			}
			p.tables = append(p.tables, namedTable{table, cmp.Or(name.Alias, name.Last())})
		}
		isNew := !slices.Contains(t.relations, relation.OID)
		if isNew {
			t.relations = append(t.relations, relation.OID)
		}
		// Inside a function, a view that has been seen outside one is read in ways that no plan shows.
		if relation.Text != "" && (isNew || p.inFunction && !slices.Contains(t.followed, visit{oid: relation.OID})) {
			if p.inFunction {
				t.followed = append(t.followed, visit{oid: relation.OID})
			}
			if err := a.addPassage(ctx, t, &passage{sql: relation.Text, names: policy.NamesIn(relation.Text), inFunction: p.inFunction, isView: true}, ""); err != nil {
				return err
			}
		}
	}
	return nil
}

func (a *Analyzer) followCall(ctx context.Context, t *text, ref reference) error {
	found, err := a.lookUp(ctx, ref)
	for _, function := range found {
		// A function with no search path of its own runs under its caller's.
		here := visit{function.OID, cmp.Or(function.Home, ref.home)}
		if err != nil || slices.Contains(t.followed, here) {
			continue
		}
		t.followed = append(t.followed, here)
		if function.Unstable {
			t.unstable = cmp.Or(t.unstable, function.Name)
		}
		body := &passage{sql: function.Text, names: policy.NamesInProgram(function.Text), inFunction: true, home: here.home}
		if function.Foreign || body.hidesStatements() {
			t.unseen = cmp.Or(t.unseen, function.Name)
		}
		err = a.addPassage(ctx, t, body, ref.schemas)
	}
	return err
}

// complete adds what the texts say to what a plan has shown. Views count only if the plan may hide some
// of their columns, or lacks one of their tables: they often have many that a condition does not use.
func (t *text) complete(found Reads, alias string, withViews bool) Reads {
	shown := slices.Clone(found.Sources)
	for i, p := range t.passages {
		for _, table := range p.tables {
			planned := slices.ContainsFunc(shown, func(source Source) bool { return source.Table.Overlaps(table.OID) })
			switch {
			case p.inFunction:
				found.add(Source{Table: table.Table, Columns: table.ColumnNames()})
			case !planned:
				found.add(Source{Table: table.Table, Columns: p.columnsOf(table, alias, true)})
			case i == 0 || withViews:
				for j, source := range found.Sources {
					if source.Table.Overlaps(table.OID) {
						found.Sources[j].Columns = union(source.Columns, p.columnsOf(table, alias, false))
					}
				}
			}
		}
	}
	found.Relations, found.Bare, found.Unstable = t.relations, t.bare, t.unstable
	return found
}

// columnsOf lists the columns of one of its tables that a passage may read. A plan shows those that go unnamed, so they count only without one.
func (p *passage) columnsOf(table namedTable, outer string, withUnnamed bool) []string {
	unnamed := func(name policy.Name) bool {
		return name.Use == policy.UseKeyword && name.Last() == "natural" || name.Use == policy.UseKeyword && name.Last() == "table" ||
			name.Use == policy.UseValue && len(name.Parts) == 1 && name.Last() == "*"
	}
	if withUnnamed && slices.ContainsFunc(p.names, unnamed) {
		return table.ColumnNames()
	}
	others := []string{outer}
	for _, other := range p.tables {
		others = append(others, other.alias)
	}
	return namedColumns(table.ColumnNames(), p.names, func(name policy.Name) bool {
		qualifier := name.Qualifier()
		return name.InQuery && (qualifier == "" || qualifier == table.alias || !slices.Contains(others, qualifier))
	}, table.alias)
}

// topOf returns the largest of the named tables that has a partition or an inheritor, or nil.
func (t *text) topOf(schema, name string) (top *catalog.Table) {
	for _, p := range t.passages {
		for _, table := range p.tables {
			has := slices.ContainsFunc(table.Members, func(m catalog.Member) bool { return m.Name == name && m.Schema == schema })
			if has && (top == nil || len(table.Members) > len(top.Members)) {
				top = table.Table
			}
		}
	}
	return top
}

// hasKeyword reports whether any passage has the word.
func (t *text) hasKeyword(word string) bool {
	return slices.ContainsFunc(t.passages, func(p *passage) bool {
		return slices.ContainsFunc(p.names, func(name policy.Name) bool { return name.Use == policy.UseKeyword && name.Last() == word })
	})
}
