package resolve

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
)

// Holds reads the holds, and marks those that are broken. It needs the transaction's Savepoint.
func Holds(ctx context.Context, tx pgx.Tx, tables *catalog.Catalog, past ledger.Past) ([]ledger.HoldCondition, error) {
	if !past.Readable {
		return nil, nil // such a role can still plan, and fails when it counts or removes a row
	}
	holds, err := ledger.HoldsIfAny(ctx, tx)
	checker := NewHoldChecker(tx, tables)
	for i := 0; err == nil && i < len(holds); i++ {
		holds[i].Broken, err = checker.WhyBroken(ctx, holds[i])
	}
	return holds, err
}

// HoldChecker checks holds in one transaction, which needs its Savepoint.
type HoldChecker struct {
	tx     pgx.Tx
	tables *catalog.Catalog
	// meanings saves a query for each hold that differs from another only in its constants.
	meanings map[string]Meanings
}

// NewHoldChecker returns a checker that reads through tx.
func NewHoldChecker(tx pgx.Tx, tables *catalog.Catalog) HoldChecker {
	return HoldChecker{tx: tx, tables: tables, meanings: map[string]Meanings{}}
}

// WhyBroken checks a hold with its own table alone in scope. Inside a larger statement, a column that
// the table has lost could quietly resolve to another table's.
func (c HoldChecker) WhyBroken(ctx context.Context, hold ledger.HoldCondition) (string, error) {
	if hold.Broken != "" {
		return hold.Broken, nil
	}
	var origin ledger.HoldOrigin
	if err := json.Unmarshal([]byte(hold.Origin), &origin); err != nil {
		return "", err
	}
	table, err := c.tables.Table(ctx, hold.Table)
	if err != nil {
		return "", err
	}
	words, _ := wordsIn(hold.Where)
	for _, name := range words {
		if successor := findRenamed(name, origin.Order, table.ColumnNames()); successor != "" && table.OID != origin.Table {
			return fmt.Sprintf("column %s of %s seems to have been renamed to %s, and another to have taken its name", name, table, successor), nil
		}
	}
	if table.Members[0].RowSecurity {
		return "", nil // no statement on the table even parses, which is an obstacle of its own
	}
	sql := fmt.Sprintf("SELECT FROM %s AS %s WHERE (%s)", table.SQL(), postgres.Ident(hold.Alias), hold.Where)
	_, outcome := Describe(ctx, c.tx, policy.Position{}, "its condition fails on "+table.Display, sql)
	mistake, err := Recover(ctx, c.tx, outcome)
	if mistake != nil {
		return mistake.Message, err
	}
	if err != nil {
		return "", err
	}
	if origin.Names == nil {
		return whyUnclearInTenant(ctx, c.tx, hold.Where)
	}
	key := fmt.Sprint(table.OID, " ", policy.Shape(hold.Where))
	if c.meanings[key] == nil {
		if c.meanings[key], err = MeaningsOf(ctx, c.tx, table, hold.Where, true); err != nil {
			return "", err
		}
	}
	return c.meanings[key].WhyChanged(ctx, c.tx, origin.Names)
}

// findRenamed is for a table that has been rebuilt, so that its columns' numbers say nothing. If an
// unknown column stands where the named one stood, and the name has moved behind all the known
// ones, it returns the unknown column. Otherwise it returns "".
func findRenamed(name string, before, now []string) string {
	was, is := slices.Index(before, name), slices.Index(now, name)
	known := func(column string) bool { return slices.Contains(before, column) }
	if was < 0 || is < 0 || slices.ContainsFunc(now[is+1:], known) {
		return ""
	}
	place := 0
	for _, earlier := range before[:was] {
		if slices.Contains(now, earlier) {
			place++
		}
	}
	if known(now[place]) {
		return ""
	}
	return now[place]
}

// TryHolds marks the holds that fail on a row. It tries all those of one table together, for a moment,
// and one by one only if that fails. The server's message is left out, since it would quote the row.
func TryHolds(ctx context.Context, tx pgx.Tx, tables *catalog.Catalog, holds []ledger.HoldCondition) error {
	for _, group := range GroupHolds(holds) {
		table, err := tables.Table(ctx, group[0].Table)
		if err != nil {
			return err
		}
		var counts []string
		for _, hold := range group {
			counts = append(counts, "count(*) FILTER (WHERE "+hold.Where+")")
		}
		_, trial := TryOn(table, func(from string, left time.Duration) error {
			_, trial := tx.Exec(ctx, fmt.Sprintf("SET LOCAL statement_timeout = %d; SELECT ARRAY[%s] FROM %s AS %s",
				left.Milliseconds(), strings.Join(counts, ", "), from, postgres.Ident(group[0].Alias)))
			_, err = tx.Exec(ctx, rollBack)
			return cmp.Or(err, trial)
		})
		if err != nil {
			return err
		}
		code := postgres.Code(trial)
		if !pgerrcode.IsDataException(code) && !pgerrcode.IsCardinalityViolation(code) && !pgerrcode.IsPLpgSQLError(code) {
			continue
		}
		for _, hold := range group {
			i := slices.Index(holds, hold)
			if len(group) == 1 {
				holds[i].Broken = fmt.Sprintf("its condition fails on a row of %s (SQLSTATE %s)", table, code)
			} else if err := TryHolds(ctx, tx, tables, holds[i:i+1]); err != nil {
				return err
			}
		}
	}
	return nil
}

// GroupHolds sorts the holds that are not broken into groups with the same table and the same name for it.
func GroupHolds(holds []ledger.HoldCondition) (groups [][]ledger.HoldCondition) {
	for _, hold := range holds {
		i := slices.IndexFunc(groups, func(group []ledger.HoldCondition) bool {
			return group[0].Table == hold.Table && group[0].Alias == hold.Alias
		})
		switch {
		case hold.Broken != "":
		case i < 0:
			groups = append(groups, []ledger.HoldCondition{hold})
		default:
			groups[i] = append(groups[i], hold)
		}
	}
	return groups
}

// HoldMeaning finds what the names in a new hold stand for.
func HoldMeaning(ctx context.Context, db postgres.Querier, name policy.TableName, condition policy.Fragment) (meaning ledger.HoldMeaning, err error) {
	meaning.BareTable = name.Schema == ""
	meaning.Words, _ = wordsIn(condition.SQL)
	table, err := Table(ctx, catalog.New(db), name)
	if err != nil {
		return meaning, err
	}
	if meaning.Reads, err = TablesNamed(ctx, db, condition.SQL, ""); err != nil {
		return meaning, err
	}
	meaning.Names, err = MeaningsOf(ctx, db, table, condition.SQL, true)
	return meaning, err
}

// TablesMeant lists, as SQL, the tables that a hold's bare names stood for when it was placed.
func TablesMeant(hold ledger.HoldCondition) (tables []string, err error) {
	var origin ledger.HoldOrigin
	err = json.Unmarshal([]byte(hold.Origin), &origin)
	for name, meaning := range origin.Names {
		if strings.HasPrefix(name, kindTable+" ") {
			tables = append(tables, meaning)
		}
	}
	return tables, err
}
