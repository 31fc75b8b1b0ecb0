package policy

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/internal/suggest"
)

// Subject is a kind of person, with the tables in which such a person appears.
type Subject struct {
	Name        string
	Appearances []Appearance
	// Exempt are the entries with no by, which retain a whole table or view that erasures would otherwise wait for.
	Exempt []Appearance `json:",omitzero"`
	// Tenant is the one schema that a request is about, AllTenants, or "" if it does not say.
	Tenant string   `json:"-"`
	At     Position `json:"-"`
}

// AllTenants follows a subject's name and a dot where an ID means the same person in every schema.
const AllTenants = "*"

// Erase is what erasing a person does to their rows in one table.
type Erase string

// The ways to erase.
const (
	EraseDelete Erase = "delete"
	EraseRedact Erase = "redact"
	EraseRetain Erase = "retain"
	// EraseRemove takes the ID out of an array.
	EraseRemove Erase = "remove"
)

// Appearance says which rows of a table are a person's, and what erasing means there.
type Appearance struct {
	Table TableName
	// Either a column or an expression gives the person's ID.
	ByColumn     *ColumnName
	ByExpression *Fragment
	Erase        Erase
	// Children are deleted, whatever becomes of the row.
	Children []Child
	// Set and Done are as in a redact rule.
	Set  []Assignment
	Done *Fragment
	// Reason says why rows are retained.
	Reason string
	// These are as in a rule.
	Where     *Fragment   `json:",omitzero"`
	Cascade   bool        `json:",omitzero"`
	Unlink    []TableName `json:",omitzero"`
	Tombstone *Tombstone  `json:",omitzero"`
	Schemas   []string    `json:",omitzero"`
	schemas   *regexp.Regexp
	// Omit lists the columns that stay out of an export.
	Omit []ColumnName `json:",omitzero"`
	// Dropped says, of each column that only the archive still has, whether a redaction erases it.
	Dropped map[string]bool `json:",omitzero"`
	// Tenant is set in an entry that ForSchemas has made.
	Tenant postgres.Tenant `json:"-"`
	At     Position        `json:"-"`
}

// Matches reports whether the entry's schemas take in this one.
func (a *Appearance) Matches(schema string) bool { return (&Rule{schemas: a.schemas}).Matches(schema) }

// AsRules lists the rules that would do the same to the entry's tables, but for which rows they pick.
func (a *Appearance) AsRules() []Rule {
	rule := Rule{Table: a.Table, Action: ActionDelete, Where: a.ByExpression, Unless: a.Where, Set: a.Set, Done: a.Done, Tenant: a.Tenant, At: a.At}
	switch a.Erase {
	case EraseDelete:
		rule.Children, rule.Cascade, rule.Unlink, rule.Tombstone = a.Children, a.Cascade, a.Unlink, a.Tombstone
		return []Rule{rule}
	case EraseRetain:
		rule.Keep.Forever = true
	case EraseRemove:
		rule.Action, rule.Set = ActionRedact, []Assignment{{Column: *a.ByColumn}}
	case EraseRedact:
		rule.Action = ActionRedact
	}
	rules := []Rule{rule}
	for _, child := range a.Children {
		rules = append(rules, Rule{
			Table: child.Table, Action: ActionDelete, Where: child.Where, Children: child.Children, Cascade: a.Cascade, Tombstone: child.Tombstone, Tenant: a.Tenant, At: a.At,
		})
	}
	return rules
}

// ForSchemas returns the subject for a database that has these schemas. An entry with schemas gives way to one for each that it matches.
func (s *Subject) ForSchemas(schemas []string) *Subject {
	expanded := *s
	expanded.Appearances = nil
	for _, entry := range s.Appearances {
		if entry.Schemas == nil {
			expanded.Appearances = append(expanded.Appearances, entry)
		}
		for _, schema := range schemas {
			if s.IsAbout(schema) && entry.Matches(schema) {
				expanded.Appearances = append(expanded.Appearances, entry.in(schema))
			}
		}
	}
	return &expanded
}

// IsAbout reports whether a request for the subject reaches into a tenant's schema.
func (s *Subject) IsAbout(schema string) bool {
	return s.Tenant == "" || s.Tenant == AllTenants || s.Tenant == schema
}

// HasTenants reports whether one of the entries has schemas.
func (s *Subject) HasTenants() bool {
	return slices.ContainsFunc(s.Appearances, func(a Appearance) bool { return a.Schemas != nil })
}

func (a Appearance) in(schema string) Appearance {
	a.Tenant = postgres.Tenant{Schema: schema, Pattern: expressionFor(a.Schemas)}
	a.Table.Schema, a.Children, a.Unlink, a.Tombstone = schema, inSchema(a.Children, schema), qualified(schema, a.Unlink...), a.Tombstone.in(schema)
	return a
}

// Tables lists the table of each appearance, and those of its children.
func (s *Subject) Tables() (tables []TableName) {
	for _, appearance := range s.Appearances {
		tables = append(append(tables, appearance.Table), tablesOf(appearance.Children)...)
	}
	return tables
}

func tablesOf(children []Child) (tables []TableName) {
	for _, child := range children {
		tables = append(append(tables, child.Table), tablesOf(child.Children)...)
	}
	return tables
}

// Subject returns the subject of that name, which may end in a dot and a tenant's schema. An unknown one is an *Error.
func (p *Policy) Subject(name string) (*Subject, error) {
	if i := slices.IndexFunc(p.Subjects, func(s Subject) bool { return s.Name == name }); i >= 0 {
		return &p.Subjects[i], nil
	}
	var names []string
	for _, subject := range p.Subjects {
		schema, ofTenant := strings.CutPrefix(name, subject.Name+".")
		if ofTenant && slices.ContainsFunc(subject.Appearances, func(a Appearance) bool { return a.Matches(schema) || a.Schemas != nil && schema == AllTenants }) {
			subject.Name, subject.Tenant = name, schema
			return &subject, nil
		}
		names = append(names, subject.Name)
	}
	hint := suggest.Hint(name, names)
	switch {
	case len(names) == 0:
		hint = ": add it under subjects, with the tables in which such a person appears"
	case hint == "":
		hint = ": the subjects are " + strings.Join(names, ", ")
	}
	return nil, Position{File: p.File}.Errorf("unknown subject %q%s", name, hint)
}

// findEntries gives each erase rule the entry by which its subject finds people in the rule's table.
func (p *Policy) findEntries() error {
	for i := range p.Rules {
		rule := &p.Rules[i]
		if !rule.Asks() {
			continue
		}
		subject, err := p.Subject(rule.Subject)
		if mistake, ok := errors.AsType[*Error](err); ok {
			return rule.At.Errorf("%s", mistake.Message)
		}
		rule.Table = subject.spelling(rule)
		var entries []*Appearance
		for j := range subject.Appearances {
			entry := &subject.Appearances[j]
			if entry.Table.Name == rule.Table.Name && (entry.Schemas != nil || entry.Table.Schema == rule.Table.Schema && rule.Schemas == nil) {
				entries = append(entries, entry)
			}
		}
		// Of several entries, as for a user and for whoever invited them, the person's own is the one that deletes the row.
		if deleting := slices.DeleteFunc(slices.Clone(entries), func(a *Appearance) bool { return a.Erase != EraseDelete }); len(deleting) > 0 {
			entries = deleting
		}
		bare := slices.ContainsFunc(subject.Appearances, func(a Appearance) bool { return a.Table.MayMean(rule.Table.Schema, rule.Table.Name) })
		switch {
		case len(entries) == 0 && bare && rule.Table.Schema != "":
			return rule.At.Errorf("subject %q names %s without a schema, which may be another table: write %s there too", rule.Subject, spell(rule.Table.Name), rule.Table)
		case len(entries) != 1 || entries[0].Where != nil:
			return rule.At.Errorf("subject %q must say whose each row of %s is: give it one entry for that table, spelt the same, with the rule's schemas and no where", rule.Subject, rule.Table)
		case entries[0].Erase != EraseDelete && entries[0].Erase != EraseRedact:
			return rule.At.Errorf("subject %q leaves the rows of %s as they are, so they would be due in every run: have it delete or redact them", rule.Subject, rule.Table)
		}
		rule.Entry = entries[0]
	}
	return nil
}

// spelling gives an erase rule's bare table the schema of the subject's entries for it, if they agree on one. The rule can be on no other table.
func (s *Subject) spelling(rule *Rule) TableName {
	table := rule.Table
	var schemas []string
	for _, entry := range s.Appearances {
		if entry.Table.Name == table.Name && !slices.Contains(schemas, entry.Table.Schema) {
			schemas = append(schemas, entry.Table.Schema)
		}
	}
	if table.Schema == "" && rule.Schemas == nil && len(schemas) == 1 {
		table.Schema = schemas[0]
	}
	return table
}

// SubjectName is the name under which an erase rule asks. A tenant's IDs are that tenant's alone.
func (r *Rule) SubjectName(schema string) string {
	if r.Entry.Schemas == nil || strings.HasSuffix(r.Subject, "."+AllTenants) || strings.HasSuffix(r.Subject, "."+schema) {
		return r.Subject
	}
	return r.Subject + "." + schema
}
