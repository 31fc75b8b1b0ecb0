package policy

import "slices"

// Rule returns the rule of that name, or nil. A template has one for each schema that it could match.
func (p *Policy) Rule(name string) *Rule {
	if rule := ruleNamed(p.Rules, name); rule != nil {
		return rule
	}
	return p.tenantsRule(name)
}

func ruleNamed(rules []Rule, name string) *Rule {
	for i := range rules {
		if rules[i].Name == name {
			return &rules[i]
		}
	}
	return nil
}

func (p *Policy) names() []string {
	names := make([]string, len(p.Rules))
	for i := range p.Rules {
		names[i] = p.Rules[i].Name
	}
	return names
}

// Select returns the named rules or, without names, all that can remove rows.
// Each follows the rules in its `after`, and they are otherwise in the file's order.
func (p *Policy) Select(names []string) ([]*Rule, error) {
	if p.written != nil {
		return p.selectWithTenants(names)
	}
	for _, name := range names {
		switch rule := p.Rule(name); {
		case rule == nil:
			return nil, Position{File: p.File}.Errorf("unknown rule %q%s", name, p.ruleHint(name))
		case rule.Keep.Forever:
			return nil, rule.At.Errorf("rule %q keeps its rows forever, so there is nothing to run: leave it out", name)
		}
	}
	selected := func(name string) bool { return len(names) == 0 || slices.Contains(names, name) }
	var rules []*Rule
	for i := range p.Rules {
		rule := &p.Rules[i]
		if rule.Keep.Forever || !selected(rule.Name) {
			continue
		}
		for _, earlier := range rule.After {
			if !selected(earlier) {
				return nil, rule.At.Errorf("rule %q runs after %q, which is left out: name both", rule.Name, earlier)
			}
		}
		rules = append(rules, rule)
	}
	return InOrder(rules, func(r *Rule) (string, []string) { return r.Name, r.After }), nil
}

// InOrder puts each item behind those that it waits for, and otherwise keeps their order. describe gives an item's
// name and the names of those. One that is not among the items is not waited for, and a cycle is cut at its first item.
func InOrder[Item any](items []Item, describe func(Item) (name string, after []string)) []Item {
	waiting, unplaced := slices.Clone(items), map[string]bool{}
	for _, item := range items {
		name, _ := describe(item)
		unplaced[name] = true
	}
	ordered := make([]Item, 0, len(items))
	for len(waiting) > 0 {
		next := max(0, slices.IndexFunc(waiting, func(item Item) bool {
			_, after := describe(item)
			return !slices.ContainsFunc(after, func(name string) bool { return unplaced[name] })
		}))
		name, _ := describe(waiting[next])
		delete(unplaced, name)
		ordered, waiting = append(ordered, waiting[next]), slices.Delete(waiting, next, next+1)
	}
	return ordered
}
