package operations_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/ops/check"
	"github.com/ebb/ebb/internal/testkit/ebbtest"
)

func TestCheckStopsAMigrationThatThePolicyDoesNotKnow(t *testing.T) {
	t.Parallel()
	const policy = `rules:
  - name: orders
    table: orders
    age: at
    keep: 30d
    action: delete
    children: [{table: items}]
  - {name: first-logs, table: logs_1, keep: forever}
`
	p := ebbtest.New(t, `
		CREATE TABLE orders (id int PRIMARY KEY, at timestamptz);
		CREATE TABLE items (id int PRIMARY KEY, order_id int REFERENCES orders);
		CREATE TABLE logs (n int) PARTITION BY LIST (n);
		CREATE TABLE logs_1 PARTITION OF logs FOR VALUES IN (1)`, policy)
	findings := func(exit int, args ...string) []check.Finding {
		return ebbtest.Decode[struct{ Findings []check.Finding }](t, p.Ebb(exit, append([]string{"check", "--json"}, args...)...)).Findings
	}
	require.Equal(t, "no findings\n", p.Ebb(0, "check", "--complete").Stdout)

	const refunds = "\"re%funds\n::warning::\""
	p.Exec(`CREATE TABLE ` + refunds + ` (item int REFERENCES items ON DELETE CASCADE); CREATE TABLE logs_2 PARTITION OF logs FOR VALUES IN (2)`)
	require.Regexp(t, `^ebb.yaml:2: public.+ \(item\) refers to public.items, .* kept_by \[foreign-key\]\n$`, p.Ebb(1, "check").Stdout)
	require.Regexp(t, `^::error file=ebb.yaml,line=2,title=ebb foreign-key::public."re%25funds%0A::warning::" \(item\) .*\n$`, p.Ebb(1, "check", "--github").Stdout)

	p.Exec(`ALTER TABLE ` + refunds + ` RENAME TO refunds`)
	p.WritePolicy(strings.Replace(policy, "    children", "    kept_by: [refunds]\n    children", 1))
	require.Empty(t, findings(0))
	undecided := findings(1, "--complete")
	require.Len(t, undecided, 2)
	require.Contains(t, undecided[0].Message, "public.logs stay")
	require.Contains(t, undecided[1].Message, "public.refunds stay")

	p.Exec(`ALTER TABLE orders RENAME at TO placed_at; ALTER TABLE logs_1 RENAME TO logs_one`)
	broken := findings(1)
	require.Len(t, broken, 2)
	require.Equal(t, []int{4, 9}, []int{broken[0].Line, broken[1].Line})
	require.Equal(t, check.BrokenRule, broken[0].Check)
	require.Empty(t, p.Text(`SELECT to_regnamespace('ebb')`), "a check makes no ledger")

	p.Setenv("EBB_DATABASE_URL", "no URL")
	require.Empty(t, findings(0, "--offline"))
	p.WritePolicy(strings.Replace(policy, "30d", "30 dayz", 1))
	require.Contains(t, p.Ebb(2, "check", "--offline", "--github").Stdout, "::error file=ebb.yaml,line=5,title=ebb policy::")
}

func TestCheckKeepsASubjectComplete(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, `CREATE TABLE users (id int PRIMARY KEY); CREATE TABLE posts (author int REFERENCES users)`, `subjects:
  user:
    - {table: posts, by: author, erase: delete}
    - {table: users, by: id, erase: delete}`)
	p.Ebb(0, "check")
	p.Exec(`CREATE TABLE phones (owner int REFERENCES users)`)
	require.Regexp(t, `ebb.yaml:\d: public.phones \(owner\) refers to public.users, and subject user does not list it`, p.Ebb(1, "check").Stdout)
	p.Exec(`ALTER TABLE posts RENAME author TO writer`)
	require.Regexp(t, `ebb.yaml:3: no user can be erased: .*author`, p.Ebb(1, "check").Stdout)
}

func TestADraftIsComplete(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, `CREATE TABLE orders (id int PRIMARY KEY, finished_at timestamptz);
		CREATE TABLE items (order_id int REFERENCES orders ON DELETE CASCADE, position int, PRIMARY KEY (order_id, position))`, "")
	draft := p.Ebb(0, "init", "--stdout").Stdout
	require.Contains(t, draft, "cascade: true")
	p.WritePolicy(draft)
	require.Equal(t, "no findings\n", p.Ebb(0, "check", "--complete").Stdout)
}

func TestCheckKnowsTheStores(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, "", "stores: {messages: {}, stage: {model: stage.yaml, cleanup: 7d}}")
	p.Ebb(0, "migrate", "--store", "messages")
	p.Ebb(0, "migrate", "--store", "stage")
	const model = "types:\n  - {segment: S, canonical: thing, key: id, attributes: {id: ID}}\n"
	require.NoError(t, os.WriteFile(p.Path("stage.yaml"), []byte(model), 0o600))
	require.Equal(t, "no findings\n", p.Ebb(0, "check", "--complete").Stdout)

	p.Exec(`CREATE TABLE notes (queue text COLLATE "C" REFERENCES ebb_messages.sequence_state)`)
	require.Contains(t, p.Ebb(1, "check").Stdout, "public.notes (queue) refers to ebb_messages.sequence_state")

	require.NoError(t, os.WriteFile(p.Path("stage.yaml"), []byte(model+"target: {}"), 0o600))
	require.Regexp(t, `^stage.yaml:3: unknown key "target".* \[policy\]\n$`, p.Ebb(2, "check").Stdout)
	require.Contains(t, p.Ebb(2, "check", "--offline", "--github", "--policy", p.Path("ebb.yaml")).Stdout, "::error file=stage.yaml,line=3,")
}
