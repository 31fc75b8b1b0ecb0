package upkeep

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/archive/search"
	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/reads"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
)

// doubt says why a hold cannot be evaluated on a segment.
type doubt string

func (d doubt) Error() string { return string(d) }

// hold is a hold, with what is needed to evaluate it on archived rows.
type hold struct {
	ledger.HoldRecord
	// columns are those of its table. There are none if that cannot be found.
	columns []search.LiveColumn
	// doubt is set if it can be evaluated on no segment.
	doubt doubt
	// database is where it is evaluated.
	database string
}

// inForce lists the holds that are in force in the ledger or in the archive's own record.
func (hs Holds) inForce(ctx context.Context, now time.Time) (holds []hold, err error) {
	records, err := ledger.New(hs.pool).HoldBook.HoldRecords(ctx)
	if err != nil {
		return nil, err
	}
	orphans, err := hs.reader.OrphanHolds(ctx)
	if err != nil {
		return nil, err
	}
	conditions, err := ledger.HoldsIfAny(ctx, hs.pool)
	if err != nil {
		return nil, err
	}
	database, err := ledger.LastingIdentity(ctx, hs.pool)
	if err != nil {
		return nil, err
	}
	for _, record := range slices.Concat(records, orphans) {
		// A restore's hold binds no archived row, and so neither does its stand-in.
		if record.LapsedBy(now) || record.IsStandIn() {
			continue
		}
		h := hold{HoldRecord: record, database: database}
		if h.columns, err = hs.reader.LiveColumnsByName(ctx, record.Table); err != nil {
			return nil, err
		}
		// A record in the archive is text from outside the database.
		_, notSQL := policy.ParseFragment(record.Where, policy.Position{})
		broken := slices.IndexFunc(conditions, func(c ledger.HoldCondition) bool { return c.Name == record.Name && c.Broken != "" })
		readsOthers, err := hs.readsOtherRows(ctx, record.Where)
		switch {
		case err != nil:
			return nil, err
		case broken >= 0:
			h.doubt = doubt(conditions[broken].Broken)
		case len(h.columns) == 0:
			h.doubt = "its table cannot be found"
		case notSQL != nil:
			h.doubt = "its condition is not one SQL expression"
		case readsOthers:
			h.doubt = "its condition reads other rows, which may have left the database"
		}
		holds = append(holds, h)
	}
	return holds, nil
}

// readsOtherRows goes by the text, since the hold's table may be gone. A table that it names may be gone too.
func (hs Holds) readsOtherRows(ctx context.Context, sql string) (found bool, err error) {
	if named := reads.NamesTable(sql); named || !reads.MayReadOtherRows(sql) {
		return named, nil
	}
	err = postgres.ReadWithRetries(ctx, hs.pool, func(tx pgx.Tx) error {
		read, err := reads.New(tx, catalog.New(tx)).OfText(ctx, sql, "")
		found = len(read.Sources) > 0
		return err
	})
	return found, err
}

// matches reports whether a hold is true of any row of a segment. The error is a doubt if that cannot be known.
func (hs Holds) matches(ctx context.Context, h hold, m *format.Manifest) (bool, error) {
	for _, table := range m.Tables {
		if rows, err := hs.heldRows(ctx, h, m, table); rows.Count() > 0 || err != nil {
			return err == nil, err
		}
	}
	return false, nil
}

// heldRows returns the rows of one archived table of which a hold is true, or a doubt.
func (hs Holds) heldRows(ctx context.Context, h hold, m *format.Manifest, table format.Table) (format.RowSet, error) {
	if table.Rows == 0 {
		return nil, nil
	}
	present, err := hs.currentName(ctx, h, m, table)
	if err != nil {
		return nil, err
	}
	if bound, err := hs.binds(ctx, h, m, table, present); err != nil || !bound {
		return nil, err
	}
	if h.doubt != "" {
		return nil, h.doubt
	}
	return hs.evaluateHold(ctx, h, table, present != nil)
}

// currentName follows an archived table by its OID. It returns nil where that leads nowhere.
func (hs Holds) currentName(ctx context.Context, h hold, m *format.Manifest, table format.Table) (name *ledger.HeldTable, err error) {
	if m.Database != h.database || table.OID == 0 {
		return nil, nil
	}
	err = hs.pool.QueryRow(ctx, `
		SELECT (SELECT jsonb_build_object('schema', nspname, 'name', relname) FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
			WHERE c.oid = $1 AND relkind IN ('r', 'p'))`, table.OID).Scan(&name)
	return name, err
}

// binds reports whether an archived table is the hold's, or may be that one under an earlier name.
func (hs Holds) binds(ctx context.Context, h hold, m *format.Manifest, table format.Table, present *ledger.HeldTable) (bool, error) {
	if len(h.columns) == 0 || slices.Contains(h.Binds, ledger.HeldTable{Schema: table.Schema, Name: table.Name}) {
		return true, nil
	}
	if present != nil {
		return slices.Contains(h.Binds, *present), nil
	}
	var nameGone bool
	if err := hs.pool.QueryRow(ctx, `SELECT to_regclass(format('%I.%I', $1::text, $2::text)) IS NULL`, table.Schema, table.Name).Scan(&nameGone); err != nil {
		return false, err
	}
	sameRule, err := hs.ruleTouchesHeldTable(ctx, m.Rule, h)
	var shared int
	for _, column := range h.columns {
		if _, ok := table.Places(column.Name); ok {
			shared++
		}
	}
	alike := 2*shared >= len(table.Columns)
	return nameGone && (sameRule || alike) || sameRule && shared == len(table.Columns), err
}

// ruleTouchesHeldTable reports whether a rule names one of a hold's tables, or has ever run on one.
func (hs Holds) ruleTouchesHeldTable(ctx context.Context, name string, h hold) (bool, error) {
	rule := hs.policy.Rule(name)
	for _, held := range h.Binds {
		if rule != nil && rule.NamesTable(held.Schema, held.Name) {
			return true, nil
		}
		if had, err := ledger.HadTable(ctx, hs.pool, name, held.Schema, held.Name); had || err != nil {
			return had, err
		}
	}
	return false, nil
}
