package doctor

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/dbschema"
	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/policy"
)

func missingGrants(ctx context.Context, e *Exam) (findings []Finding, err error) {
	findings = []Finding{}
	err = e.read(ctx, func(tx pgx.Tx) error {
		var role string
		err := tx.QueryRow(ctx, `SELECT quote_ident(rolname) FROM pg_roles WHERE rolname = $1`, e.Role).Scan(&role)
		if errors.Is(err, pgx.ErrNoRows) {
			return policy.Position{}.Errorf("there is no role %q: create it first", e.Role)
		}
		if err != nil {
			return err
		}
		n := &needs{tx: tx, catalog: catalog.New(tx), role: e.Role}
		schemas, err := catalog.Schemas(ctx, tx)
		if err != nil {
			return err
		}
		if err := n.forSubjects(ctx, schemas, e.Policy.Subjects); err != nil {
			return err
		}
		grants, err := n.missing(ctx, e.Policy)
		if err != nil {
			return err
		}
		for i := range grants {
			grants[i] = strings.ReplaceAll(grants[i], grantee, role)
		}
		if len(grants) > 0 {
			findings = append(findings, Finding{
				Check: "grants", Severity: Problem, Subject: "role " + role, Summary: "it lacks privileges that the policy needs",
				Evidence: "the catalog shows none of those below for it", Remedy: strings.Join(grants, "\n"),
			})
		}
		hidden, err := n.hiddenRows(ctx, role)
		findings = append(findings, hidden...)
		return err
	})
	return findings, err
}

// hiddenRows finds the needed tables whose row-level security applies to another role than the connection's.
// For the connection's own role, planning finds them.
func (n *needs) hiddenRows(ctx context.Context, role string) (findings []Finding, _ error) {
	rows, _ := n.tx.Query(ctx, `
		SELECT format('%s.%I', relnamespace::regnamespace, relname) FROM pg_class, pg_roles
		WHERE pg_class.oid = ANY($2::oid[]) AND rolname = $1 AND rolname <> current_user AND relrowsecurity AND NOT rolsuper AND NOT rolbypassrls
			AND (relforcerowsecurity OR NOT pg_has_role(rolname, relowner, 'USAGE')) ORDER BY 1`, n.role, n.relations)
	tables, err := pgx.CollectRows(rows, pgx.RowTo[string])
	for _, table := range tables {
		findings = append(findings, Finding{
			Check: "obstacle", Severity: Problem, Subject: "role " + role, Summary: "it cannot run the rules that need " + table,
			Evidence: "row-level security hides rows of " + table + " from it", Remedy: "ALTER ROLE " + role + " BYPASSRLS;",
		})
	}
	return findings, err
}

// grantee stands for the role in a statement. No name can hold it.
const grantee = "\x00"

func (n *needs) missing(ctx context.Context, p *policy.Policy) ([]string, error) {
	watchesReplicas := false
	for _, rule := range p.Rules {
		// A table that is gone needs no grant, and the check for broken rules tells of it.
		err := n.forRule(rule.In(ctx), rule)
		if _, broken := errors.AsType[*policy.Error](err); err != nil && !broken {
			return nil, err
		}
		watchesReplicas = watchesReplicas || rule.Pace.MaxReplicaLag > 0
	}
	for _, schema := range dbschema.Stores() {
		if store := p.Store(schema.Name()); store != nil {
			err := n.addFound(ctx, append([]string{"SELECT", "INSERT", "UPDATE", "DELETE"}, store.Privileges...), `
				SELECT c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE n.nspname = $1 AND c.relkind IN ('r', 'p')`, schema.Schema())
			if err != nil {
				return nil, err
			}
		}
	}
	grants, err := n.forLedger(ctx)
	if err != nil {
		return nil, err
	}
	if p.Replication.Origin != "" {
		rows, _ := n.tx.Query(ctx, `
			SELECT format('SELECT pg_replication_origin_create(%L);', $2::text) WHERE NOT EXISTS (SELECT FROM pg_replication_origin WHERE roname = $2)
			UNION ALL SELECT 'GRANT EXECUTE ON FUNCTION ' || name FROM unnest(string_to_array($3, ', ')) AS name
			WHERE NOT has_function_privilege($1::name, name, 'EXECUTE')`, n.role, p.Replication.Origin, plan.OriginFunctions)
		statements, err := pgx.CollectRows(rows, pgx.RowTo[string])
		if err != nil {
			return nil, err
		}
		for _, statement := range statements {
			if strings.HasPrefix(statement, "GRANT") {
				statement += " TO " + grantee + ";"
			}
			grants = append(grants, statement)
		}
	}
	rows, _ := n.tx.Query(ctx, missingSQL, n.role, n.relations, n.privileges, watchesReplicas)
	starts, err := pgx.CollectRows(rows, pgx.RowTo[string])
	for _, start := range append(starts, slices.Compact(slices.Sorted(slices.Values(n.others)))...) {
		grants = append(grants, start+" TO "+grantee+";")
	}
	return grants, err
}

const missingSQL = `
WITH need AS (
	SELECT DISTINCT c.oid, relnamespace, relowner, relkind, privilege, format('%s.%I', relnamespace::regnamespace, relname) AS name
	FROM unnest($2::oid[], $3::text[]) AS u(oid, privilege) JOIN pg_class c USING (oid)
)
SELECT statement FROM (
	SELECT 1, format('GRANT USAGE ON SCHEMA %s', relnamespace::regnamespace) FROM need WHERE NOT has_schema_privilege($1::name, relnamespace, 'USAGE')
	UNION SELECT 1, format('GRANT CREATE ON SCHEMA %s', relnamespace::regnamespace) FROM need
		WHERE privilege = 'CREATE' AND NOT has_schema_privilege($1::name, relnamespace, 'CREATE')
	UNION SELECT 2, format('GRANT %s ON %s%s', string_agg(privilege, ', ' ORDER BY array_position('{SELECT,INSERT,UPDATE}'::text[], privilege), privilege),
			CASE relkind WHEN 'S' THEN 'SEQUENCE ' END, name) FROM need
		WHERE NOT CASE WHEN privilege IN ('OWNER', 'CREATE') THEN true
			WHEN relkind = 'S' THEN has_sequence_privilege($1::name, oid, privilege)
			WHEN privilege = 'UPDATE' THEN has_any_column_privilege($1::name, oid, privilege)
			ELSE has_table_privilege($1::name, oid, privilege) END
		GROUP BY name, relkind
	UNION SELECT 3, format('ALTER TABLE %s OWNER', name) FROM need
		WHERE privilege = 'OWNER' AND NOT pg_has_role($1::name, relowner, 'USAGE') AND (SELECT rolsuper FROM pg_roles WHERE oid = relowner)
	UNION SELECT 3, format('GRANT %s', relowner::regrole) FROM need
		WHERE privilege = 'OWNER' AND NOT pg_has_role($1::name, relowner, 'USAGE') AND NOT (SELECT rolsuper FROM pg_roles WHERE oid = relowner)
	UNION SELECT 4, 'GRANT pg_read_all_stats' WHERE $4 AND NOT pg_has_role($1::name, 'pg_read_all_stats', 'USAGE')
) AS missing(step, statement) ORDER BY step, statement`
