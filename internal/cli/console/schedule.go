package console

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/human"
	"github.com/ebb/ebb/internal/policy"
)

// scheduleAnswer is a policy in words, for an auditor.
type scheduleAnswer struct {
	Database string    `json:"database"`
	AsOf     time.Time `json:"as_of"`
	// Edition is the same for the same rules on every machine.
	Edition string `json:"edition"`
	// InUse means that the ledger knows this edition from a run or a worker. Otherwise Doubt says why it may not be in force.
	InUse   bool           `json:"in_use"`
	Expires bool           `json:"-"`
	Doubt   string         `json:"doubt,omitempty"`
	Rules   []scheduleLine `json:"rules"`
	// Subjects say what an erasure does in each table.
	Subjects []subjectLine `json:"subjects"`
}

type scheduleLine struct {
	Rule  string `json:"rule"`
	Table string `json:"table"`
	// Schemas are the patterns of a template's tenants.
	Schemas  []string `json:"schemas,omitempty"`
	Children []string `json:"children,omitempty"`
	Period   string   `json:"period"`
	Age      string   `json:"age,omitempty"`
	Where    string   `json:"where,omitempty"`
	Unless   string   `json:"unless,omitempty"`
	// Exceptions are the other rows that stay, and the other things that outlast a row.
	Exceptions []string `json:"exceptions,omitempty"`
	Action     string   `json:"action"`
	// Archive says for how long a copy stays.
	Archive string `json:"archive"`
	Reason  string `json:"reason,omitempty"`
}

type subjectLine struct {
	Subject string `json:"subject"`
	Table   string `json:"table"`
	Where   string `json:"where,omitempty"`
	Action  string `json:"action"`
	Reason  string `json:"reason,omitempty"`
}

func readSchedule(c call) (scheduleAnswer, error) {
	p, err := c.db.Policy()
	if err != nil {
		return scheduleAnswer{}, err
	}
	answer := scheduleAnswer{Database: c.db.Name, AsOf: time.Now().UTC(), Edition: p.Edition, Rules: []scheduleLine{}, Subjects: []subjectLine{}}
	answer.Expires = slices.ContainsFunc(p.AsWritten(), func(rule policy.Rule) bool {
		return rule.Action == policy.ActionArchive && p.Archive.KeepText(&rule) != "forever"
	})
	for _, rule := range p.AsWritten() {
		answer.Rules = append(answer.Rules, scheduleLineOf(p, &rule))
	}
	for _, subject := range p.Subjects {
		for _, entries := range [][]policy.Appearance{subject.Appearances, subject.Exempt} {
			for _, entry := range entries {
				answer.Subjects = append(answer.Subjects, subjectLine{subject.Name, entry.Table.String(), sqlOf(entry.Where), erasureText(entry), entry.Reason})
			}
		}
	}
	applied, err := askLedger(c, func(ctx context.Context, book *ledger.Ledger) (ledger.Applied, error) {
		if book == nil {
			return ledger.Applied{}, nil
		}
		return book.Applied(ctx, c.db.TaskQueue)
	})
	switch {
	case err != nil:
		answer.Doubt = "the database cannot say whether this policy is in force: " + err.Error()
	case applied.Check(p) != nil:
		answer.Doubt = "this policy is not in force: a later one has superseded it"
	case !applied.Knows(p) || applied.Edition == "" && len(applied.InUse) == 0:
		answer.Doubt = "no run or worker of this database has used this policy yet"
	default:
		answer.InUse = true
	}
	return answer, nil
}

func scheduleLineOf(p *policy.Policy, rule *policy.Rule) scheduleLine {
	line := scheduleLine{
		Rule: rule.Name, Table: rule.Table.String(), Schemas: rule.Schemas, Children: childTables(rule.Children), Period: periodText(rule.Keep.Period),
		Age: sqlOf(rule.Age.Expression), Where: sqlOf(rule.Where), Unless: sqlOf(rule.Unless), Action: actionText(rule), Archive: archiveText(p, rule), Reason: rule.Reason,
	}
	if rule.Age.Column != nil {
		line.Age = rule.Age.Column.Name
	}
	switch {
	case rule.Keep.Forever:
		line.Period, line.Age = "forever", ""
	case rule.Keep.PerRow != nil && rule.Keep.Period.IsZero():
		line.Period = "each row's own period, " + rule.Keep.PerRow.SQL
	case rule.Keep.PerRow != nil:
		line.Period = fmt.Sprintf("each row's own period, %s, and at least %s", rule.Keep.PerRow.SQL, line.Period)
	}
	if rule.Cascade {
		line.Children = append(line.Children, "all that ON DELETE CASCADE reaches")
	}
	if rule.KeepLast != nil {
		line.Exceptions = append(line.Exceptions, "each group keeps its newest "+human.Counted(rule.KeepLast.Rows, "row"))
	}
	if rule.Tombstone != nil {
		line.Exceptions = append(line.Exceptions, "each row leaves a tombstone in "+rule.Tombstone.Table.String())
	}
	return line
}

func sqlOf(fragment *policy.Fragment) string {
	if fragment == nil {
		return ""
	}
	return fragment.SQL
}

func childTables(children []policy.Child) (tables []string) {
	for _, child := range children {
		tables = append(append(tables, child.Table.String()), childTables(child.Children)...)
	}
	return tables
}

func columnsOf(set []policy.Assignment) string {
	var names []string
	for _, assignment := range set {
		names = append(names, assignment.Column.Name)
	}
	return strings.Join(names, ", ")
}

func actionText(rule *policy.Rule) string {
	switch {
	case rule.Keep.Forever:
		return "keep"
	case rule.Action == policy.ActionMove:
		return "move to the schema " + rule.To
	case rule.Action == policy.ActionRedact:
		return "redact " + columnsOf(rule.Set)
	case rule.Action == policy.ActionErase:
		return "erase the " + rule.Subject
	}
	return string(rule.Action)
}

func erasureText(entry policy.Appearance) string {
	text := string(entry.Erase)
	switch entry.Erase {
	case policy.EraseRedact:
		text += " " + columnsOf(entry.Set)
	case policy.EraseRemove:
		text += " the ID from " + entry.ByColumn.Name
	}
	if children := childTables(entry.Children); children != nil {
		text += ", and delete its rows in " + strings.Join(children, ", ")
	}
	return text
}

func archiveText(p *policy.Policy, rule *policy.Rule) string {
	text := "forever"
	switch keep := p.Archive.KeepOf(rule); {
	case rule.KeepsUndo():
		text = "a copy for " + periodText(rule.Undo) + " after the removal"
	case rule.Action != policy.ActionArchive || rule.Keep.Forever:
		return "none"
	case keep != nil:
		text = "until " + periodText(*keep) + " old"
	}
	for i, column := range rule.Omit {
		text += map[bool]string{true: ", without ", false: ", "}[i == 0] + column.Name
	}
	return text
}

var periodWords = map[string]string{"y": "year", "mo": "month", "d": "day", "h": "hour", "min": "minute", "s": "second"}

func periodText(period policy.Period) string {
	if period.IsZero() {
		return "0 days"
	}
	parts := strings.Fields(period.String())
	for i, part := range parts {
		digits := strings.TrimRight(part, "dhimnosy")
		if n, err := strconv.ParseInt(digits, 10, 64); err == nil {
			parts[i] = human.Counted(n, periodWords[part[len(digits):]])
		}
	}
	return strings.Join(parts, " ")
}
