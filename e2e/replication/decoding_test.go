//go:build tools

package replication_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/testkit/ebbtest"
)

func TestAMessageBeginsEachTransactionThatChangesUsersRows(t *testing.T) {
	t.Parallel()
	p := publisher(t, "replication: {message: retention, origin: ebb}"+rules+moveRule)
	p.Exec(`SELECT pg_replication_origin_create('ebb')`)
	p.Exec(`SELECT pg_create_logical_replication_slot('capture', 'test_decoding')`)
	p.Worker()
	p.Run(0)
	p.Ebb(0, "restore", "--rule", "orders", "--all")
	p.Ebb(0, "undo", "1", "--rule", "tickets")
	p.Ebb(0, "erase", "buyer", "45")

	message, change := regexp.MustCompile(`^message: transactional: 1 prefix: retention, .*content:(.*)`), regexp.MustCompile(`^table public\.(\w+): (\w+)`)
	decode := func(onlyLocal bool) map[string]int {
		seen, label := map[string]int{}, ""
		for _, line := range p.Texts(`SELECT data FROM pg_logical_slot_peek_changes('capture', NULL, NULL, 'only-local', $1::bool::text)`, onlyLocal) {
			if strings.HasPrefix(line, "BEGIN") {
				label = "unlabelled"
			} else if found := message.FindStringSubmatch(line); found != nil {
				if label = found[1]; strings.Contains(label, "drop") {
					seen[label]++
				}
			} else if found := change.FindStringSubmatch(line); found != nil {
				seen[fmt.Sprintln(found[2], found[1], regexp.MustCompile(`"run":[2-9]`).ReplaceAllString(label, `"run":N`))]++
			}
		}
		return seen
	}
	everywhere := map[string]int{
		`UPDATE logins {"rule":"logins","action":"redact","run":1}` + "\n": 40,
		`DELETE orders {"rule":"buyer","action":"erase","run":N}` + "\n":   1,
	}
	require.Equal(t, everywhere, decode(true))
	everywhere[`DELETE orders {"rule":"orders","action":"archive","run":1}`+"\n"] = 40
	everywhere[`INSERT orders {"rule":"orders","action":"restore","run":N}`+"\n"] = 40
	everywhere[`DELETE tickets {"rule":"tickets","action":"move","run":1}`+"\n"] = 40
	everywhere[`INSERT tickets {"rule":"tickets","action":"undo","run":N}`+"\n"] = 40
	everywhere[`{"rule":"readings","action":"drop","run":1,"partition":"public.readings_old"}`] = 1
	require.Equal(t, everywhere, decode(false))
}

func TestDoctorPrintsWhatARoleNeedsForAnOrigin(t *testing.T) {
	t.Parallel()
	p := publisher(t, "replication: {origin: ebb}\nrules: [{name: orders, table: orders, age: at, keep: 90d, action: delete}]")
	p.Ebb(0, "migrate")
	role, url := p.Role()
	grants := regexp.MustCompile(`(GRANT|SELECT pg_replication_origin_create).*;`).FindAllString(p.Ebb(1, "doctor", "--role", role).Stdout, -1)
	p.Exec(strings.Join(grants, "\n"))
	p.Setenv("EBB_DATABASE_URL", url)
	p.Run(0, "--with-worker")
	require.EqualValues(t, 10, p.Int(`SELECT count(*) FROM orders`))
}

// PostgreSQL is the judge of each case.
func TestCheckFailsExactlyWhereAPublicationRefusesTheStatement(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, "", "")
	tables := []string{
		`CREATE TABLE t (id int PRIMARY KEY, at timestamptz, note text)`,
		`CREATE TABLE t (id int, at timestamptz, note text)`,
		`CREATE TABLE t (id int, at timestamptz, note text); ALTER TABLE t REPLICA IDENTITY FULL`,
		`CREATE TABLE t (id int, at timestamptz, note text, twice int GENERATED ALWAYS AS (2 * id) STORED); ALTER TABLE t REPLICA IDENTITY FULL`,
		`CREATE TABLE t (id int PRIMARY KEY, at timestamptz, note text) PARTITION BY HASH (id); CREATE TABLE part (note text, at timestamptz, id int NOT NULL);
			ALTER TABLE t ATTACH PARTITION part FOR VALUES WITH (MODULUS 1, REMAINDER 0)`,
	}
	publications := []string{"", "WHERE (id > 0)", "WHERE (note = '')", "(id, at)", "(at)"}
	var policy string
	refused := map[string]bool{}
	for i, table := range tables {
		for j, publication := range publications {
			for k, publish := range []string{"update", "delete"} {
				name := fmt.Sprintf("s%d%d%d", i, j, k)
				p.Exec(fmt.Sprintf(`BEGIN; CREATE SCHEMA %s; SET LOCAL search_path = %[1]s; %s;
					CREATE PUBLICATION %[1]s FOR TABLE t %[3]s WITH (publish = '%s', publish_via_partition_root); COMMIT`, name, table, publication, publish))
				policy += fmt.Sprintf("  - {name: %s_redact, table: %[1]s.t, age: at, keep: 9d, action: redact, set: {note: null}}\n", name)
				policy += fmt.Sprintf("  - {name: %s_delete, table: %[1]s.t, age: at, keep: 90d, action: delete}\n", name)
				for action, sql := range map[string]string{"_redact": "UPDATE %s.t SET note = NULL", "_delete": "DELETE FROM %s.t"} {
					_, err := p.Pool.Exec(t.Context(), fmt.Sprintf(sql, name))
					refused[name+action] = err != nil
				}
			}
		}
	}
	p.WritePolicy("rules:\n" + policy)
	foreseen := map[string]bool{}
	for _, rule := range p.Plan().Rules {
		foreseen[rule.Rule] = len(rule.Obstacles) > 0
	}
	require.Equal(t, refused, foreseen)
}
