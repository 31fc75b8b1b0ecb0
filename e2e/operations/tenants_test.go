package operations_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/archive/search"
	"github.com/ebb/ebb/internal/engine/survey"
	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/internal/testkit/ebbtest"
	"github.com/ebb/ebb/job"
)

type tenants struct {
	*ebbtest.Project
	t *testing.T
}

// newTenants sets up the example, or its tables with other rules.
func newTenants(t *testing.T, sql string, rules ...string) tenants {
	t.Parallel()
	tables, err := os.ReadFile("../../examples/tenants.sql")
	require.NoError(t, err)
	policy, err := os.ReadFile("../../examples/tenants.yaml")
	require.NoError(t, err)
	if rules != nil {
		policy = []byte("rules: [" + strings.Join(rules, ", ") + "]")
	}
	return tenants{ebbtest.New(t, string(tables)+sql, string(policy)), t}
}

// requireIDs compares the rows of one table in several schemas.
func (p tenants) requireIDs(table string, want map[string]string) {
	p.t.Helper()
	got := map[string]string{}
	for schema := range want {
		got[schema] = p.Text(`SELECT coalesce(string_agg(id::text, ' ' ORDER BY id), '') FROM ` + postgres.Ident(schema, table))
	}
	require.Equal(p.t, want, got, table)
}

func reportOn(t *testing.T, report job.Report, name string) job.RuleReport {
	t.Helper()
	for _, rule := range report.Rules {
		if rule.Rule == name {
			return rule
		}
	}
	require.Failf(t, "the report lacks a rule", "%s is not in %+v", name, report.Rules)
	return job.RuleReport{}
}

const (
	allIDs       = "10 100 400"
	tenantEvents = `{name: events, schemas: tenant_*, table: events, age: at, keep: 30d, action: delete`
)

func TestExampleTenants(t *testing.T) {
	const odd = `tenant_Ö'. "x"/..`
	p := newTenants(t, `
		CALL add_tenant($$`+odd+`$$, 30);
		CALL add_tenant('others', 1);
		CREATE TABLE settings AS SELECT 1 AS keep_days;
		CREATE TABLE tickets (id int)`)
	require.Regexp(t, `tickets \(4 schemas\) +│ archive +│ tickets +│ +7 `, p.Ebb(0, "plan").Stdout)
	p.Ebb(0, "hold", "add", "case", "--table", "tenant_acme.tickets", "--where", "id = 100")
	p.Ebb(0, "hold", "add", "shared", "--table", "tickets", "--where", "id = 400")

	require.Len(t, p.Run(0, "--rule", "events.tenant_cafe").Rules, 1)
	p.requireIDs("events", map[string]string{"tenant_acme": allIDs, "tenant_cafe": "10"})
	require.Contains(t, p.Ebb(2, "run", "--rule", "events.tenant_none").Stderr, "check that the schema tenant_none exists")

	report := p.Run(0)
	p.requireIDs("events", map[string]string{"tenant_acme": "10", "tenant_bank": allIDs, odd: "10", "others": allIDs})
	p.requireIDs("tickets", map[string]string{"tenant_acme": "10 100", "tenant_bank": "10", "tenant_cafe": "10 100", odd: "10", "others": allIDs})
	require.Equal(t, []string{"100|tenant_bank", "400|tenant_bank"}, p.Archived("tenant_bank.replies", "ticket_id, body"))
	require.EqualValues(t, 1, reportOn(t, report, "tickets.tenant_acme").Kept.Held)
	require.Equal(t, job.TableReport{Table: "replies", Deleted: 6, Archived: 6}, report.Templates[1].Tables[1])
	require.Regexp(t, `tickets \(4 schemas\).*keeping up`, p.Ebb(0, "status", "--check").Stdout)
	p.Ebb(0, "archive", "verify")
	require.EqualValues(t, 6, ebbtest.Decode[search.Listing](t, p.Ebb(0, "archive", "list", "--rule", "tickets", "--json")).Units)

	require.Contains(t, p.Ebb(2, "restore", "--with-worker", "--rule", "tickets", "--from", "2000-01-01").Stderr, "--rule tickets.SCHEMA")
	p.Exec(`CREATE FUNCTION tenant_bank.note() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO events VALUES (-NEW.id, now()); RETURN NEW; END';
		CREATE TRIGGER note AFTER INSERT ON tenant_bank.tickets FOR EACH ROW EXECUTE FUNCTION tenant_bank.note()`)
	p.Ebb(0, "restore", "--with-worker", "--rule", "tickets.tenant_bank", "--match", "state=closed")
	p.requireIDs("tickets", map[string]string{"tenant_acme": "10 100", "tenant_bank": allIDs})
	p.requireIDs("events", map[string]string{"tenant_bank": "-400 -100 " + allIDs})
	p.Ebb(0, "restore", "--with-worker", "--rule", "tickets.tenant_cafe", "--match", "id=400", "--into", "looked_at")
	p.requireIDs("tickets", map[string]string{"tenant_cafe": "10 100", "looked_at": "400"})

	// The tenant with the exception takes another name, and a template must not take its rows.
	p.Exec(`ALTER SCHEMA tenant_bank RENAME TO tenant_bank2; INSERT INTO tenant_acme.events VALUES (50, '2020-01-01')`)
	require.Contains(t, p.Ebb(2, "run", "--with-worker").Stderr, `there is no schema "tenant_bank"`)
	require.Contains(t, reportOn(t, p.Run(1, "--keep-going"), "events.tenant_bank2").Reason, `might be that of rule "bank-events"`)
	p.requireIDs("events", map[string]string{"tenant_acme": "10", "tenant_bank2": "-400 -100 " + allIDs})
}

func TestATenantFailsAloneAndMayComeOrGo(t *testing.T) {
	p := newTenants(t, `
		CALL add_tenant('tenant_dive', 30);
		CREATE TABLE settings (keep_days int);
		DROP TABLE tenant_bank.settings;
		ALTER TABLE tenant_cafe.events RENAME at TO logged_at`,
		tenantEvents+`, unless: "exists (select from settings where keep_days > 99)"}`,
		`{name: tickets, schemas: tenant_*, table: tickets, age: updated_at, keep: 30d, action: delete, children: [{table: replies}], after: events}`)
	require.Contains(t, p.Ebb(1, "plan").Stdout, "events.tenant_cafe would fail")

	gate := p.Gate("DELETE", "tenant_acme.events", "true")
	run := p.StartRun()
	gate.Await()
	p.Exec(`DROP SCHEMA tenant_dive CASCADE; CALL add_tenant('tenant_east', 30)`)
	gate.Open()
	report := ebbtest.Decode[job.Report](t, run.Wait(1))
	p.requireIDs("events", map[string]string{"tenant_acme": "10", "tenant_bank": allIDs, "tenant_cafe": allIDs, "tenant_east": allIDs})
	p.requireIDs("tickets", map[string]string{"tenant_acme": "10", "tenant_cafe": allIDs})
	require.Contains(t, reportOn(t, report, "events.tenant_bank").Reason, "would read public.settings")
	require.Equal(t, job.StatusUnfinished, reportOn(t, report, "tickets.tenant_cafe").Status)
	require.Equal(t, job.StatusCompleted, reportOn(t, report, "events.tenant_dive").Status)

	p.Exec(`CREATE TABLE tenant_bank.settings (keep_days int)`)
	text := p.Ebb(1, "run", "--with-worker").Stdout
	require.Contains(t, text, "events (4 schemas): completed in 3")
	require.Contains(t, text, `events.tenant_cafe failed: `)
	require.NotContains(t, text, "tenant_acme")
	p.requireIDs("events", map[string]string{"tenant_bank": "10", "tenant_east": "10"})
}

func TestATenantsTableThatGoesInMidRunIsNotReplacedByASharedOne(t *testing.T) {
	p := newTenants(t, `CREATE TABLE settings (keep_days int); CALL add_tenant('tenant_dive', 365)`,
		tenantEvents+`, unless: "exists (select from settings where keep_days > 99)"}`)
	gate := p.Gate("DELETE", "tenant_acme.events", "true")
	run := p.StartRun()
	gate.Await()
	p.Exec(`ALTER TABLE tenant_cafe.settings RENAME TO options`)
	gate.Open()
	run.Status()
	p.requireIDs("events", map[string]string{"tenant_bank": "10", "tenant_cafe": allIDs, "tenant_dive": allIDs})
	run.Wait(1)
}

func TestRulesThatCouldCrossTenantsAreRefused(t *testing.T) {
	p := newTenants(t, `CREATE TABLE events (id int, at timestamptz); CREATE TABLE settings (keep_days int)`)
	for rules, want := range map[string]string{
		tenantEvents + `, unless: "exists (select from tenant_acme.settings)"}`:                                                                    "which is another tenant's",
		strings.Replace(tenantEvents, "table: events", "table: event", 1) + "}":                                                                    "narrow the rule's schemas",
		tenantEvents + `}, {name: all, table: events, age: at, keep: 1d, action: delete, children: [{table: tenant_acme.events, join: {id: id}}]}`: "belongs to a tenant",
		tenantEvents + `}, {name: all, table: events, keep: forever, children: [{table: tenant_bank.events, join: {id: id}}]}`:                     "both have rows of tenant_bank.events",
	} {
		p.WritePolicy("rules: [" + rules + "]")
		planning := p.Start("plan")
		require.NotZero(t, planning.Status(), rules)
		require.Contains(t, planning.Output().Stdout+planning.Output().Stderr, want)
	}

	p.WritePolicy("rules: [" + tenantEvents + "}]")
	require.Contains(t, p.Ebb(0, "hold", "add", "vague", "--table", "tenant_acme.events", "--where", "not exists (select from settings)").Stderr,
		"meant public.settings, and now means tenant_acme.settings")
	p.Run(1)
	p.Exec(`UPDATE ebb.hold SET meaning = NULL`) // as the first release left it
	p.Run(1)
	p.requireIDs("events", map[string]string{"tenant_acme": allIDs, "tenant_bank": "10"})

	p.WritePolicy("rules: [" + strings.Replace(tenantEvents, "tenant_*", "tenants_*", 1) + "}]")
	require.Contains(t, p.Ebb(1, "status", "--check").Stdout, "no schema matches tenants_*")
}

func TestDoctorsGrantsAreEnoughForEachTenant(t *testing.T) {
	p := newTenants(t, "")
	p.Ebb(0, "migrate")
	role, url := p.Role()
	var remedy string
	for line := range strings.Lines(p.Ebb(1, "doctor", "--role", role).Stdout) {
		if at := strings.Index(line, "GRANT "); at >= 0 {
			remedy += line[at:]
		}
	}
	require.Contains(t, remedy, fmt.Sprintf("GRANT SELECT ON tenant_cafe.settings TO %s;", role))
	p.Exec(remedy)
	p.Run(0, "--database-url", url)
	p.requireIDs("tickets", map[string]string{"tenant_acme": "10", "tenant_cafe": "10 100"})
}

func TestEachTenantMovesUnlinksAndSwitchesInItsOwnSchema(t *testing.T) {
	p := newTenants(t, `
		CREATE TABLE gone (id int, tenant text DEFAULT current_setting('ebb.tenant'));
		DO $$ DECLARE name text; BEGIN FOREACH name IN ARRAY '{tenant_acme,tenant_bank,tenant_cafe}'::text[] LOOP
			EXECUTE format('CREATE TABLE %1$I.notes (id int, ticket int REFERENCES %1$I.tickets ON DELETE SET NULL); INSERT INTO %1$I.notes VALUES (1, 400)', name);
		END LOOP; END $$;
		CREATE TABLE was AS SELECT 'tenant_bank.events'::regclass::oid`,
		tenantEvents+`, switch: {above: 10%}}`,
		`{name: tickets, schemas: [tenant_a*, tenant_bank], table: tickets, age: updated_at, keep: 200d, action: move, to: old_*, `+
			`children: [{table: replies}], unlink: notes, tombstone: {table: public.gone, columns: {id: id}}}`)
	require.NoError(t, os.WriteFile(p.Path("earlier.yaml"), []byte("rules: ["+tenantEvents+`, unless: "exists (select from settings where keep_days > 99)"}]`), 0o600))
	require.Contains(t, p.Plan("--against", "earlier.yaml").Against.Rows, survey.Shift{Table: "tenant_cafe.events", Before: "keep", After: "delete", Rows: 2})

	require.EqualValues(t, 2, p.Run(0).Templates[1].Unlinked)
	p.requireIDs("tickets", map[string]string{"tenant_acme": "10 100", "tenant_cafe": allIDs, "old_tenant_acme": "400", "old_tenant_bank": "400"})
	require.Equal(t, "tenant_bank", p.Text(`SELECT string_agg(body, ' ') FROM old_tenant_bank.replies`))
	require.Equal(t, "(,400)", p.Text(`SELECT (a.ticket, c.ticket)::text FROM tenant_acme.notes a, tenant_cafe.notes c`))
	require.Equal(t, []string{"tenant_acme", "tenant_bank"}, p.Sorted(`SELECT tenant FROM gone`))
	p.requireIDs("events", map[string]string{"tenant_acme": "10", "tenant_bank": "10"})
	require.Zero(t, p.Int(`SELECT count(*) FROM was WHERE oid = 'tenant_bank.events'::regclass`), "the table was switched")
}

func TestTheArchiveOfATenantThatHasGoneKeepsTheTemplatesPeriod(t *testing.T) {
	p := newTenants(t, "")
	keep := func(period, grace string) {
		p.WritePolicy("archive: {url: archive, grace: " + grace + ", keep: " + period + "}\nrules: [" + strings.Replace(tenantEvents, "delete", "archive", 1) + "}]")
	}
	keep("5y", "0")
	p.Run(0)
	p.Exec(`DROP SCHEMA tenant_bank CASCADE`)
	p.Run(0)
	require.Len(t, p.Archived("tenant_bank.events", "id"), 2)
	// A shorter period must be confirmed. The grace leaves the removal to the next run.
	keep("50d", "1d")
	p.Ebb(0, "archive", "expire", "--rule", "events")
	require.Len(t, p.Archived("*.events", "id"), 6)
	keep("50d", "0")
	p.Run(0)
	require.Empty(t, p.Archived("*.events", "id"))
}

func TestARenamedTenantsRowsAreNotRestoredToTheNextOfItsName(t *testing.T) {
	p := newTenants(t, "")
	p.WritePolicy("archive: {url: archive}\nrules: [" + strings.Replace(tenantEvents, "delete", "archive", 1) + "}]")
	p.Run(0, "--rule", "events.tenant_bank")
	p.Exec(`ALTER SCHEMA tenant_bank RENAME TO tenant_trust`)
	require.Contains(t, p.Ebb(0, "archive", "search", "--rule", "events.tenant_trust").Stderr, "--rule events.tenant_bank")
	require.NotContains(t, p.Ebb(0, "archive", "search", "--rule", "events.tenant_acme").Stderr, "tenant_bank")

	restore := []string{"restore", "--with-worker", "--rule", "events.tenant_bank"}
	p.Ebb(0, append(restore, "--match", "id=100")...)
	p.Exec(`CREATE SCHEMA tenant_bank; CREATE TABLE tenant_bank.events (LIKE tenant_trust.events INCLUDING ALL)`)
	const follow = "tenant_bank.events=tenant_trust.events"
	require.Contains(t, p.Ebb(1, append(restore, "--all")...).Stderr, "--map "+follow)
	p.requireIDs("events", map[string]string{"tenant_bank": "", "tenant_trust": "10 100"})
	p.Ebb(0, append(restore, "--all", "--map", follow)...)
	p.requireIDs("events", map[string]string{"tenant_bank": "", "tenant_trust": allIDs})
}
