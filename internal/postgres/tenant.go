package postgres

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5/pgtype"
)

// Tenant is one of many schemas that have the same tables. The zero value is none.
type Tenant struct {
	Schema string
	// Pattern is a regular expression for the schemas of all tenants.
	Pattern string
}

type tenantKey struct{}

// InTenant makes each transaction under the context look for names in the tenant's schema first, and in no other tenant's.
func InTenant(ctx context.Context, tenant Tenant) context.Context {
	return context.WithValue(ctx, tenantKey{}, tenant)
}

// TenantOf returns what InTenant was given.
func TenantOf(ctx context.Context) Tenant {
	tenant, _ := ctx.Value(tenantKey{}).(Tenant)
	return tenant
}

// A schema with an extension stays in the path, or a comparison could quietly use another type's operator.
const tenantSettings = `
SELECT set_config('ebb.tenant', %[1]s, true), set_config('search_path', array_to_string(quote_ident(%[1]s) || ARRAY(
	SELECT quote_ident(name) FROM unnest(current_schemas(false)) AS name WHERE name::text !~ %[2]s
		OR EXISTS (SELECT FROM pg_extension JOIN pg_namespace n ON n.oid = extnamespace WHERE nspname = name)), ', '), true)`

// statement is for a pipeline.
func (t Tenant) statement() Typed {
	return Typed{SQL: fmt.Sprintf(tenantSettings, "$1", "$2"), Args: []any{t.Schema, t.Pattern}, Types: []uint32{pgtype.TextOID, pgtype.TextOID}}
}

// afterSettings goes at the end of the text that begins a transaction. The server reads all of that text before
// standard_conforming_strings is set, so the names travel as hexadecimal.
func (t Tenant) afterSettings() string {
	if t.Schema == "" {
		return ""
	}
	const text = "convert_from(decode('%x', 'hex'), 'UTF8')"
	return ";" + fmt.Sprintf(tenantSettings, fmt.Sprintf(text, t.Schema), fmt.Sprintf(text, t.Pattern))
}

// TypeNameSQL is format_type, but it also writes the schema of a tenant's own type, so that the name holds outside the tenant.
func TypeNameSQL(oid, modifier string) string {
	return fmt.Sprintf(`concat((SELECT format('%%I.', nspname) FROM pg_type named JOIN pg_namespace home ON home.oid = typnamespace
		WHERE named.oid = %[1]s AND nspname = current_setting('ebb.tenant', true) AND pg_type_is_visible(named.oid)), format_type(%[1]s, %[2]s))`, oid, modifier)
}
