package plan

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/postgres"
)

// This file finds the holds whose rule has turned to another table. A migration may have copied the held rows there.

// HoldRules is what the holds are to remember of the policy from which this rule was planned.
func (r *Rule) HoldRules() []ledger.HoldRules { return r.holdRules }

// followRules returns the holds, with a broken one for each table to which a hold's rule has turned.
func (b *binder) followRules(ctx context.Context, holds []ledger.HoldCondition) ([]ledger.HoldCondition, error) {
	if len(holds) == 0 || b.policy.Erases {
		return holds, nil // an erasure goes by what the policy's own rules have left in the ledger
	}
	remembered, err := ledger.RulesOfHolds(ctx, b.tx)
	if err != nil {
		return nil, err
	}
	holds = slices.DeleteFunc(holds, func(hold ledger.HoldCondition) bool { return hold.Origin == ledger.TurnedOrigin })
	byName := map[string][]ledger.HoldCondition{}
	for _, hold := range holds {
		byName[hold.Name] = append(byName[hold.Name], hold)
	}
	for _, hold := range remembered {
		conditions := byName[hold.Name]
		if len(conditions) == 0 || conditions[0].Table == 0 {
			continue // a hold with no table stops every rule as it is
		}
		now, err := b.rulesOfHold(ctx, conditions, hold.Rules)
		if err != nil {
			return nil, err
		}
		hold.Changes = maps.Clone(now)
		maps.DeleteFunc(hold.Changes, func(name string, rule ledger.HeldRule) bool { return reflect.DeepEqual(rule, hold.Rules[name]) })
		if len(hold.Changes) > 0 || !hold.Stored {
			b.holdRules = append(b.holdRules, hold)
		}
		for _, name := range slices.Sorted(maps.Keys(now)) {
			holds = append(holds, b.brokenOn(now[name].Turned, conditions[0])...)
		}
	}
	return holds, nil
}

func (b *binder) brokenOn(turn *ledger.Turn, hold ledger.HoldCondition) (broken []ledger.HoldCondition) {
	if turn == nil {
		return nil
	}
	for _, rule := range b.rules {
		for _, table := range rule.Tables {
			hold.Table, hold.Origin, hold.Broken = table.OID, ledger.TurnedOrigin, turn.Why
			if slices.Contains(turn.Tables, ledger.TurnedTo{Schema: table.Schema, Name: table.Name}) && !slices.Contains(broken, hold) {
				broken = append(broken, hold)
			}
		}
	}
	return broken
}

// rulesOfHold brings what one hold remembers up to date. It has a condition for each table that it covers.
func (b *binder) rulesOfHold(ctx context.Context, conditions []ledger.HoldCondition, before map[string]ledger.HeldRule) (map[string]ledger.HeldRule, error) {
	now := maps.Clone(before)
	covered := func(table *catalog.Table) bool {
		return slices.ContainsFunc(conditions, func(hold ledger.HoldCondition) bool { return table.Overlaps(hold.Table) })
	}
	var strangers []*Rule
	for _, rule := range b.rules {
		was := before[rule.Name]
		switch {
		case slices.ContainsFunc(rule.Tables, covered):
			held := ledger.HeldRule{Tenant: rule.Tenant.Schema}
			for _, table := range rule.Tables {
				held.Tables = append(held.Tables, table.Display)
			}
			now[rule.Name] = held
		case len(was.Tables) == 0:
			strangers = append(strangers, rule)
		default:
			gained := slices.DeleteFunc(slices.Clone(rule.Tables), func(table *catalog.Table) bool { return slices.Contains(was.Tables, table.Display) })
			was.Turned = turnTo(gained, rule.Name)
			now[rule.Name] = was
		}
	}
	for name, was := range before {
		if was.Tenant != postgres.TenantOf(ctx).Schema || b.policy.Rule(name) != nil {
			continue
		}
		heirs, err := b.heirsOf(ctx, conditions[0], was, strangers)
		if err != nil {
			return nil, err
		}
		if len(heirs) > 0 {
			was.Turned = turnTo(heirs, name)
			now[name] = was
		}
	}
	return now, nil
}

// heirsOf is for a rule that has left the policy, and may be in it under another name. It finds the
// tables that look like the hold's, in rules that have never run on them.
func (b *binder) heirsOf(ctx context.Context, hold ledger.HoldCondition, was ledger.HeldRule, strangers []*Rule) (heirs []*catalog.Table, err error) {
	held, err := b.catalog.Table(ctx, hold.Table)
	if err != nil {
		return nil, err
	}
	for _, rule := range strangers {
		for _, table := range rule.Tables {
			lacking := slices.DeleteFunc(held.ColumnNames(), func(name string) bool { return table.Column(name) != nil })
			if rule.Tenant.Schema != was.Tenant || rule.Keep.Forever || slices.Contains(was.Tables, table.Display) || len(lacking)*4 > len(held.ColumnNames()) {
				continue
			}
			had, err := ledger.HadTable(ctx, b.tx, rule.Name, table.Schema, table.Name)
			if err != nil {
				return nil, err
			}
			if !had {
				heirs = append(heirs, table)
			}
		}
	}
	return heirs, nil
}

func turnTo(tables []*catalog.Table, rule string) *ledger.Turn {
	if len(tables) == 0 {
		return nil
	}
	turn := &ledger.Turn{Why: fmt.Sprintf("rule %q was on its table, and the policy has turned to %s, which may have copies of the held rows", rule, tables[0])}
	for _, table := range tables {
		turn.Tables = append(turn.Tables, ledger.TurnedTo{Schema: table.Schema, Name: table.Name})
	}
	return turn
}
