package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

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
	if !rule.Ahead.Every.IsZero() {
		n.add(table.OID, "CREATE")
		for _, member := range table.Members {
			n.add(member.OID, "OWNER")
		}
	}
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
	for _, tombstone := range rule.Tombstones() {
		if err := n.forTombstone(ctx, tombstone.Table); err != nil {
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
	relations, err := resolve.TablesNamed(ctx, n.tx, sql, postgres.TenantOf(ctx).Schema)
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
	if err := n.tx.QueryRow(ctx, `SELECT coalesce(string_agg(condition, '; '), '') FROM ebb.hold WHERE released_at IS NULL`).Scan(&conditions); err != nil {
		return nil, err
	}
	return grants, n.forSQL(ctx, conditions)
}

// forSubjects asks for what the rules would need that do the same to each of their tables.
func (n *needs) forSubjects(ctx context.Context, schemas []string, subjects []policy.Subject) error {
	for _, subject := range subjects {
		for _, at := range subject.ForSchemas(schemas).Appearances {
			for _, rule := range at.AsRules() {
				// The check for broken subjects tells of a table that is gone.
				err := n.forRule(ctx, rule)
				if _, broken := errors.AsType[*policy.Error](err); err != nil && !broken {
					return err
				}
			}
		}
	}
	return nil
}
