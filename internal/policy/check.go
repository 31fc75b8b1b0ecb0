package policy

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ebb/ebb/internal/suggest"
	"github.com/ebb/ebb/internal/yamlfile"
)

// check looks for mistakes that span rules. The nodes are the rules' own, and supply the lines.
func (p *Policy) check(nodes []*yamlfile.Node) error {
	// Names are compared without case because they become folders, and some file systems ignore it.
	named := map[string]*Rule{}
	ownsAll, makes := map[string]*Rule{}, map[string]*Rule{}
	for i := range p.Rules {
		rule, node := &p.Rules[i], nodes[i]
		if first := named[strings.ToLower(rule.Name)]; first != nil {
			return keyOr(node, "name").Errorf("the rule on line %d is already named %q: rename one", first.At.Line, first.Name)
		}
		named[strings.ToLower(rule.Name)] = rule
		table := rule.Table.String() + " in " + strings.Join(rule.Schemas, ",")
		if first := ownsAll[table]; first != nil && !rule.Redacts() {
			return node.Errorf("rule %q can own no row, since rule %q on line %d takes all of %s: give that one a where, or put it last",
				rule.Name, first.Name, first.At.Line, rule.Table)
		}
		if rule.Where == nil && !rule.Redacts() {
			ownsAll[table] = rule
		}
		if first := makes[table]; first != nil && !rule.Ahead.Every.IsZero() && rule.Ahead != first.Ahead {
			return keyOr(node, "partitions").Errorf("rule %q on line %d makes other partitions of %s: give both the same every and ahead, or only one", first.Name, first.At.Line, rule.Table)
		}
		if !rule.Ahead.Every.IsZero() {
			makes[table] = rule
		}
		if rule.Action == ActionArchive && !rule.Keep.Forever && p.Archive.URL == "" {
			return keyOr(node, "action").Errorf("rule %q archives, but the policy has no archive.url: add archive: {url: ./archive}", rule.Name)
		}
		if err := p.Archive.checkKeep(rule, cmp.Or(node.Get("archive"), keyOr(node, "keep"))); err != nil {
			return err
		}
		if rule.KeepsUndo() && !rule.Keep.Forever && p.Archive.URL == "" {
			return keyOr(node, "undo").Errorf("rule %q keeps copies for undo, but the policy has no archive.url: add archive: {url: ./archive}", rule.Name)
		}
		if err := p.checkAfter(rule, keyOr(node, "after")); err != nil {
			return err
		}
	}
	if cycle := p.findCycle(); cycle != nil {
		first := slices.Index(p.names(), cycle[0])
		return keyOr(nodes[first], "after").Errorf("after forms a cycle, %s: remove one link", strings.Join(cycle, " after "))
	}
	return nil
}

// keyOr falls back to the node itself, since a store's rules have no keys in the file.
func keyOr(node *yamlfile.Node, key string) *yamlfile.Node { return cmp.Or(node.Get(key), node) }

func (p *Policy) checkAfter(rule *Rule, after *yamlfile.Node) error {
	for _, name := range rule.After {
		switch earlier := p.Rule(name); {
		case earlier == nil:
			return after.Errorf("after names unknown rule %q%s", name, p.ruleHint(name))
		case earlier.Keep.Forever:
			return after.Errorf("after names rule %q, which keeps its rows forever and never runs: remove it from after", name)
		}
	}
	return nil
}

func (p *Policy) ruleHint(name string) string {
	names := p.names()
	if hint := suggest.Hint(name, names); hint != "" {
		return hint
	}
	const mostListed = 10
	if len(names) > mostListed {
		names = append(names[:mostListed], "...")
	}
	return ": the rules are " + strings.Join(names, ", ")
}

// findCycle returns rules that wait for each other, with the first repeated at the end, or nil.
func (p *Policy) findCycle() []string {
	cleared := map[string]bool{}
	var visit func(path []string, name string) []string
	visit = func(path []string, name string) []string {
		if cleared[name] {
			return nil
		}
		if start := slices.Index(path, name); start >= 0 {
			return append(path[start:], name)
		}
		path = append(path, name)
		for _, earlier := range p.Rule(name).After {
			if cycle := visit(path, earlier); cycle != nil {
				return cycle
			}
		}
		cleared[name] = true
		return nil
	}
	for _, name := range p.names() {
		if cycle := visit(nil, name); cycle != nil {
			return cycle
		}
	}
	return nil
}
