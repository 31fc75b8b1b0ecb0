package doctor

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
)

// MissingReadGrants lists, as SQL, what the connection's role lacks to plan a policy without running it.
func MissingReadGrants(ctx context.Context, pool *pgxpool.Pool, p *policy.Policy) (grants []string, err error) {
	err = postgres.Read(ctx, pool, statementTimeout, func(tx pgx.Tx) error {
		n := &needs{tx: tx, catalog: catalog.New(tx)}
		var role string
		var readsLedger bool
		err := tx.QueryRow(ctx, `
			SELECT current_user, quote_ident(current_user), coalesce(bool_and(has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'SELECT')), true)
			FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE nspname = 'ebb' AND relkind = 'r'`).Scan(&n.role, &role, &readsLedger)
		if err != nil {
			return err
		}
		if _, err := n.missing(ctx, p); err != nil {
			return err
		}
		reads := &needs{}
		for i, privilege := range n.privileges {
			if privilege == "SELECT" {
				reads.add(n.relations[i], privilege)
			}
		}
		rows, _ := tx.Query(ctx, missingSQL, n.role, reads.relations, reads.privileges, false)
		if grants, err = pgx.CollectRows(rows, pgx.RowTo[string]); !readsLedger {
			grants = append(grants, "GRANT USAGE ON SCHEMA ebb", "GRANT SELECT ON ALL TABLES IN SCHEMA ebb")
		}
		for i := range grants {
			grants[i] += " TO " + role + ";"
		}
		return err
	})
	return grants, err
}
