package partition

import (
	"fmt"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/postgres"
)

// Voucher spares an attach its scan, and unlike a plain CHECK it never rejects a row, however long it stays.
//
// It is a validated check that calls a function, which returns true. The transaction that attaches the table
// locks it, makes sure through an index that no row lies outside the bound, and redefines the function as that
// bound. PostgreSQL inlines the function and takes it for proof. No other transaction ever sees that definition.
type Voucher struct {
	Table catalog.Relation
	Key   Key
}

const voucherPrefix = "ebb_voucher_"

// Name is that of the function and of the check.
func (v Voucher) Name() string { return fmt.Sprintf("%s%d", voucherPrefix, v.Table.OID) }

func (v Voucher) function() string { return postgres.Ident(v.Table.Schema, v.Name()) }

func (v Voucher) define(body string) string {
	return fmt.Sprintf("CREATE OR REPLACE FUNCTION %s(anyelement) RETURNS boolean LANGUAGE sql IMMUTABLE PARALLEL SAFE AS %s",
		v.function(), postgres.Literal("SELECT "+body))
}

// Add needs ACCESS EXCLUSIVE on the table for a moment. It may be repeated.
func (v Voucher) Add() []string {
	return []string{
		v.Release(),
		fmt.Sprintf("GRANT EXECUTE ON FUNCTION %s TO PUBLIC", v.function()),
		fmt.Sprintf("ALTER TABLE %s DROP CONSTRAINT IF EXISTS %s, ADD CONSTRAINT %[2]s CHECK (%s(%s)) NOT VALID",
			v.Table.SQL(), v.Name(), v.function(), postgres.Ident(v.Key.Column)),
	}
}

// Validate reads the table, and lets the application in. It follows Add, in a transaction of its own.
func (v Voucher) Validate() string {
	return fmt.Sprintf("ALTER TABLE %s VALIDATE CONSTRAINT %s", v.Table.SQL(), v.Name())
}

// Outside is true of the rows that do not fit the range. An index on the key can find them.
func (k Key) Outside(r Range) string { return "NOT (" + k.Within(r) + ")" }

// Vouch makes PostgreSQL believe that all rows lie in the range. The caller must hold ACCESS EXCLUSIVE, must have
// found no row Outside it, and must Release or Drop the voucher before it commits.
func (v Voucher) Vouch(r Range) string { return v.define(v.Key.within("$1", r)) }

// vouchDefault is Vouch for a default partition. A null key fits one whatever its siblings' bounds are.
func (v Voucher) vouchDefault() string { return v.define("$1 IS NULL") }

// Release makes the check accept every row.
func (v Voucher) Release() string { return v.define("true") }

// Drop removes the function and the check. It needs ACCESS EXCLUSIVE on the table.
func (v Voucher) Drop() string {
	return fmt.Sprintf("DROP FUNCTION IF EXISTS %s(anyelement) CASCADE", v.function())
}
