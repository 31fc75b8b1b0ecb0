package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/human"
	"github.com/ebb/ebb/internal/postgres"
)

func init() {
	checks = append(checks, Check{"key-index", missingKeyIndexes}, Check{"age-index", eachRoute(missingAgeIndex)}, Check{"whole-scan", eachRoute(wholeScans)})
}

func missingKeyIndexes(_ context.Context, e *Exam) (findings []Finding, _ error) {
	for _, rule := range e.Rules {
		for _, index := range rule.MissingIndexes() {
			findings = append(findings, Finding{
				Severity: Advice, Subject: index.Table, Summary: "removing a row that it refers to reads all of it", Remedy: index.Remedy + ";",
				Evidence: fmt.Sprintf("no index leads with %s, by which it refers to rows of rule %s", strings.Join(index.Columns, " or "), rule.Name),
			})
		}
	}
	return findings, nil
}

// eachRoute makes a check that looks at the way across each leaf of each rule that can run.
func eachRoute(look func(context.Context, *Exam, pgx.Tx, *plan.Rule, plan.Route) ([]Finding, error)) func(context.Context, *Exam) ([]Finding, error) {
	return func(ctx context.Context, e *Exam) (findings []Finding, err error) {
		for _, rule := range e.Rules {
			if rule.Check() != nil {
				continue
			}
			ctx := rule.In(ctx)
			err = errors.Join(err, e.read(ctx, func(tx pgx.Tx) error {
				routes, err := rule.Router().Routes(ctx, tx)
				for i := 0; err == nil && i < len(routes); i++ {
					var found []Finding
					found, err = look(ctx, e, tx, rule, routes[i])
					findings = append(findings, found...)
				}
				return err
			}))
		}
		return findings, err
	}
}

func missingAgeIndex(_ context.Context, e *Exam, _ pgx.Tx, rule *plan.Rule, route plan.Route) ([]Finding, error) {
	if !strings.HasPrefix(route.Why, "no index") || route.Rows < e.LargeRows || rule.DropPartitions || !rule.HasAge() {
		return nil, nil
	}
	remedy := "store the age in a column of its own, and index that"
	if column := rule.Age.Column; column != nil {
		remedy = fmt.Sprintf("CREATE INDEX CONCURRENTLY ON %s (%s);", route.Leaf, postgres.Ident(column.Name))
	} else if sql := rule.Age.Expression.SQL; !strings.Contains(strings.ToLower(sql), "select") {
		remedy = fmt.Sprintf("CREATE INDEX CONCURRENTLY ON %s ((%s));", route.Leaf, sql)
	}
	return []Finding{{
		Severity: Advice, Subject: route.Leaf.Display, Summary: "each run reads all of it, however little is due", Remedy: remedy,
		Evidence: fmt.Sprintf("it has about %s, and no index gives those of rule %s in order of age", human.Counted(route.Rows, "row"), rule.Name),
	}}, nil
}

// planNode is the part of EXPLAIN's output that tells how a relation is read.
type planNode struct {
	Type      string `json:"Node Type"`
	Schema    string
	Relation  string `json:"Relation Name"`
	Alias     string
	Index     string `json:"Index Name"`
	IndexCond string `json:"Index Cond"`
	Filter    string
	// JoinFilter is a join's own, and scans hands it down to the scans below.
	JoinFilter string `json:"Join Filter"`
	Plans      []planNode
}

// scans lists the nodes that read a table or an index.
func (n planNode) scans() (scans []planNode) {
	if n.Type == "Seq Scan" || n.Index != "" {
		scans = append(scans, n)
	}
	for _, child := range n.Plans {
		if child.Relation == "" && strings.HasPrefix(child.Type, "Bitmap") {
			child.Schema, child.Relation, child.Alias = n.Schema, n.Relation, n.Alias
		}
		child.JoinFilter = cmp.Or(child.JoinFilter, n.JoinFilter)
		scans = append(scans, child.scans()...)
	}
	return scans
}

// wholeScans explains a batch's search for due rows. Table scans and hashing are discouraged
// meanwhile, so what is still read whole is what no index can serve.
func wholeScans(ctx context.Context, e *Exam, tx pgx.Tx, rule *plan.Rule, route plan.Route) (findings []Finding, _ error) {
	holds, err := ledger.HoldsIfAny(ctx, tx)
	if err != nil {
		return nil, err
	}
	find := rule.Under(holds).Find(rule.InSlice(route.Slice))
	var plans []struct{ Plan planNode }
	var batch pgx.Batch
	for _, setting := range []string{"enable_seqscan = off", "enable_mergejoin = off", "enable_hashjoin = off", "work_mem = '64kB'", "hash_mem_multiplier = 1"} {
		batch.Queue("SET LOCAL " + setting)
	}
	batch.Queue(`EXPLAIN (FORMAT JSON, VERBOSE) `+find.SQL, find.Args...).QueryRow(func(row pgx.Row) error { return row.Scan(&plans) })
	if err := tx.SendBatch(ctx, &batch).Close(); err != nil {
		return nil, err
	}
	for _, scan := range plans[0].Plan.scans() {
		var table, leading string
		var rows int64
		var columns []string
		err := tx.QueryRow(ctx, `
			SELECT format('%I.%I', $1::text, $2::text), greatest(c.reltuples, pg_stat_get_live_tuples(c.oid))::bigint,
				ARRAY(SELECT quote_ident(attname) FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped ORDER BY attnum),
				coalesce((SELECT quote_ident(attname) FROM pg_index JOIN pg_class i ON i.oid = indexrelid JOIN pg_attribute ON attrelid = indrelid AND attnum = indkey[0]
					WHERE indrelid = c.oid AND i.relname = $3), '')
			FROM pg_class c WHERE c.oid = format('%I.%I', $1::text, $2::text)::regclass`, scan.Schema, scan.Relation, scan.Index).Scan(&table, &rows, &columns, &leading)
		if err != nil {
			return findings, err
		}
		toldOf := table == route.Leaf.Display && scan.Alias == rule.Table().Name ||
			slices.ContainsFunc(rule.MissingIndexes(), func(m plan.MissingIndex) bool { return m.Table == table })
		if rows < e.LargeRows || toldOf || scan.IndexCond != "" && (leading == "" || scan.mentions(scan.IndexCond, leading)) {
			continue
		}
		findings = append(findings, scan.finding(rule, table, rows, columns))
	}
	return findings, nil
}

func (n planNode) mentions(condition, column string) bool {
	return regexp.MustCompile(regexp.QuoteMeta(n.Alias) + `"?\.` + regexp.QuoteMeta(column) + `($|[^\w$])`).MatchString(condition)
}

func (n planNode) finding(rule *plan.Rule, table string, rows int64, columns []string) Finding {
	what, condition := "the table", strings.Join(strings.Fields(n.IndexCond+" "+n.Filter+" "+n.JoinFilter), " ")
	if n.Index != "" {
		what = "index " + n.Index
	}
	finding := Finding{
		Severity: Advice, Subject: table, Summary: "each batch of rule " + rule.Name + " reads all of " + what,
		Evidence: strings.TrimSpace(fmt.Sprintf("%s over about %s %s", n.Type, human.Counted(rows, "row"), condition)),
		Remedy:   "write the subquery as EXISTS (SELECT FROM … WHERE column = …), and index that column",
	}
	columns = slices.DeleteFunc(columns, func(column string) bool { return !n.mentions(condition, column) })
	if len(columns) > 0 {
		finding.Remedy = fmt.Sprintf("CREATE INDEX CONCURRENTLY ON %s (%s);", table, strings.Join(columns, ", "))
	}
	return finding
}
