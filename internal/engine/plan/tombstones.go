package plan

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/cond"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
)

// Tombstone says what is written for each row that is removed from one of a unit's tables.
type Tombstone struct {
	*policy.Tombstone
	Of, Into *catalog.Table
	// suffix tells its names from those of the rule's other tombstones.
	suffix string
}

func (b *binder) bindTombstones(ctx context.Context, rule *Rule) error {
	rule.Root.tombstone = rule.Tombstone
	for _, node := range rule.Nodes {
		if node.tombstone == nil {
			continue
		}
		into, err := b.table(ctx, node.tombstone.Table)
		if err != nil {
			return err
		}
		for _, table := range rule.Tables {
			if table.Overlaps(into.OID) {
				return node.tombstone.Table.At.Errorf("the rule removes rows from %s: put its tombstones in another table", table)
			}
		}
		if slices.ContainsFunc(rule.Tombstones, func(t Tombstone) bool { return t.Of == node.Table && t.Into == into }) {
			return node.tombstone.Table.At.Errorf("each row that goes from %s leaves a tombstone in %s already, by whichever path: remove this one", node.Table, into)
		}
		if err := checkPairs(node.tombstone.Columns, into, node.Table); err != nil {
			return err
		}
		t := Tombstone{Tombstone: node.tombstone, Of: node.Table, Into: into}
		if node != rule.Root {
			t.suffix = fmt.Sprint("_of_", node.number)
		}
		rule.Tombstones = append(rule.Tombstones, t)
	}
	return nil
}

// tombstoneSources adds the columns that tombstones copy to a node's RETURNING list.
func (r *Rule) tombstoneSources(node *Node) (list string) {
	row := r.AliasOf(node)
	for _, t := range r.Tombstones {
		if t.Of != node.Table {
			continue
		}
		for i, pair := range t.Columns {
			list += fmt.Sprintf(", %s.%s AS ebb_source_%d%s", row, postgres.Ident(pair.Source.Name), i, t.suffix)
		}
		if t.Where != nil {
			list += ", " + cond.About(row, t.Of, t.Of.OID, t.Of.Name, t.Where.SQL) + " AS ebb_leaves_one" + t.suffix
		}
	}
	return list
}

func (r *Rule) tombstoneStep(t Tombstone) string {
	var sources []string
	for i := range t.Columns {
		sources = append(sources, fmt.Sprintf("ebb_source_%d%s", i, t.suffix))
	}
	var where string
	if t.Where != nil {
		where = " WHERE ebb_leaves_one" + t.suffix
	}
	return fmt.Sprintf("ebb_tombstones%s AS (%s RETURNING 1)", t.suffix, t.Insert(r.selectGone(slices.Index(r.Tables, t.Of), strings.Join(sources, ", "), where)))
}

// Insert writes a query's rows. It leaves a tombstone that is already there alone, since failing would stall the rule for good.
func (t Tombstone) Insert(query string) string {
	var targets []string
	for _, pair := range t.Columns {
		targets = append(targets, pair.Own.Name)
	}
	return fmt.Sprintf("INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE %s ON CONFLICT DO NOTHING", t.Into.SQL(), postgres.Idents("", targets), query)
}

// TombstoneTables names the tables that get tombstones, or is "".
func (r *Rule) TombstoneTables() string {
	var names []string
	for _, t := range r.Tombstones {
		if !slices.Contains(names, t.Into.Display) {
			names = append(names, t.Into.Display)
		}
	}
	return strings.Join(names, ", ")
}
