package doctor

import (
	"context"
	"fmt"

	"github.com/ebb/ebb/dbschema"
)

func init() { checks = append(checks, Check{"ledger", olderLedger}, Check{"store", olderStores}) }

func olderLedger(ctx context.Context, e *Exam) ([]Finding, error) {
	if !e.olderLedger {
		return nil, nil
	}
	return e.pendingUpgrade(ctx, dbschema.Ledger, "the ledger", "the runs and the backlog were not examined")
}

func olderStores(ctx context.Context, e *Exam) (findings []Finding, _ error) {
	for _, set := range dbschema.Stores() {
		if e.Policy.Store(set.Name()) == nil {
			continue
		}
		found, err := e.pendingUpgrade(ctx, set, "the "+set.Name()+" store", "its rules may not fit yet")
		if err != nil {
			return findings, err
		}
		findings = append(findings, found...)
	}
	return findings, nil
}

// pendingUpgrade tells of a set that an earlier release installed. That is a problem only if the role cannot upgrade it.
func (e *Exam) pendingUpgrade(ctx context.Context, set dbschema.Set, subject, consequence string) ([]Finding, error) {
	version, err := set.Version(ctx, e.Pool)
	if err != nil || version == 0 || version == set.Latest() {
		return nil, err
	}
	var mayUpgrade bool
	err = e.Pool.QueryRow(ctx, `
		SELECT bool_and(pg_has_role($1::name, relowner, 'USAGE') AND has_schema_privilege($1::name, n.oid, 'CREATE'))
		FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE nspname = $2 AND relkind IN ('r', 'p')`, e.Role, set.Schema()).Scan(&mayUpgrade)
	if err != nil {
		return nil, err
	}
	finding := Finding{
		Severity: Advice, Subject: subject, Summary: "the next run or worker upgrades it",
		Evidence: fmt.Sprintf("it is at version %d of %d, so %s", version, set.Latest(), consequence),
		Remedy:   set.MigrateCommand() + "\nebb doctor",
	}
	if !mayUpgrade {
		finding.Severity, finding.Summary = Problem, "it must be upgraded before any run, and role "+e.Role+" may not do that"
		finding.Remedy = "have its owner apply the output of: " + set.MigrateCommand() + " --print"
	}
	return []Finding{finding}, nil
}
