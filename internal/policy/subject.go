package policy

import (
	"slices"
	"strings"

	"github.com/ebb/ebb/internal/suggest"
)

// Subject is a kind of person, with the tables in which such a person appears.
type Subject struct {
	Name        string
	Appearances []Appearance
	At          Position `json:"-"`
}

// Erase is what erasing a person does to their rows in one table.
type Erase string

// The ways to erase.
const (
	EraseDelete Erase = "delete"
	EraseRedact Erase = "redact"
	EraseRetain Erase = "retain"
)

// Appearance says which rows of a table are a person's, and what erasing means there.
type Appearance struct {
	Table TableName
	// Either a column or an expression gives the person's ID.
	ByColumn     *ColumnName
	ByExpression *Fragment
	Erase        Erase
	// Children go with a deleted row.
	Children []Child
	// Set and Done are as in a redact rule.
	Set  []Assignment
	Done *Fragment
	// Reason says why rows are retained.
	Reason string
	At     Position `json:"-"`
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

// Subject returns the subject of that name. An unknown one is an *Error.
func (p *Policy) Subject(name string) (*Subject, error) {
	if i := slices.IndexFunc(p.Subjects, func(s Subject) bool { return s.Name == name }); i >= 0 {
		return &p.Subjects[i], nil
	}
	var names []string
	for _, subject := range p.Subjects {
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
