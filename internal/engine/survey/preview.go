// Package survey counts what rules would do, and looks for what is wrong with them. It only reads.
package survey

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/job"
)

const (
	// ExactBlocks is the size of table, 1 GB, up to which a preview counts every row.
	ExactBlocks = 1 << 17
	// previewBlocks is how much of a larger table it reads instead: 64 MB.
	previewBlocks = 1 << 13
)

// Preview says what a run of one rule would do.
type Preview struct {
	Rule   string    `json:"rule"`
	Action string    `json:"action"`
	Cutoff time.Time `json:"cutoff"`
	// Counted is false if the role cannot see all the rows that decide what is due.
	Counted bool `json:"counted"`
	// Estimated means that the counts and ages come from a sample.
	Estimated bool `json:"estimated"`
	// Bound is "at least" or "about" where the counts depend on what else the run does. A warning says how.
	Bound     string     `json:"bound,omitempty"`
	Tables    []TableDue `json:"tables"`
	Kept      job.Kept   `json:"kept"`
	OldestDue time.Time  `json:"oldest_due,omitzero"`
	NewestDue time.Time  `json:"newest_due,omitzero"`
	// Bytes are estimates. They are zero where no row would go.
	Bytes job.Bytes `json:"bytes,omitzero"`
	// Unlinked counts the rows that would stay, and lose a reference.
	Unlinked int64 `json:"unlinked,omitempty"`
	// Unowned counts old rows that no rule owns.
	Unowned      int64         `json:"unowned"`
	ReferencedBy []Referrer    `json:"referenced_by,omitempty"`
	Technique    string        `json:"technique"`
	Routes       []RouteChoice `json:"routes"`
	// Switch is nil in a rule that allows none.
	Switch         *plan.SwitchChoice  `json:"switch,omitempty"`
	SQL            string              `json:"sql"`
	MissingIndexes []plan.MissingIndex `json:"missing_indexes,omitempty"`
	Warnings       []string            `json:"warnings,omitempty"`
	// Brake says why the rule would wait for an approval, or is "".
	Brake string `json:"brake,omitempty"`
	// Obstacles would make the rule fail.
	Obstacles []string `json:"obstacles,omitempty"`
}

// TableDue counts the rows that would go from one table.
type TableDue struct {
	Table string `json:"table"`
	Due   int64  `json:"due"`
}

// Referrer counts the old units that one table keeps in place.
type Referrer struct {
	Table string `json:"table"`
	// Key names the foreign key, if one keeps them.
	Key string `json:"key,omitempty"`
	// Columns are the key's columns in the referring table.
	Columns []string `json:"columns,omitempty"`
	Units   int64    `json:"units"`
}

// RouteChoice is the technique for one leaf, and the reason for it.
type RouteChoice struct {
	Table     string `json:"table"`
	Technique string `json:"technique"`
	Why       string `json:"why"`
}

// Rule counts with the SQL that a run would use, in one read-only snapshot. Unless exact is
// set, it estimates for a table of more than ExactBlocks.
func Rule(ctx context.Context, pool *pgxpool.Pool, r *plan.Rule, exact bool) (Preview, error) {
	var preview Preview
	err := postgres.RetryOnLockTimeout(ctx, func() error {
		preview = Preview{
			Rule: r.Name, Action: string(r.Action), Cutoff: r.Cutoff, Counted: r.IsCountable(), Routes: []RouteChoice{},
			MissingIndexes: r.MissingIndexes(), Warnings: append(r.Cautions(), warnings(r)...), Obstacles: slices.Clone(r.Obstacles),
		}
		for _, name := range r.TableNames() {
			preview.Tables = append(preview.Tables, TableDue{Table: name})
		}
		if !r.IsCountable() {
			return nil
		}
		return postgres.Read(ctx, pool, postgres.NoTimeout, func(tx pgx.Tx) error { return countPreview(ctx, tx, r, exact, &preview) })
	})
	if err != nil {
		return preview, fmt.Errorf("plan rule %s: %w", r.Name, postgres.ExplainLockTable(err))
	}
	return preview, nil
}

func (p *Preview) addReferrer(referrer Referrer) {
	i := slices.IndexFunc(p.ReferencedBy, func(known Referrer) bool { return known.Table == referrer.Table && known.Key == referrer.Key })
	switch {
	case i >= 0:
		p.ReferencedBy[i].Units += referrer.Units
	case referrer.Units > 0:
		p.ReferencedBy = append(p.ReferencedBy, referrer)
	}
}

func (p *Preview) scale(factor float64) {
	counts := []*int64{&p.Kept.Held, &p.Kept.Referenced, &p.Kept.Unless, &p.Kept.NoAge, &p.Kept.Newest, &p.Kept.Rejected, &p.Unlinked, &p.Unowned}
	for i := range p.Tables {
		counts = append(counts, &p.Tables[i].Due)
	}
	for i := range p.ReferencedBy {
		counts = append(counts, &p.ReferencedBy[i].Units)
	}
	scaleAll(counts, factor)
}

func warnings(r *plan.Rule) (warnings []string) {
	if r.Redacts() || r.Asks() {
		return nil
	}
	for _, table := range r.Tables {
		for _, column := range table.Columns {
			if column.BaseType == pgtype.OIDOID && r.Targets == nil {
				warnings = append(warnings, fmt.Sprintf("column %s of %s may name large objects, which stay in the database when their rows go: "+
					"remove them with vacuumlo, or with a lo_manage trigger", column.Name, table))
			}
		}
		i := slices.IndexFunc(table.Members, func(m catalog.Member) bool { return len(m.OnDelete) > 0 })
		if i >= 0 {
			member := table.Members[i]
			warnings = append(warnings, fmt.Sprintf("%s has delete triggers (%s): ebb neither counts nor archives what they change",
				member, strings.Join(member.OnDelete, ", ")))
		}
	}
	return warnings
}
