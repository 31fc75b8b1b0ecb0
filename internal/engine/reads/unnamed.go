package reads

import (
	"context"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/policy"
)

// unnamedCall is a function of the user's that SQL can call without naming it, through an operator, a cast or a domain's check, or as if it were a column.
type unnamedCall struct {
	// Sign is the operator, or "::" for a cast that must be asked for. It is "" for one that need not be, and "." for a function of a row.
	// A domain's check has both "::" and "variable", since any function may assign to one.
	Sign, Schema, Function string
}

// Functions in C, which most extensions' are, have no text that could name a table.
const unnamedSQL = `
SELECT sign, nspname::text, proname::text
FROM (SELECT oprname::text, oprcode::oid FROM pg_operator WHERE oid >= 16384
	UNION SELECT CASE castcontext WHEN 'i' THEN '' ELSE '::' END, castfunc FROM pg_cast WHERE oid >= 16384
	UNION SELECT unnest('{::,variable}'::text[]), refobjid FROM pg_constraint k JOIN pg_depend ON classid = 'pg_constraint'::regclass AND objid = k.oid
		WHERE contypid >= 16384 AND refclassid = 'pg_proc'::regclass
	UNION SELECT '.', p.oid FROM pg_proc p JOIN pg_type t ON t.oid = proargtypes[0] WHERE p.oid >= 16384 AND pronargs - pronargdefaults <= 1 AND typtype = 'c') AS calls(sign, function)
JOIN pg_proc p ON p.oid = function JOIN pg_namespace n ON n.oid = pronamespace JOIN pg_language l ON l.oid = prolang
WHERE lanname NOT IN ('c', 'internal') ORDER BY 1, 2, 3`

// followUnnamed follows each such function whose sign a passage has, whatever the types.
func (a *Analyzer) followUnnamed(ctx context.Context, t *text, p *passage, schemas string) error {
	if a.unnamed == nil {
		rows, _ := a.tx.Query(ctx, unnamedSQL)
		found, err := pgx.CollectRows(rows, pgx.RowToStructByPos[unnamedCall])
		if err != nil {
			return err
		}
		a.unnamed = &found
	}
	if len(*a.unnamed) == 0 {
		return nil
	}
	signs := policy.SignsIn(p.sql)
	if slices.ContainsFunc(p.names, func(name policy.Name) bool { return name.Use == policy.UseKeyword && name.Last() == "cast" }) {
		signs += " ::"
	}
	if p.inFunction {
		signs += " variable"
	}
	for _, call := range *a.unnamed {
		unstable := t.unstable
		asColumn := func(name policy.Name) bool { return name.Qualifier() != "" && name.Last() == call.Function }
		if call.Sign != "." && strings.Contains(signs, call.Sign) || call.Sign == "." && slices.ContainsFunc(p.names, asColumn) {
			if err := a.followCall(ctx, t, reference{true, call.Schema, call.Function, p.home, schemas}); err != nil {
				return err
			}
		}
		// That an operator or a cast is not immutable says little, since the sign may well be meant for other types.
		if call.Sign != "." {
			t.unstable = unstable
		}
	}
	return nil
}
