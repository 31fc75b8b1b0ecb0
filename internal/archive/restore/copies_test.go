package restore

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/dbschema"
	"github.com/ebb/ebb/internal/archive/erase"
)

func TestAnErasureKnowsACopyWhateverItIsCalled(t *testing.T) {
	t.Parallel()
	const sql = `
		CREATE TABLE orders (id int, who int, at timestamptz DEFAULT '2020-01-01Z') PARTITION BY LIST (id);
		CREATE TABLE part PARTITION OF orders DEFAULT; INSERT INTO orders VALUES (1, 1);
		CREATE TABLE spare (LIKE orders)`
	const archive, move = "table: orders, action: archive", "table: orders, action: move, to: cold"
	const loseLedger, rename = "DROP SCHEMA ebb CASCADE;", "ALTER TABLE orders RENAME TO sales;"
	for name, c := range map[string]struct {
		rule, into, mapped string
		change, listed     string
		copy               string
	}{
		"mapped beside":              {archive, "rec", "orders=o", "", "orders", "rec.o"},
		"mapped to another table":    {archive, "", "orders=spare", "ALTER TABLE spare RENAME TO other", "orders", "public.other"},
		"restored, copy renamed":     {archive, "rec", "", "ALTER SCHEMA rec RENAME TO r", "orders", "r.orders"},
		"restored, source renamed":   {archive, "rec", "", rename, "sales", "rec.orders"},
		"restored from a partition":  {"table: part, action: archive", "rec", "", "", "orders", "rec.part"},
		"restored, ledger lost":      {archive, "rec", "", loseLedger, "orders", "rec.orders"},
		"renamed and ledger lost":    {archive, "rec", "", rename + loseLedger, "sales", "rec.orders"},
		"moved, copy renamed":        {move, "", "", "ALTER TABLE cold.orders RENAME TO orders_2020", "orders", "cold.orders_2020"},
		"moved, source renamed":      {move, "", "", rename, "sales", "cold.orders"},
		"moved, ledger lost":         {move, "", "", loseLedger, "orders", "cold.orders"},
		"moved from a partition":     {"table: part, action: move, to: cold", "", "", "DROP TABLE part", "orders", "cold.part"},
		"moved, only target listed":  {move, "", "", "", "cold.orders", "public.orders"},
		"moved on from its new home": {move + "}, {name: on, table: cold.orders, age: at, keep: 2d, action: move, to: colder", "", "", "", "orders", "colder.orders"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			first, _, more := strings.Cut(c.rule, "}")
			rules := "archive: {url: archive}\nrules: [{name: old, age: at, keep: 1d, %s}]"
			p := newSite(t, sql, fmt.Sprintf(rules, first))
			if p.Run(); more {
				p.WritePolicy(fmt.Sprintf(rules, c.rule))
				p.Run()
			}
			if request := allOf("old"); c.into+c.mapped != "" {
				request.Into, request.Map = c.into, strings.Fields(c.mapped)
				p.restore(request)
			}
			p.Exec(c.change + ";SELECT")
			p.Pool.Reset()
			require.NoError(t, dbschema.Ledger.Migrate(t.Context(), p.Pool))
			p.WritePolicy("subjects: {person: [{table: " + c.listed + ", by: who, erase: delete}]}")
			gaps, err := erase.Check(t.Context(), p.Pool, p.Policy, &p.Policy.Subjects[0])
			require.NoError(t, err)
			var named []string
			for _, gap := range gaps {
				named = append(named, gap.Table.Display)
			}
			require.Contains(t, named, c.copy, "a copy escapes the erasures")
			require.NotContains(t, named, "public.spare")
		})
	}
}

func TestATenantsErasureRefusesACopyThatHasAnothersRows(t *testing.T) {
	const orders = "CREATE SCHEMA %s; CREATE TABLE %[1]s.orders (id int PRIMARY KEY, who int, at timestamptz DEFAULT '2020-01-01Z'); INSERT INTO %[1]s.orders VALUES (%d, 1);"
	t.Setenv("EBB_KEY", "0123456789abcdef0123456789abcdef")
	for name, c := range map[string]struct{ before, tenants, after, refusal string }{
		"ledger lost":   {"", "t_a t_b", "DROP SCHEMA ebb CASCADE", "rec.orders has rows of the tenants t_a, t_b"},
		"both":          {"", "t_a", "DROP SCHEMA ebb, t_a CASCADE;" + fmt.Sprintf(orders, "t_a", 3), "rec.orders has rows of the tenants an earlier t_a, t_a"},
		"tenant remade": {"DROP SCHEMA t_a CASCADE;" + fmt.Sprintf(orders, "t_a", 3), "t_a", "", "rec.orders has rows of the tenants an earlier t_a, t_a"},
	} {
		t.Run(name, func(t *testing.T) {
			const rules = "archive: {url: archive}\nrules: [{name: old, table: orders, schemas: t_*, age: at, keep: 1d, action: archive}]\n"
			p := newSite(t, fmt.Sprintf(orders, "t_a", 1)+fmt.Sprintf(orders, "t_b", 2), rules)
			p.Run()
			p.Exec(c.before + ";SELECT")
			for tenant := range strings.FieldsSeq(c.tenants) {
				request := allOf("old." + tenant)
				request.Into = "rec"
				p.restore(request)
			}
			p.Exec(c.after + ";SELECT")
			p.Pool.Reset()
			require.NoError(t, dbschema.Ledger.Migrate(t.Context(), p.Pool))
			p.WritePolicy(rules + "subjects: {person: [{table: orders, schemas: t_*, by: who, erase: delete}, {table: rec.orders, by: who, erase: delete}]}")
			_, err := erase.Prepare(t.Context(), p.Pool, p.Policy, "person.t_a", []string{"1"})
			require.ErrorContains(t, err, c.refusal, "another tenant's rows would go")
		})
	}
}
