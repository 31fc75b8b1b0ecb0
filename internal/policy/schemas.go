package policy

import (
	"regexp"
	"slices"
	"strings"

	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/internal/yamlfile"
)

// This file reads the key schemas, which makes a rule a template. tenants.go makes the tenants' rules from it.

var notATenant = regexp.MustCompile(`^(pg_|ebb_|ebb$|information_schema$)`)

// exclusion finds other tools' ways to leave a name out. Read as a name, it would match nothing, and the
// schema that it was to spare would lose its rows.
var exclusion = regexp.MustCompile(`(?i)^([!^~-]|(not|except|exclude) )`)

// isOddPattern finds the wildcards and quotes of other languages, and the schemas that are not the user's.
func isOddPattern(pattern string) bool {
	return pattern == "" || strings.ContainsAny(pattern, "\x00%?[\",") || notATenant.MatchString(pattern)
}

func (r *Rule) setSchemas(node *yamlfile.Node) (err error) {
	r.Schemas, err = words(node, schemaPattern)
	if err != nil {
		return err
	}
	if len(r.Schemas) == 0 {
		return node.Errorf("schemas is empty: name some, as in tenant_*, or leave the key out")
	}
	r.schemas, err = regexp.Compile(expressionFor(r.Schemas))
	return err
}

func schemaPattern(node *yamlfile.Node) (string, error) {
	pattern, err := node.Text()
	switch {
	case err != nil:
		return "", err
	case exclusion.MatchString(pattern):
		return "", node.Errorf("schemas has no exclusions or regular expressions such as %q: to spare a tenant, "+
			"put a rule with table: SCHEMA.TABLE and keep: forever ahead of this one", pattern)
	case isOddPattern(pattern):
		return "", node.Errorf("%q cannot name tenants' schemas: write a name as it is stored, with * for any text, as in tenant_*, and several as [a, b]", pattern)
	}
	return pattern, checkCurlyQuotes(pattern, node)
}

// expressionFor means the same to Go and to PostgreSQL.
func expressionFor(patterns []string) string {
	choices := make([]string, len(patterns))
	for i, pattern := range patterns {
		choices[i] = strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*")
	}
	return "(?s)^(?:" + strings.Join(choices, "|") + ")$"
}

// Matches reports whether the rule is a template that runs in this schema.
func (r *Rule) Matches(schema string) bool {
	return r.schemas != nil && schema != "" && r.schemas.MatchString(schema) && !notATenant.MatchString(schema)
}

// IsTenant reports whether one of the policy's templates matches the schema.
func (p *Policy) IsTenant(schema string) bool {
	for i := range p.written {
		if p.written[i].Matches(schema) {
			return true
		}
	}
	return false
}

// Templates lists the rules that have schemas, as they are written.
func (p *Policy) Templates() (templates []*Rule) {
	for i := range p.written {
		if p.written[i].Schemas != nil {
			templates = append(templates, &p.written[i])
		}
	}
	return templates
}

// setTenantsAside leaves only the shared rules in Rules. Code that knows nothing of tenants then cannot
// take a template's table for one in the search path.
func (p *Policy) setTenantsAside() error {
	var patterns []string
	for _, rule := range p.Rules {
		patterns = append(patterns, rule.Schemas...)
	}
	if patterns == nil {
		return nil
	}
	p.written, p.tenantPattern = p.Rules, expressionFor(slices.Compact(slices.Sorted(slices.Values(patterns))))
	for i := range p.written {
		rule := &p.written[i]
		if template, schema := p.TemplateOf(rule.Name); template != nil {
			return rule.At.Errorf("%q is also the name of rule %q in the schema %s: rename one", rule.Name, template.Name, spell(schema))
		}
		if rule.Schemas == nil && !p.IsTenant(rule.Table.Schema) {
			continue
		}
		if rule.Schemas == nil {
			rule.Tenant = postgres.Tenant{Schema: rule.Table.Schema, Pattern: p.tenantPattern}
		}
		if err := p.checkInSchema(rule); err != nil {
			return err
		}
	}
	p.Rules = p.Only("").Rules
	return nil
}

// checkInSchema keeps a unit inside its tenant. Keys repeat from one tenant to the next, so a child
// that they share would lose other tenants' rows.
func (p *Policy) checkInSchema(rule *Rule) error {
	for _, table := range rule.NamedTables() {
		if table.Schema != "" && table.Schema != rule.Tenant.Schema {
			return table.At.Errorf("rule %q finds its tables in a tenant's schema: write %s without %s", rule.Name, spell(table.Name), spell(table.Schema))
		}
	}
	others := slices.Concat(rule.Unlink, rule.KeptBy)
	for _, tombstone := range rule.Tombstones() {
		others = append(others, tombstone.Table)
	}
	for _, table := range others {
		if table.Schema != rule.Tenant.Schema && p.IsTenant(table.Schema) {
			return table.At.Errorf("%s is one tenant's table, and rule %q runs in others: write it without its schema", table, rule.Name)
		}
	}
	return nil
}

// target reads the schema to which rows move. In a template, a star in it stands for the tenant's schema.
func (r Reader) target(node *yamlfile.Node) (string, error) {
	if text, err := node.Text(); err == nil && strings.Contains(text, "*") {
		if text == "*" || strings.Count(text, "*") > 1 || isOddPattern(text) {
			return "", node.Errorf("to cannot be %q: write one * for the tenant's schema, and some text beside it, as in old_*", text)
		}
		return text, checkCurlyQuotes(text, node)
	}
	return r.schema(node)
}

// checkTarget gives each tenant a target of its own, since their keys would collide in one.
func checkTarget(rule *Rule, node *yamlfile.Node) error {
	switch starred := strings.Contains(rule.To, "*"); {
	case rule.To != "" && rule.Schemas != nil && !starred:
		return node.Get("to").Errorf("all tenants' rows would mix in %s: write to: %s_*, where * stands for the tenant's schema", spell(rule.To), rule.To)
	case rule.Schemas == nil && starred:
		return node.Get("to").Errorf("the * in to stands for a tenant's schema: add schemas, or name one schema")
	}
	return nil
}

// CheckTarget refuses a tenant's rule whose rows would not move to a schema of their own.
func (p *Policy) CheckTarget(rule *Rule) error {
	switch {
	case rule.Template == "":
	case len(rule.To) > maxNameBytes:
		return rule.At.Errorf("its rows would move to %s, but a schema's name has at most %d bytes: shorten to", spell(rule.To), maxNameBytes)
	case p.Written(rule.Template).Matches(rule.To):
		return rule.At.Errorf("its rows would move to %s, which schemas matches too: change to or schemas", spell(rule.To))
	}
	return nil
}

// WithoutSchema takes the schema off a table's name as reports show it, so that tenants' counts can be added up.
func WithoutSchema(shown string) string {
	name, err := ParseTableName(shown, Position{})
	if err != nil {
		return shown
	}
	return spell(name.Name)
}
