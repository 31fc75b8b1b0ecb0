package reads

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/policy"
)

// Program is the text of some tables' triggers, and of the functions that they call.
type Program struct{ passages []*passage }

// The events on which a trigger can fire, as bits of pg_trigger.tgtype.
const (
	OnInsert = 4
	OnDelete = 8
	OnUpdate = 16
)

// TriggersOf reads the triggers that some events fire on a table.
func (a *Analyzer) TriggersOf(ctx context.Context, table *catalog.Table, events int) (Program, error) {
	var members []uint32
	for _, member := range table.Members {
		members = append(members, member.OID)
	}
	rows, _ := a.tx.Query(ctx, `SELECT DISTINCT `+functionTextSQL+`, `+functionHomeSQL+` FROM pg_trigger JOIN pg_proc p ON p.oid = tgfoid
		WHERE tgrelid = ANY($1) AND `+catalog.UsersTrigger+` AND tgenabled <> 'D' AND tgtype & $2::int <> 0`, members, events)
	found, err := pgx.CollectRows(rows, pgx.RowToStructByPos[struct{ Text, Home string }])
	t := &text{}
	for i := 0; err == nil && i < len(found); i++ {
		err = a.addPassage(ctx, t, &passage{sql: found[i].Text, names: policy.NamesInProgram(found[i].Text), inFunction: true, home: found[i].Home}, "")
	}
	return Program{t.passages}, err
}

var (
	beforeInsertTarget = regexp.MustCompile(`(?i)\binsert\s+into\s*$`)
	beforeAssigned     = regexp.MustCompile(`(?i)(^|\b(begin|then|else|loop)|--.*\n|\*/)\s*$`)
	beforeIntoTarget   = regexp.MustCompile(`(?i)\binto\s+(strict\s+)?([\w."]+\s*,\s*)*$`)
	afterAssigned      = regexp.MustCompile(`^\s*:?=`)
)

// InsertsInto lists the tables that the text plainly inserts into.
func (p Program) InsertsInto() (tables []policy.Name) {
	for _, part := range p.passages {
		for _, name := range part.names {
			if !name.InString && beforeInsertTarget.MatchString(part.sql[:name.Start]) {
				tables = append(tables, name)
			}
		}
	}
	return tables
}

// Derives lists the columns of NEW to which the text plainly gives a value that is made of some others, also by way of variables.
func (p Program) Derives(from []string) (columns []string) {
	tainted := slices.Clone(from)
	for known := 0; known < len(tainted); {
		known = len(tainted)
		for _, part := range p.passages {
			for _, target := range part.names {
				start, end := part.valueOf(target)
				made := slices.ContainsFunc(part.names, func(n policy.Name) bool {
					return n.Start >= start && n.End <= end && slices.Contains(tainted, n.Last())
				})
				if made && target.Qualifier() == "new" && !slices.Contains(from, target.Last()) && !slices.Contains(columns, target.Last()) {
					columns = append(columns, target.Last())
				}
				if made && !slices.Contains(tainted, target.Last()) {
					tainted = append(tainted, target.Last())
				}
			}
		}
	}
	return columns
}

// valueOf finds the text from which a name is assigned. It is empty if the name is only read there.
func (p *passage) valueOf(name policy.Name) (start, end int) {
	if name.InString {
		return 0, 0
	}
	start, end = strings.LastIndexByte(p.sql[:name.Start], ';')+1, len(p.sql)
	if i := strings.IndexByte(p.sql[name.End:], ';'); i >= 0 {
		end = name.End + i
	}
	switch before, after := p.sql[start:name.Start], p.sql[name.End:end]; {
	case beforeAssigned.MatchString(before) && afterAssigned.MatchString(after):
		return name.End, end
	case beforeIntoTarget.MatchString(before) && !beforeInsertTarget.MatchString(before):
		return start, end
	}
	return 0, 0
}

// Names reports whether the text names a table or one of its partitions.
func (p Program) Names(table *catalog.Table) bool {
	return slices.ContainsFunc(p.passages, func(part *passage) bool { return Triggers{names: part.names}.Name(table) })
}
