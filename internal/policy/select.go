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
	return inRunOrder(rules)
}

func inRunOrder(waiting []*Rule) ([]*Rule, error) {
	ordered := make([]*Rule, 0, len(waiting))
	placed := map[string]bool{}
	ready := func(rule *Rule) bool {
		return !slices.ContainsFunc(rule.After, func(name string) bool { return !placed[name] })
	}
	for len(waiting) > 0 {
		next := slices.IndexFunc(waiting, ready)
		if next < 0 {
			return nil, waiting[0].At.Errorf("rule %q waits for a rule that can never run: correct its after", waiting[0].Name)
		}
		placed[waiting[next].Name] = true
		ordered = append(ordered, waiting[next])
		waiting = slices.Delete(waiting, next, next+1)
	}
	return ordered, nil
}
