package policy

import (
	"cmp"
	"strconv"
	"time"

	"github.com/ebb/ebb/internal/yamlfile"
)

// KeyKind is a kind of key that holds the time at which it was made.
type KeyKind string

// The kinds of key.
const (
	UUIDv7    KeyKind = "uuidv7"
	Snowflake KeyKind = "snowflake"
)

const (
	// usualShift is the width of a snowflake's machine and sequence numbers together.
	usualShift = 22
	// An epoch in milliseconds between these could only be a mistake, such as one in seconds.
	earliestEpoch, latestEpoch = 1e11, 4e12
)

// ageEpoch reads a date, a time in RFC 3339, or the milliseconds since 1970 in which libraries give it.
func ageEpoch(node *yamlfile.Node) (int64, error) {
	text, err := node.Text()
	if err != nil {
		return 0, err
	}
	for _, layout := range []string{time.RFC3339, time.DateOnly} {
		if moment, err := time.Parse(layout, text); err == nil && moment.UnixMilli() >= 0 && moment.UnixMilli() < latestEpoch {
			return moment.UnixMilli(), nil
		}
	}
	if ms, err := strconv.ParseInt(text, 10, 64); err == nil && (ms == 0 || ms >= earliestEpoch && ms < latestEpoch) {
		return ms, nil
	}
	return 0, node.Errorf("age_epoch cannot be %q: write a time such as 2015-01-01T00:00:00Z, or its milliseconds since 1970", text)
}

func ageShift(node *yamlfile.Node) (int, error) {
	bits, err := node.Int(1, 24)
	return int(bits), err
}

func checkAgeKeys(rule *Rule, node *yamlfile.Node) error {
	if rule.Age.Key == Snowflake {
		rule.Age.Shift = cmp.Or(rule.Age.Shift, usualShift)
		if node.Get("age_epoch") == nil {
			return node.Get("age_unit").Errorf("a snowflake counts from an epoch of its maker's choosing: add it, such as age_epoch: 2015-01-01")
		}
	} else if key := cmp.Or(node.Get("age_epoch"), node.Get("age_shift")); key != nil {
		return key.Errorf("%s describes a snowflake: remove it, or write age_unit: snowflake", key.Name)
	}
	key := cmp.Or(node.Get("age_unit"), node.Get("time_zone"))
	if key != nil && !rule.Keep.Forever && !rule.HasAge() {
		return key.Errorf("%s describes an age, and this rule has none: add age, or remove it", key.Name)
	}
	return nil
}

// HasAge reports whether the rule names an age. The rows of one that does not are due at once, or never.
func (r *Rule) HasAge() bool { return r.Age.Column != nil || r.Age.Expression != nil }
