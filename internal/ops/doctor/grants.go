package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/dbschema"
	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/resolve"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
)

// needs collects what a role must be able to do. It goes by the catalog alone, since a role that
// lacks its grants cannot plan.
type needs struct {
	tx      pgx.Tx
	catalog *catalog.Catalog
	role    string
	// Each privilege is wanted on the relation at the same index. "OWNER" and "CREATE", which is
	// on its schema, are among them.
	relations  []uint32
	privileges []string
	// others start the statements that grant what the role lacks besides.
	others []string
}

func (n *needs) add(relation uint32, privileges ...string) {
	for _, privilege := range privileges {
		n.relations, n.privileges = append(n.relations, relation), append(n.privileges, privilege)
	}
}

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

func (n *needs) forRule(ctx context.Context, rule policy.Rule) error {
	table, err := resolve.Table(ctx, n.catalog, rule.Table)
	if err != nil {
		return err
	}
	for _, fragment := range rule.Fragments() {
		if err := n.forSQL(ctx, fragment.SQL); err != nil {
			return err
		}
	}
	n.add(table.OID, "SELECT")
	if rule.Keep.Forever {
		return nil
	}
	for _, field := range rule.Search {
		if err := n.forSQL(ctx, field.Value.SQL); err != nil {
			return err
		}
	}
	if rule.Redacts() {
		return n.forRedaction(ctx, table, rule)
	}
	for _, leaf := range table.Leaves() {
		n.add(leaf.OID, "SELECT", "UPDATE", "DELETE")
	}
	for _, name := range rule.Unlink {
		unlinked, err := resolve.Table(ctx, n.catalog, name)
		if err != nil {
			return err
		}
		n.add(unlinked.OID, "SELECT", "UPDATE")
	}
	if rule.Tombstone != nil {
		if err := n.forTombstone(ctx, rule.Tombstone.Table); err != nil {
			return err
		}
	}
	return n.forUnit(ctx, table, rule.Children, rule)
}

func (n *needs) forTable(ctx context.Context, table *catalog.Table, rule policy.Rule) error {
	n.add(table.OID, "SELECT", "UPDATE", "DELETE")
	if rule.To != "" {
		if err := n.forTarget(ctx, table, rule.To); err != nil {
			return err
		}
	}
	for _, key := range table.Inbound {
		n.add(key.From, "SELECT")
	}
	if rule.SwitchAbove > 0 { // a twin is made beside the table, with its foreign keys
		n.add(table.OID, "CREATE")
		if err := n.addFound(ctx, []string{"REFERENCES"}, `SELECT confrelid FROM pg_constraint WHERE conrelid = $1 AND contype = 'f'`, table.OID); err != nil {
			return err
		}
	}
	owned := rule.DropPartitions || rule.SwitchAbove > 0 || rule.Maintain != policy.Maintain{}
	for i := 0; owned && i < len(table.Members); i++ {
		n.add(table.Members[i].OID, "OWNER")
	}
	return nil
}

func (n *needs) forUnit(ctx context.Context, table *catalog.Table, children []policy.Child, rule policy.Rule) (err error) {
	var cascaded []*catalog.Table
	if rule.Cascade {
		if cascaded, err = n.catalog.Cascade(ctx, table); err != nil {
			return err
		}
	}
	for _, each := range append(cascaded, table) {
		if err := n.forTable(ctx, each, rule); err != nil {
			return err
		}
	}
	for _, child := range children {
		if child.Where != nil {
			if err := n.forSQL(ctx, child.Where.SQL); err != nil {
				return err
			}
		}
		found, err := resolve.Table(ctx, n.catalog, child.Table)
		if err != nil {
			return err
		}
		if err := n.forUnit(ctx, found, child.Children, rule); err != nil {
			return err
		}
	}
	return nil
}

func (n *needs) forTombstone(ctx context.Context, name policy.TableName) error {
	table, err := resolve.Table(ctx, n.catalog, name)
	if err != nil {
		return err
	}
	n.add(table.OID, "INSERT")
	return n.addFound(ctx, []string{"USAGE"}, `
		SELECT s.oid FROM pg_attrdef a JOIN pg_depend d ON d.classid = 'pg_attrdef'::regclass AND d.objid = a.oid
		JOIN pg_class s ON d.refclassid = 'pg_class'::regclass AND s.oid = d.refobjid WHERE a.adrelid = $1 AND s.relkind = 'S'`, table.OID)
}

func (n *needs) addFound(ctx context.Context, privileges []string, sql string, args ...any) error {
	rows, _ := n.tx.Query(ctx, sql, args...)
	relations, err := pgx.CollectRows(rows, pgx.RowTo[uint32])
	for _, relation := range relations {
		n.add(relation, privileges...)
	}
	return err
}

// forSQL asks to read the tables that a fragment names. It cannot see into functions.
func (n *needs) forSQL(ctx context.Context, sql string) error {
	relations, err := resolve.TablesNamedIn(ctx, n.tx, sql, postgres.TenantOf(ctx).Schema)
	for _, relation := range relations {
		n.add(relation, "SELECT")
	}
	return err
}

// forLedger also covers the tables that holds read, once the ledger shows them.
func (n *needs) forLedger(ctx context.Context) (grants []string, err error) {
	var tables, denied int
	var mayCreate, seesHolds bool
	err = n.tx.QueryRow(ctx, `
		SELECT count(*), count(*) FILTER (WHERE NOT (has_schema_privilege($1::name, n.oid, 'USAGE')
				AND (SELECT bool_and(has_table_privilege($1::name, c.oid, p)) FROM unnest('{SELECT,INSERT,UPDATE,DELETE}'::text[]) p))),
			has_database_privilege($1::name, current_database(), 'CREATE')
				OR EXISTS (SELECT FROM pg_namespace WHERE nspname = 'ebb' AND has_schema_privilege($1::name, oid, 'CREATE')),
			coalesce(bool_or(c.relname = 'hold' AND has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'SELECT')), false)
		FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE n.nspname = 'ebb' AND c.relkind = 'r'`, n.role).
		Scan(&tables, &denied, &mayCreate, &seesHolds)
	if err != nil {
		return nil, err
	}
	if denied > 0 || tables == 0 && !mayCreate {
		grants = []string{
			fmt.Sprintf("GRANT USAGE ON SCHEMA ebb TO %s;", grantee),
			fmt.Sprintf("GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA ebb TO %s;", grantee),
		}
		if tables == 0 {
			grants = slices.Insert(grants, 0, "-- first create the ledger with the output of: ebb migrate --print")
		}
	}
	if !seesHolds {
		return grants, nil
	}
	var conditions string
	if err := n.tx.QueryRow(ctx, `SELECT coalesce(string_agg(condition, ' '), '') FROM ebb.hold WHERE released_at IS NULL`).Scan(&conditions); err != nil {
		return nil, err
	}
	return grants, n.forSQL(ctx, conditions)
}
