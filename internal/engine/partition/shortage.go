package partition

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/engine/resolve"
	"github.com/ebb/ebb/internal/engine/tenant"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
)

// notice is the longest time before the end of a table's partitions at which ebb warns. Narrow ones get half their width.
var notice = Value((7 * 24 * time.Hour).Microseconds())

// Shortage says that a table's partitions are about to run out, or have.
type Shortage struct {
	Table string `json:"table"`
	// End is the first key that has no partition of its own.
	End  string `json:"end"`
	Past bool   `json:"past"`
	// Overflow names the default or the open partition that takes the rows from there on. Without one, inserts fail.
	Overflow string `json:"overflow,omitempty"`
	// Managed means that ebb is to make the table's partitions.
	Managed bool `json:"managed"`
	// Width is that of the table's partitions, as a policy would write it.
	Width string `json:"width"`
}

// Fatal reports whether inserts will fail.
func (s Shortage) Fatal() bool { return s.Overflow == "" }

// Summary says what happens, and when.
func (s Shortage) Summary() string {
	verb, then := "run", "inserts fail"
	if s.Past {
		verb = "ran"
	}
	if !s.Fatal() {
		then = "rows pile up in " + s.Overflow
	}
	return fmt.Sprintf("the partitions of %s %s out at %s, and from there on %s", s.Table, verb, s.End, then)
}

// Remedy says what to do.
func (s Shortage) Remedy() string {
	if s.Managed {
		return "ebb run makes more, or says why it cannot: see its report, and otherwise run it more often or raise ahead"
	}
	return fmt.Sprintf("see to the tool that makes them, or have ebb do it with partitions: {every: %s} on the table's rule", s.Width)
}

// Shortages looks at the tables of an expanded policy's rules, and at the children of those that are planned. It reads only the catalog.
func Shortages(ctx context.Context, pool *pgxpool.Pool, p *policy.Policy, planned []*plan.Rule) (found []Shortage, err error) {
	var tables []*catalog.Table
	managed := map[uint32]bool{}
	isPlanned := map[string]bool{}
	for _, rule := range planned {
		isPlanned[rule.Name] = true
		tables = append(tables, rule.Tables...)
		managed[rule.Table().OID] = managed[rule.Table().OID] || !rule.Ahead.Every.IsZero()
		for _, child := range rule.Tables[1:] {
			_, follows := childsAhead(child, rule.Ahead)
			managed[child.OID] = managed[child.OID] || follows
		}
	}
	for _, rule := range p.Rules {
		if isPlanned[rule.Name] {
			continue
		}
		err := postgres.Read(rule.In(ctx), pool, postgres.CatalogTimeout, func(tx pgx.Tx) error {
			table, err := resolve.Table(rule.In(ctx), catalog.New(tx), rule.Table)
			if err == nil {
				tables, managed[table.OID] = append(tables, table), managed[table.OID] || !rule.Ahead.Every.IsZero()
			}
			return err
		})
		if _, broken := errors.AsType[*policy.Error](err); err != nil && !broken && !tenant.IsGone(ctx, pool, rule.Tenant.Schema) {
			return nil, err
		}
	}
	seen := map[uint32]bool{}
	for _, table := range tables {
		layout, unfit := LayoutOf(table)
		if unfit != nil || seen[table.OID] {
			continue
		}
		seen[table.OID] = true
		present, err := layout.present(ctx, pool)
		if err != nil {
			return nil, err
		}
		if shortage, short := layout.shortage(present, managed[table.OID]); short {
			found = append(found, shortage)
		}
	}
	return found, nil
}

func (l *Layout) shortage(present Value, managed bool) (Shortage, bool) {
	parts, s := l.parts, Shortage{Table: l.Table.Display, Managed: managed, Width: l.usualWidth().String()}
	if managed {
		parts = l.bounded()
	}
	// The last is the one before the first gap from the present on.
	var last *part
	for i, p := range parts {
		if p.From <= present || last != nil && p.From == last.To {
			last = &parts[i]
		}
	}
	// Partitions that the present has passed may have been dropped, and no new row falls into that gap.
	if open := l.open(); managed && open != nil && open.From <= present {
		s.End, s.Past, s.Overflow = l.Key.Text(open.From), true, open.member.Display
		return s, true
	}
	if last == nil || last.To == MaxValue || present == MinValue {
		return s, false
	}
	if open := l.open(); open != nil && open.From == last.To {
		s.Overflow = open.member.Display
	} else if l.fallback != nil {
		s.Overflow = l.fallback.Display
	}
	width := last.To - max(last.From, 0)
	warning := width / 2
	if l.Key.IsTime() {
		warning = min(warning, notice)
	}
	s.End, s.Past = l.Key.Text(last.To), present >= last.To
	// A table whose inserts would have been failing for that long gets none.
	if dormant := l.Key.IsTime() && s.Fatal() && !managed && present-last.To > 4*notice; dormant {
		return s, false
	}
	return s, present >= last.To-warning
}
