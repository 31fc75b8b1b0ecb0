// Package stage reads and checks the model of the staging pools. It needs no database.
package stage

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/suggest"
)

// Model is one checked model file.
type Model struct {
	File               string
	MaxCompositionSize int64
	Types              []RawType
	Targets            []Target
	// Pools is empty if any name is a pool.
	Pools []Pool
}

// RawType says what item each of its segments gives.
type RawType struct {
	Selector
	// MessageTypes is empty for all.
	MessageTypes []string
	Attributes   []Attribute
	Canonical    string
	Key          []string
	// DeletedBy has the fields in which 003 makes a segment a deletion.
	DeletedBy []Source
	// IgnoresDeletions means that the model says deleted_by: none.
	IgnoresDeletions bool
	// MayBeEmpty has the attributes of the key that need no value.
	MayBeEmpty []string
	// Replaces means that a field which is left out clears its attribute.
	Replaces bool
}

// Attribute maps one field.
type Attribute struct {
	Name string
	Source
}

// Target is where items are published: a table or an endpoint.
type Target struct {
	Name string
	// Types lists the canonical types that the target takes.
	Types     []string
	BatchSize int
	Timeout   time.Duration
	// Attempts is how often one batch is tried.
	Attempts int
	Table    *Table
	Endpoint *Endpoint
}

// Table takes one canonical type, with a column for each attribute.
type Table struct {
	Name            policy.TableName
	Key, Attributes []string
	VersionColumn   string
	// DatabaseEnv names the variable with the table's database. Empty: ebb's own.
	DatabaseEnv string
}

// Endpoint has a URL, or the name of the variable that holds it.
type Endpoint struct {
	URL, URLEnv string
	// HeadersEnv maps a header to the variable that holds its value.
	HeadersEnv map[string]string
}

// Pool has one pool's targets and triggers.
type Pool struct {
	Name             string
	Targets          []string
	Compose, Publish Trigger
}

// Trigger says what starts an action besides a person.
type Trigger struct {
	// AtOnce starts a composition on load, or a publication on compose.
	AtOnce bool
	// Sleep is the time between automatic actions. Zero: none.
	Sleep time.Duration
}

// namePattern admits names that go into workflow IDs, and, having no space, into an item's index entry.
var namePattern = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.-]{0,62}$`)

const nameRule = `use up to 63 of a-z, A-Z, 0-9, "_", "-" and ".", and start with none of the last two`

// Pool returns a pool's settings. An error is a *policy.Error.
func (m *Model) Pool(name string) (Pool, error) {
	var known []string
	for _, pool := range m.Pools {
		known = append(known, pool.Name)
		if pool.Name == name {
			return pool, nil
		}
	}
	switch {
	case len(known) > 0:
		return Pool{}, policy.Position{File: m.File}.Errorf("there is no pool %q%s", name, hint(name, known))
	case !namePattern.MatchString(name):
		return Pool{}, policy.Position{}.Errorf("%q cannot name a pool: %s", name, nameRule)
	}
	return Pool{Name: name, Targets: m.targetNames()}, nil
}

// Choose returns the named targets of a pool, or all of them. An error is a *policy.Error.
func (m *Model) Choose(pool Pool, names []string) ([]string, error) {
	at := policy.Position{File: m.File}
	if len(pool.Targets) == 0 {
		return nil, at.Errorf("pool %q has no target: add one under targets", pool.Name)
	}
	for _, name := range names {
		if !slices.Contains(pool.Targets, name) {
			return nil, at.Errorf("pool %q has no target %q%s", pool.Name, name, hint(name, pool.Targets))
		}
	}
	return slices.DeleteFunc(slices.Clone(pool.Targets), func(name string) bool { return len(names) > 0 && !slices.Contains(names, name) }), nil
}

// Target returns a target that a pool lists.
func (m *Model) Target(name string) Target { return m.Targets[slices.Index(m.targetNames(), name)] }

func (m *Model) targetNames() []string {
	names := []string{}
	for _, target := range m.Targets {
		names = append(names, target.Name)
	}
	return names
}

// Takes reports whether the raw type applies to documents of this message type.
func (t RawType) Takes(messageType string) bool {
	return len(t.MessageTypes) == 0 || slices.Contains(t.MessageTypes, messageType)
}

func (t RawType) sources() []Source {
	sources := slices.Clone(t.DeletedBy)
	for _, attribute := range t.Attributes {
		sources = append(sources, attribute.Source)
	}
	return sources
}

// Fields lists the fields of each segment type that a load reads.
func (m *Model) Fields() map[string][]string {
	fields := map[string][]string{}
	for _, raw := range m.Types {
		for _, source := range append(raw.sources(), Source{Selector: raw.Selector}) {
			if source.Field != "" {
				fields[source.Segment] = append(fields[source.Segment], source.Field)
			}
			for _, qualifier := range source.Qualifiers {
				fields[source.Segment] = append(fields[source.Segment], qualifier.Field)
			}
		}
	}
	return fields
}

// Names reports whether the model makes an item of this segment type, or maps one of its fields.
func (m *Model) Names(messageType, segment string) bool {
	return slices.ContainsFunc(m.Types, func(raw RawType) bool {
		return raw.Takes(messageType) &&
			(raw.Segment == segment || slices.ContainsFunc(raw.sources(), func(s Source) bool { return s.Segment == segment }))
	})
}

// AttributesOf names what all the raw types of a canonical type give it.
func (m *Model) AttributesOf(canonical string) (names []string) {
	for _, raw := range m.Types {
		for _, attribute := range raw.Attributes {
			if raw.Canonical == canonical && !slices.Contains(names, attribute.Name) {
				names = append(names, attribute.Name)
			}
		}
	}
	return names
}

func (m *Model) canonicalTypes() []string {
	types := map[string]bool{}
	for _, raw := range m.Types {
		types[raw.Canonical] = true
	}
	return slices.Sorted(maps.Keys(types))
}

func hint(word string, known []string) string { return Hint(word, known, "add it to the model") }

// Hint ends an error about an unknown word with the nearest known one, all of them, or else the remedy.
func Hint(word string, known []string, remedy string) string {
	if hint := suggest.Hint(word, known); hint != "" {
		return hint
	}
	if len(known) == 0 {
		return ": " + remedy
	}
	return ": use one of " + strings.Join(known, ", ")
}
