package reads

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

const schemaSQL = `
	CREATE TABLE t (id int PRIMARY KEY, name text, disputed bool, customer int, "Odd one" int, digits text GENERATED ALWAYS AS (upper(name)) STORED);
	CREATE TABLE customer (id int PRIMARY KEY, email text, name text, vip bool);
	CREATE TABLE cases (t int, open bool, note text, judge int);
	CREATE INDEX ON cases (t) WHERE open;
	CREATE TABLE parts (t int, at date, size int) PARTITION BY RANGE (at);
	CREATE TABLE parts_1 PARTITION OF parts FOR VALUES FROM ('2000-01-01') TO ('2001-01-01');
	CREATE TABLE parts_2 PARTITION OF parts FOR VALUES FROM ('2001-01-01') TO ('2002-01-01');
	CREATE TABLE none_yet (t int, at date) PARTITION BY RANGE (at);
	CREATE VIEW open_cases AS SELECT t AS about, note FROM cases WHERE open;
	CREATE VIEW judged AS SELECT t FROM cases WHERE judge IN (SELECT id FROM customer) OR open;
	CREATE FUNCTION is_vip(who int) RETURNS bool STABLE LANGUAGE plpgsql AS $$ BEGIN RETURN (SELECT vip FROM customer WHERE id = who); END $$;
	CREATE FUNCTION indirect(int) RETURNS bool LANGUAGE sql RETURN is_vip($1);
	CREATE FUNCTION built() RETURNS bool LANGUAGE plpgsql AS $$ DECLARE b bool; BEGIN EXECUTE format('SELECT true FROM cases WHERE judge = %L', 1) INTO b; RETURN b; END $$;
	CREATE FUNCTION matters(t) RETURNS bool LANGUAGE plpgsql AS $$ BEGIN RETURN EXISTS (SELECT FROM open_cases); END $$;
	CREATE SCHEMA legal; CREATE TABLE legal.orders (t int);
	CREATE FUNCTION ordered(int) RETURNS bool SET search_path = legal LANGUAGE sql AS 'SELECT $1 IN (TABLE orders)';
	CREATE FUNCTION homeless(int) RETURNS bool LANGUAGE plpgsql AS 'BEGIN RETURN $1 IN (TABLE orders); END';
	CREATE FUNCTION hosting(int) RETURNS bool SET search_path = legal, public LANGUAGE sql RETURN homeless($1);
	CREATE FUNCTION as_column(row_of t) RETURNS bool LANGUAGE plpgsql AS 'BEGIN RETURN row_of.matters; END'`

// describe writes own columns, and then each source with its columns and its filter.
func describe(found Reads) string {
	parts := []string{strings.Join(slices.Sorted(slices.Values(found.Own)), ",")}
	for _, source := range found.Sources {
		part := fmt.Sprintf("%s(%s)", source.Table.Name, strings.Join(slices.Sorted(slices.Values(source.Columns)), ","))
		for _, term := range source.Filter {
			part += " if " + strings.ReplaceAll(term.SQL, `"`+FilterAlias+`".`, "")
		}
		parts = append(parts, part)
	}
	slices.Sort(parts[1:])
	return strings.Join(parts, "; ")
}

func analyse(t *testing.T, db *pgtest.DB, role string, work func(*Analyzer, *catalog.Table)) {
	require.NoError(t, postgres.Read(t.Context(), db.Pool, postgres.CatalogTimeout, func(tx pgx.Tx) error {
		_, err := tx.Exec(t.Context(), "SET LOCAL ROLE "+role)
		require.NoError(t, err)
		tables := catalog.New(tx)
		table, err := tables.Find(t.Context(), "", "t")
		require.NoError(t, err)
		work(New(tx, tables), table)
		return nil
	}))
}

const wholeRow = "Odd one,customer,digits,disputed,id,name"

func TestWhatSQLReads(t *testing.T) {
	t.Parallel()
	db := pgtest.New(t)
	db.Exec(schemaSQL)
	analyse(t, db, "NONE", func(a *Analyzer, table *catalog.Table) {
		for sql, want := range map[string]string{
			`name = $$O'Brien$$ or disputed or 'customer' = E'\'id'`: "disputed,name",
			`U&"d\0069sputed" and "Odd one" > 1`:                     "Odd one,disputed",
			`false and disputed`:                                     "disputed",
			`true`:                                                   "",
			`extract(year from now()) > id and name is distinct from digits`: "digits,id,name",
			`to_jsonb(t)::text`: wholeRow,
			`t.* is not null`:   wholeRow,
			`t.matters`:         wholeRow + "; cases(judge,note,open,t)",
			`xmin::text = name`: "name",
			`customer in (select id from customer where email = 'a')`:                         `customer; customer(email,id) if ("email" = 'a'::text)`,
			`exists (select * from customer c where c.id = t.customer and name > '' and vip)`: `customer; customer(id,name,vip) if "vip" if ("name" > ''::text)`,
			`exists (select from cases where t = id and open)`:                                `id; cases(open,t) if "open"`,
			`exists (select from cases where t = id and note > 'a' collate "C")`:              `id; cases(note,t)`,
			`exists (select from open_cases where about = id)`:                                `id; cases(open,t) if "open"`,
			`id in (table judged)`:                                                "id; cases(judge,open,t); customer(id)",
			`exists (select from cases c where c::text = name)`:                   "name; cases(judge,note,open,t)",
			`(select max(judge) from cases join customer c on c.id = judge) > id`: "id; cases(judge); customer(id)",
			`exists (select from t later where later.name = t.name)`:              "name; t(name)",
			`exists (select from parts where t = id and at > '2030-01-01')`:       `id; parts(at,t) if ("at" > '2030-01-01'::date)`,
			`id in (select t from none_yet)`:                                      "id; none_yet(t)",
			`indirect(customer)`:                                                  "customer; customer(email,id,name,vip)",
			`built()`:                                                             "; cases(judge,note,open,t)",
			`ordered(id)`:                                                         "id; orders(t)",
			`homeless(id) or hosting(id)`:                                         "id; orders(t)",
			`as_column(t)`:                                                        wholeRow + "; cases(judge,note,open,t)",
			`lost or id in (select judge from cases)`:                             "id; cases(judge)",
		} {
			found, err := a.Of(t.Context(), table, "t", sql)
			require.NoError(t, err, sql)
			assert.Equal(t, want, describe(found), sql)
		}
		assert.Equal(t, []string{"name", "digits"}, WithDerived(table, []string{"name"}))
	})
}

func TestARoleWithNoGrantsLearnsNoLess(t *testing.T) {
	t.Parallel()
	db := pgtest.New(t)
	db.Exec(schemaSQL)
	role, _ := db.Role()
	analyse(t, db, role, func(a *Analyzer, table *catalog.Table) {
		for sql, want := range map[string]string{
			`disputed`: "disputed",
			`exists (select from open_cases where about = id)`:      "id; cases(note,open,t)",
			`exists (select from cases c where c::text = t.name)`:   "name; cases(judge,note,open,t)",
			`customer in (select c.id from customer c where c.vip)`: "customer; customer(id,vip)",
		} {
			found, err := a.Of(t.Context(), table, "t", sql)
			require.NoError(t, err, sql)
			assert.Equal(t, want, describe(found), sql)
		}
	})
}

func TestConditionsThatNoRowMeets(t *testing.T) {
	t.Parallel()
	db := pgtest.New(t)
	db.Exec(schemaSQL)
	analyse(t, db, "NONE", func(a *Analyzer, table *catalog.Table) {
		for sql, want := range map[string]bool{
			`disputed AND (disputed) IS NOT TRUE`:                                true,
			`(id > 5 AND name = 'a') AND ((name = 'b') OR (id > 3)) IS NOT TRUE`: true,
			`name = 'a' AND name = 'b'`:                                          true,
			`name = 'a' AND (name IN ('a', 'b')) IS NOT TRUE`:                    true,
			`id > 3 AND (id > 5) IS NOT TRUE`:                                    false,
			`id IS NULL`:                                                         false,
		} {
			never, err := a.Never(t.Context(), table, sql)
			require.NoError(t, err, sql)
			assert.Equal(t, want, never, sql)
		}
	})
}

func TestAFunctionThatHidesItsStatementsReadsEveryTable(t *testing.T) {
	t.Parallel()
	db := pgtest.New(t)
	db.Exec(schemaSQL)
	db.Exec(`CREATE LANGUAGE other HANDLER plpgsql_call_handler; CREATE FUNCTION outer_one() RETURNS bool LANGUAGE plpgsql AS 'BEGIN RETURN f(); END';
		CREATE EXTENSION pgstattuple; CREATE EXTENSION pgcrypto`)
	const every = "; cases(judge,note,open,t); customer(email,id,name,vip); none_yet(at,t); orders(t); parts(at,size,t); t(" + wholeRow + ")"
	for _, c := range []struct{ language, body, want string }{
		{"plpgsql", `EXECUTE 'TABLE ca' || 'ses'`, every},
		{"plpgsql", `EXECUTE format('TABLE %I', current_user)`, every},
		{"plpgsql", `EXECUTE format('SELECT %L FROM ', 1) || current_user`, every},
		{"plpgsql", `EXECUTE current_setting('app.query')`, every},
		{"plpgsql", `PERFORM query_to_xml(current_user, true, true, '')`, every},
		{"plpgsql", `SET LOCAL search_path = legal; PERFORM FROM orders`, every},
		{"plpgsql", `PERFORM pgstattuple(current_user::text)`, every},
		{"plpgsql", `PERFORM gen_random_bytes(1)`, ""},
		{"plpgsql", `PERFORM FROM U&"\0063ases"`, every},
		{"other", `NULL`, every},
		{"other IMMUTABLE", `NULL`, ""},
		{"plpgsql", `EXECUTE 'SELECT FROM legal.orders WHERE $1 > 0' USING 1`, "; orders(t)"},
	} {
		db.Exec(fmt.Sprintf("CREATE OR REPLACE FUNCTION f() RETURNS bool LANGUAGE %s AS $$ BEGIN %s; RETURN true; END $$", c.language, c.body))
		analyse(t, db, "NONE", func(a *Analyzer, table *catalog.Table) {
			found, err := a.Of(t.Context(), table, "t", "outer_one()")
			require.NoError(t, err)
			assert.Equal(t, c.want, describe(found), "other tables are read by %s", c.body)
			found, err = a.OfText(t.Context(), "outer_one()", "")
			require.NoError(t, err)
			assert.Equal(t, c.want, describe(found), "other tables are read by %s", c.body)
		})
	}
}

func TestDefaultArgumentsAndDomainsAreFollowed(t *testing.T) {
	t.Parallel()
	db := pgtest.New(t)
	db.Exec(schemaSQL + `;
		CREATE FUNCTION any_order() RETURNS bool LANGUAGE sql AS 'SELECT EXISTS (SELECT FROM legal.orders)';
		CREATE FUNCTION given(bool DEFAULT any_order()) RETURNS bool LANGUAGE sql AS 'SELECT $1 -- as it is';
		CREATE FUNCTION f() RETURNS bool LANGUAGE plpgsql AS 'BEGIN RETURN given(); END'`)
	for _, next := range []string{`CREATE DOMAIN checked AS int CHECK (any_order());
		CREATE OR REPLACE FUNCTION f() RETURNS bool LANGUAGE plpgsql AS 'DECLARE n checked; BEGIN RETURN true; END'`, ""} {
		analyse(t, db, "NONE", func(a *Analyzer, table *catalog.Table) {
			found, err := a.Of(t.Context(), table, "t", "f()")
			require.NoError(t, err)
			assert.Equal(t, "; orders(t)", describe(found), "other tables are read by f")
		})
		db.Exec(next)
	}
}
