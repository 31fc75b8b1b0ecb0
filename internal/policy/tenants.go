package policy

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/ebb/ebb/internal/postgres"
)

// In returns the context under which the rule's SQL must run.
func (r *Rule) In(ctx context.Context) context.Context { return postgres.InTenant(ctx, r.Tenant) }

// WrittenName is the name that the rule has in the file.
func (r *Rule) WrittenName() string { return cmp.Or(r.Template, r.Name) }

// TemplateSchema is the schema for which a template made the rule, or "".
func (r *Rule) TemplateSchema() string {
	if r.Template == "" {
		return ""
	}
	return r.Tenant.Schema
}

// AsWritten lists the rules as the file has them, with each template once.
func (p *Policy) AsWritten() []Rule {
	if p.written == nil {
		return p.Rules
	}
	return p.written
}

// NameIn names a template's rule in one schema. The name becomes a folder, so odd bytes are percent-encoded.
func (r *Rule) NameIn(schema string) string {
	var name strings.Builder
	name.WriteString(r.Name + ".")
	for _, c := range []byte(schema) {
		if c == '-' || isDigit(c) || startsName(c) && c < 0x80 {
			name.WriteByte(c)
		} else {
			fmt.Fprintf(&name, "%%%02X", c)
		}
	}
	return name.String()
}

// TemplateOf undoes NameIn, whether or not the schema exists. It returns nil for any other name.
func (p *Policy) TemplateOf(name string) (template *Rule, schema string) {
	dot := strings.LastIndexByte(name, '.')
	if dot < 0 {
		return nil, ""
	}
	schema, err := url.PathUnescape(name[dot+1:])
	if template = p.Written(name[:dot]); err != nil || template == nil || !template.Matches(schema) || template.NameIn(schema) != name {
		return nil, ""
	}
	return template, schema
}

// Written returns the rule of that name in a file that has templates, or nil.
func (p *Policy) Written(name string) *Rule { return ruleNamed(p.written, name) }

// tenantsRule makes a template's rule from its name alone, so that the archive knows a tenant that has gone.
func (p *Policy) tenantsRule(name string) *Rule {
	template, schema := p.TemplateOf(name)
	if template == nil {
		return nil
	}
	return new(p.instantiate(*template, schema))
}

func (p *Policy) instantiate(rule Rule, schema string) Rule {
	if rule.Schemas != nil {
		rule.Name, rule.Template, rule.Schemas, rule.schemas = rule.NameIn(schema), rule.Name, nil, nil
		rule.To = strings.Replace(rule.To, "*", schema, 1)
	}
	rule.Tenant = postgres.Tenant{Schema: schema, Pattern: p.tenantPattern}
	rule.Table.Schema, rule.Children = schema, inSchema(rule.Children, schema)
	rule.Unlink, rule.KeptBy = qualified(schema, rule.Unlink...), qualified(schema, rule.KeptBy...)
	rule.Tombstone = rule.Tombstone.in(schema)
	return rule
}

func qualified(schema string, tables ...TableName) []TableName {
	tables = slices.Clone(tables)
	for i := range tables {
		tables[i].Schema = cmp.Or(tables[i].Schema, schema)
	}
	return tables
}

// ForSchemas returns the policy for a database that has these schemas. Each template gives way to one rule
// for each schema that it matches. Hash and Edition stay those of the file.
func (p *Policy) ForSchemas(schemas []string) *Policy {
	if p.written == nil {
		return p
	}
	expanded := *p
	expanded.Rules = nil
	// takesAll has the first rule that owns a whole table. A template makes no rule for that table, and
	// standIn says which rule is waited for in its place.
	takesAll, standIn := map[[2]string]string{}, map[string]string{}
	add := func(rule Rule) {
		table := [2]string{rule.Tenant.Schema, rule.Table.Name}
		if first := takesAll[table]; first != "" && rule.Template != "" && !rule.Redacts() {
			standIn[rule.Name] = first
			return
		}
		if rule.Where == nil && !rule.Redacts() {
			takesAll[table] = rule.Name
		}
		expanded.Rules = append(expanded.Rules, rule)
	}
	for _, written := range p.written {
		switch {
		case written.Tenant.Schema != "":
			add(p.instantiate(written, written.Tenant.Schema))
		case written.Schemas == nil:
			expanded.Rules = append(expanded.Rules, written)
		}
		for _, schema := range schemas {
			if written.Matches(schema) {
				add(p.instantiate(written, schema))
			}
		}
	}
	for i := range expanded.Rules {
		if rule := &expanded.Rules[i]; rule.Tenant.Schema != "" {
			rule.After = p.awaitedIn(rule.Tenant.Schema, rule.After, standIn)
		}
	}
	return &expanded
}

func inSchema(children []Child, schema string) []Child {
	children = slices.Clone(children)
	for i := range children {
		children[i].Table.Schema, children[i].Children = schema, inSchema(children[i].Children, schema)
		children[i].Tombstone = children[i].Tombstone.in(schema)
	}
	return children
}

// awaitedIn narrows an after to the shared rules and the tenant's own, so that no tenant waits for another.
func (p *Policy) awaitedIn(schema string, after []string, standIn map[string]string) (awaited []string) {
	for _, name := range after {
		switch earlier := p.Written(name); {
		case earlier.Matches(schema):
			awaited = append(awaited, cmp.Or(standIn[earlier.NameIn(schema)], earlier.NameIn(schema)))
		case earlier.Schemas == nil && (earlier.Tenant.Schema == "" || earlier.Tenant.Schema == schema):
			awaited = append(awaited, name)
		}
	}
	return awaited
}

// Only returns the policy with the shared rules and those of one tenant, or of none if schema is "".
func (p *Policy) Only(schema string) *Policy {
	if p.written == nil {
		return p
	}
	narrow := p.ForSchemas([]string{schema})
	narrow.Rules = slices.DeleteFunc(narrow.Rules, func(rule Rule) bool { return rule.Tenant.Schema != "" && rule.Tenant.Schema != schema })
	return narrow
}

// Apart returns the rules that are planned together, and the context for their SQL: one tenant's, or the shared ones if schema is "".
func (p *Policy) Apart(ctx context.Context, schema string) (context.Context, *Policy) {
	if schema == "" {
		return postgres.InTenant(ctx, postgres.Tenant{}), p.Only("")
	}
	part := p.Only(schema)
	part.Rules = slices.DeleteFunc(part.Rules, func(rule Rule) bool { return rule.Tenant.Schema == "" })
	return postgres.InTenant(ctx, postgres.Tenant{Schema: schema, Pattern: p.tenantPattern}), part
}

// TenantOf finds a rule's tenant by the rule's name alone.
func (p *Policy) TenantOf(name string) postgres.Tenant {
	if template, schema := p.TemplateOf(name); template != nil {
		return postgres.Tenant{Schema: schema, Pattern: p.tenantPattern}
	}
	if rule := p.Written(name); rule != nil {
		return rule.Tenant
	}
	return postgres.Tenant{}
}

// Around returns the part of the policy that bears on one rule.
func (p *Policy) Around(name string) *Policy { return p.Only(p.TenantOf(name).Schema) }

// selectWithTenants is Select where a template's name stands for all its rules, which stay together in the order.
func (p *Policy) selectWithTenants(names []string) (rules []*Rule, err error) {
	byWrittenName, exists, asked := map[string][]*Rule{}, map[string]bool{}, map[string]bool{}
	for i := range p.Rules {
		rule := &p.Rules[i]
		byWrittenName[rule.WrittenName()], exists[rule.Name] = append(byWrittenName[rule.WrittenName()], rule), true
	}
	var writtenNames []string
	for _, name := range names {
		asked[name] = true
		if template, schema := p.TemplateOf(name); template != nil {
			if !exists[name] {
				return nil, template.At.Errorf("there is no rule %q: check that the schema %s exists, and that no earlier rule takes all of its table", name, spell(schema))
			}
			name = template.Name
		}
		writtenNames = append(writtenNames, name)
	}
	order, err := (&Policy{File: p.File, Rules: p.written}).Select(slices.Compact(writtenNames))
	if err != nil {
		return nil, err
	}
	selected := func(rule *Rule) bool { return len(names) == 0 || asked[rule.Name] || asked[rule.Template] }
	for _, written := range order {
		var leftOut []*Rule
		for _, name := range written.After {
			leftOut = append(leftOut, slices.DeleteFunc(slices.Clone(byWrittenName[name]), selected)...)
		}
		for _, rule := range byWrittenName[written.Name] {
			if !selected(rule) {
				continue
			}
			if i := slices.IndexFunc(leftOut, func(earlier *Rule) bool { return rule.Tenant.Schema == "" || earlier.Tenant == rule.Tenant }); i >= 0 {
				return nil, rule.At.Errorf("rule %q runs after %q, which is left out: name both", rule.Name, leftOut[i].Name)
			}
			rules = append(rules, rule)
		}
	}
	return rules, nil
}

// SchemasOf is a regular expression for the schemas in which a rule of the file runs, or "" for a shared rule.
func (p *Policy) SchemasOf(rule *Rule) string {
	switch {
	case rule.Schemas != nil:
		return expressionFor(rule.Schemas)
	case rule.Tenant.Schema != "" && p.Rule(rule.Name) == nil:
		return "^" + regexp.QuoteMeta(rule.Tenant.Schema) + "$"
	}
	return ""
}
