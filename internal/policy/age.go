package policy

import (
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // A policy means the same on a machine that has no zone files.

	"github.com/ebb/ebb/internal/suggest"
	"github.com/ebb/ebb/internal/yamlfile"
)

const forever = "forever"

var (
	ageKeys  = []string{"sql"}
	keepKeys = []string{"sql", "min"}

	ageUnits       = []string{"s", "ms", "us", "ns", string(UUIDv7), string(Snowflake)}
	ageUnitLengths = map[string]time.Duration{
		"s": time.Second, "ms": time.Millisecond, "us": time.Microsecond, "ns": time.Nanosecond,
	}

	// ambiguousZones have summer time in the zone database, while AT TIME ZONE reads them as fixed offsets.
	ambiguousZones = []string{"CET", "EET", "MET", "WET"}
)

// age also reads a subject's by, which is a column or an expression too.
func (r Reader) age(node *yamlfile.Node) (*ColumnName, *Fragment, error) {
	if node.IsMapping() {
		if _, err := node.Fields(ageKeys); err != nil {
			return nil, nil, err
		}
		if node.Get("sql") == nil {
			return nil, nil, node.Errorf("%s is empty: give a column, or {sql: EXPRESSION}", node.Name)
		}
		expression, err := r.fragment(node.Get("sql"))
		return nil, expression, err
	}
	text, err := node.Text()
	if err != nil {
		return nil, nil, err
	}
	if _, err := splitName(text); err != nil && strings.ContainsAny(text, "(:+>") {
		return nil, nil, node.Errorf(`%s %q is not a column name: write an expression as {sql: "..."}`, node.Name, text)
	}
	column, err := r.column(node)
	return &column, nil, err
}

func ageUnit(node *yamlfile.Node) (time.Duration, KeyKind, error) {
	unit, err := node.Choice(ageUnits)
	if length, counted := ageUnitLengths[unit]; counted {
		return length, "", err
	}
	return 0, KeyKind(unit), err
}

func timeZone(node *yamlfile.Node) (string, error) {
	name, err := node.Text()
	switch {
	case err != nil:
		return "", err
	case strings.EqualFold(name, "UTC"):
		return "UTC", nil
	case strings.EqualFold(name, "Local"), strings.EqualFold(name, "localtime"):
		return "", node.Errorf("time zone %q differs from machine to machine: name one, such as UTC or Europe/Berlin", name)
	case slices.Contains(ambiguousZones, name):
		return "", node.Errorf("time zone %q may or may not have summer time: name a place, such as Europe/Berlin", name)
	}
	// Files in a machine's zone folder that start in lower case, such as posixrules, are not zones.
	if _, err := time.LoadLocation(name); err != nil || name[0] < 'A' || name[0] > 'Z' {
		return "", node.Errorf("unknown time zone %q: use an IANA name with its capitals, such as UTC or Europe/Berlin", name)
	}
	return name, nil
}

func (r Reader) keep(node *yamlfile.Node) (Keep, error) {
	if !node.IsMapping() {
		return r.FixedKeep(node)
	}
	if _, err := node.Fields(keepKeys); err != nil {
		return Keep{}, err
	}
	switch {
	case node.Get("sql") == nil:
		return Keep{}, node.Errorf("keep has no sql: write a period such as 30d, or {sql: INTERVAL, min: 1d}")
	case node.Get("min") == nil:
		return Keep{}, node.Errorf("keep with sql needs min, the shortest period that a row may get: add one, such as min: 1d")
	}
	perRow, err := r.fragment(node.Get("sql"))
	if err != nil {
		return Keep{}, err
	}
	shortest, err := r.period(node.Get("min"))
	return Keep{Period: shortest, PerRow: perRow}, err
}

// FixedKeep reads a period or `forever`.
func (r Reader) FixedKeep(node *yamlfile.Node) (Keep, error) {
	text, err := node.Text()
	if err != nil {
		return Keep{}, err
	}
	if strings.EqualFold(text, forever) {
		return Keep{Forever: true}, nil
	}
	if hint := suggest.Hint(text, []string{forever}); hint != "" {
		return Keep{}, node.Errorf("%q is not a period%s", text, hint)
	}
	period, err := r.period(node)
	return Keep{Period: period}, err
}

func (r Reader) period(node *yamlfile.Node) (Period, error) {
	text, err := node.Text()
	if err != nil {
		return Period{}, err
	}
	return parsePeriod(text, r.At(node))
}
