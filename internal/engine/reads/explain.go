package reads

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
)

// This file asks for a plan, and reads it.

// plainScans makes the planner show each condition, on each table. A partial index or a pruned partition would hide some.
const plainScans = `SET LOCAL enable_indexscan = off; SET LOCAL enable_indexonlyscan = off; SET LOCAL enable_bitmapscan = off;
SET LOCAL enable_partition_pruning = off; SET LOCAL constraint_exclusion = off`

var systemColumns = []string{"tableoid", "ctid", "xmin", "xmax", "cmin", "cmax"}

// node is one step of a plan.
type node struct {
	Type         string `json:"Node Type"`
	Relationship string `json:"Parent Relationship"`
	Schema       string
	Relation     string `json:"Relation Name"`
	Alias        string
	Output       []string
	Filter       string
	Plans        []node

	JoinFilter    string   `json:"Join Filter"`
	OneTimeFilter string   `json:"One-Time Filter"`
	HashCond      string   `json:"Hash Cond"`
	MergeCond     string   `json:"Merge Cond"`
	IndexCond     string   `json:"Index Cond"`
	RecheckCond   string   `json:"Recheck Cond"`
	Call          string   `json:"Function Call"`
	TableCall     string   `json:"Table Function Call"`
	SortKey       []string `json:"Sort Key"`
	GroupKey      []string `json:"Group Key"`
}

// standIn is a FROM clause with the table's columns and none of its rows, which takes no lock and needs no grant.
func standIn(table *catalog.Table, alias string) string {
	return fmt.Sprintf("unnest(NULL::%s[]) AS %s", table.SQL(), postgres.Ident(alias))
}

func namesSystemColumn(sql string) bool {
	return slices.ContainsFunc(policy.NamesIn(sql), func(name policy.Name) bool { return slices.Contains(systemColumns, name.Last()) })
}

// explain returns nil if the server gives no plan. The volatile call has the expression computed
// above the sort, which therefore carries just the columns that the expression needs.
func (a *Analyzer) explain(ctx context.Context, table *catalog.Table, alias, sql string) (*node, error) {
	if namesSystemColumn(sql) {
		return nil, nil
	}
	return a.planOf(ctx, plainScans, fmt.Sprintf("SELECT ROW((%s), clock_timestamp()) FROM %s ORDER BY random()", sql, standIn(table, alias)))
}

// planOf plans a query under some settings. The rollback also lets go of the locks that planning took.
func (a *Analyzer) planOf(ctx context.Context, settings, query string) (*node, error) {
	const back = "ROLLBACK TO ebb_reads; RELEASE ebb_reads"
	results, err := a.tx.Conn().PgConn().Exec(ctx, fmt.Sprintf("SAVEPOINT ebb_reads; %s; EXPLAIN (VERBOSE, COSTS OFF, FORMAT JSON) %s; %s", settings, query, back)).ReadAll()
	if postgres.Code(err) != "" && !postgres.IsTransient(err) && !postgres.IsLockTimeout(err) {
		_, err = a.tx.Exec(ctx, back)
		return nil, err
	}
	if err != nil {
		return nil, err
	}
	var plans []struct{ Plan node }
	if err := json.Unmarshal(results[len(results)-3].Rows[0][0], &plans); err != nil {
		return nil, err
	}
	return &plans[0].Plan, nil
}

// Never reports whether PostgreSQL can prove that no row of the table meets a condition, whatever the table's constraints.
func (a *Analyzer) Never(ctx context.Context, table *catalog.Table, condition string) (bool, error) {
	if namesSystemColumn(condition) {
		return false, nil
	}
	plan, err := a.planOf(ctx, "SET LOCAL constraint_exclusion = on", fmt.Sprintf("SELECT FROM %s WHERE %s", standIn(table, table.Name), condition))
	return plan != nil && plan.OneTimeFilter == "false", err
}

// walk visits a node and all below it. A step that feeds another may put out columns that nothing
// uses, and the step above names those that it does use, so only the others' outputs count.
func (n node) walk(parent string, visit func(n node, expressions []string)) {
	expressions := slices.Concat(n.SortKey, n.GroupKey,
		[]string{n.Filter, n.JoinFilter, n.OneTimeFilter, n.HashCond, n.MergeCond, n.IndexCond, n.RecheckCond, n.Call, n.TableCall})
	if !n.feedsParent() || parent == "SetOp" || parent == "Recursive Union" {
		expressions = append(expressions, n.Output...)
	}
	visit(n, expressions)
	for _, below := range n.Plans {
		below.walk(n.Type, visit)
	}
}

func (n node) feedsParent() bool { return n.Relationship == "Outer" || n.Relationship == "Inner" }

// hidesColumns reports whether a subquery has one of its own, whose test a plan does not always print, or a list of values, which it never does.
func (n node) hidesColumns() (hides bool) {
	for _, below := range n.Plans {
		below.walk("", func(inner node, _ []string) {
			hides = hides || inner.Type == "Values Scan" || slices.ContainsFunc(inner.Plans, func(p node) bool { return p.Relationship == "SubPlan" })
		})
	}
	return hides
}

func (a *Analyzer) readPlan(ctx context.Context, plan node, table *catalog.Table, alias string, t *text) (found Reads, err error) {
	var scans []node
	var names []policy.Name
	byQualifier := map[string][]policy.Name{}
	plan.walk("", func(n node, expressions []string) {
		if n.Relation != "" {
			scans = append(scans, n)
		}
		for _, name := range policy.NamesIn(strings.Join(expressions, "\n")) {
			names, byQualifier[name.Qualifier()] = append(names, name), append(byQualifier[name.Qualifier()], name)
		}
	})
	// The plan also calls the functions that the text writes as a column, such as orders.total for total(orders).
	for _, name := range names {
		if name.Use == policy.UseCall {
			if err := a.followCall(ctx, t, reference{isCall: true, schema: name.Qualifier(), name: name.Last()}); err != nil {
				return found, err
			}
		}
	}
	// Outside subqueries a name can only mean the row's own column, whether or not the planner has folded it away.
	found.Own = namedColumns(table.ColumnNames(), t.passages[0].names, func(name policy.Name) bool { return !name.InQuery }, alias)
	if i := slices.IndexFunc(plan.Plans, node.feedsParent); i >= 0 {
		found.Own = union(found.Own, Mentioned(table.ColumnNames(), alias, strings.Join(plan.Plans[i].Output, ", ")))
	} else {
		found.Own = union(found.Own, Mentioned(table.ColumnNames(), alias, strings.Join(plan.Output, ", ")))
	}
	for _, scan := range scans {
		source := Source{Table: t.topOf(scan.Schema, scan.Relation)}
		if source.Table == nil {
			if source.Table, err = a.tables.Find(ctx, scan.Schema, scan.Relation); err != nil {
				return found, err
			}
		}
		source.Columns = namedColumns(source.Table.ColumnNames(), byQualifier[scan.Alias], func(name policy.Name) bool { return !slices.Contains(systemColumns, name.Last()) }, scan.Alias)
		if !t.hasKeyword("collate") { // a plan does not print it
			source.Filter = a.termsOf(scan, source.Table)
		}
		found.add(source)
	}
	return found, nil
}

// termsOf picks the parts of a scan's filter that depend on the scanned row alone.
func (a *Analyzer) termsOf(scan node, table *catalog.Table) (terms []Term) {
	for _, sql := range conjuncts(scan.Filter) {
		term, alone := Term{SQL: sql}, sql != "" && !strings.Contains(sql, "$") && !strings.Contains(sql, "Plan ")
		for _, name := range slices.Backward(policy.NamesIn(sql)) {
			switch {
			case name.Use == policy.UseCall:
				alone = alone && len(a.objects[reference{isCall: true, schema: name.Qualifier(), name: name.Last()}]) == 0
			case name.Qualifier() == "":
			case name.Qualifier() == scan.Alias && table.Column(name.Last()) != nil:
				term.SQL = term.SQL[:name.Start] + postgres.Ident(FilterAlias, name.Last()) + term.SQL[name.End:]
				term.Columns = append(term.Columns, name.Last())
			default:
				alone = false
			}
		}
		if alone {
			terms = append(terms, term)
		}
	}
	return terms
}

// conjuncts splits a condition, as a plan prints it, at its outermost ANDs.
func conjuncts(condition string) (parts []string) {
	start := 1
	for _, name := range policy.NamesIn(condition) {
		if name.Use == policy.UseKeyword && name.Last() == "and" && name.Depth == 1 && condition[0] == '(' {
			parts, start = append(parts, strings.TrimSpace(condition[start:name.Start])), name.End
		}
	}
	if parts == nil {
		return []string{condition}
	}
	return append(parts, strings.TrimSpace(condition[start:len(condition)-1]))
}
