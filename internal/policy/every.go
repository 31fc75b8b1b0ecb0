package policy

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/ebb/ebb/internal/yamlfile"
)

// Every is the width of a partition: a period or a count of ids. The zero value is neither.
type Every struct {
	Period Period `json:",omitzero"`
	IDs    int64  `json:",omitzero"`
}

var countPattern = regexp.MustCompile(`^(\d+|\d{1,3}([_,]\d{3})+)$`)

// ParseEvery reads a period such as 1mo, or a count such as 1000000 or 1_000_000.
func ParseEvery(text string) (Every, error) {
	text = strings.TrimSpace(text)
	if countPattern.MatchString(text) {
		ids, err := strconv.ParseInt(strings.NewReplacer("_", "", ",", "").Replace(text), 10, 64)
		if err != nil || ids < 1 || ids > 1<<60 {
			return Every{}, fmt.Errorf("a partition cannot have %s ids: write a count such as 1000000", text)
		}
		return Every{IDs: ids}, nil
	}
	period, err := ParsePeriod(text)
	if err != nil {
		return Every{}, fmt.Errorf("%q is not the width of a partition: write a period such as 1d, 1w, 1mo or 1y, or a count of ids such as 1000000", text)
	}
	if period.Months == 0 && period.Days == 0 && period.Rest < time.Hour {
		return Every{}, fmt.Errorf("a partition for every %s would make too many: write 1h or more", text)
	}
	return Every{Period: period}, nil
}

// IsZero reports whether no width is given.
func (e Every) IsZero() bool { return e == Every{} }

// String spells the width as a policy would.
func (e Every) String() string {
	if e.IDs > 0 {
		return strconv.FormatInt(e.IDs, 10)
	}
	return e.Period.String()
}

// Ahead says which partitions ebb makes of a rule's table. The zero value is none.
type Ahead struct {
	Every Every
	// Count is how many lie ready beyond the one that new rows go to.
	Count int
	// MovesAlways lets rows move between partitions where a reader could miss them.
	MovesAlways bool `json:",omitzero"`
}

const (
	usualAhead = 3
	mostAhead  = 1000
)

var partitionKeys = []string{"drop", "every", "ahead", "move"}

// readPartitions reads drop, or a mapping such as {drop: true, every: 1mo, ahead: 3}.
func readPartitions(node *yamlfile.Node) (drop bool, ahead Ahead, err error) {
	if !node.IsMapping() {
		word, err := node.Choice(partitionChoices)
		return word == "drop", ahead, err
	}
	if _, err := node.Fields(partitionKeys); err != nil {
		return false, ahead, err
	}
	if choice := node.Get("drop"); choice != nil {
		word, err := choice.Choice([]string{"true", "false"})
		if drop = word == "true"; err != nil {
			return false, ahead, err
		}
	}
	every, count, move := node.Get("every"), node.Get("ahead"), node.Get("move")
	switch {
	case every == nil && move != nil:
		return false, ahead, move.Errorf("move is about the partitions that ebb makes, and it makes none: add every: 1mo, or a count of ids")
	case every == nil && count != nil:
		return false, ahead, count.Errorf("ahead counts partitions, and nothing says how wide they are: add every: 1mo, or a count of ids")
	case every == nil && !drop:
		return false, ahead, node.Errorf("partitions asks for nothing: add drop: true or every: 1mo, or remove it")
	case every == nil:
		return drop, ahead, nil
	}
	text, err := every.Text()
	if err != nil {
		return false, ahead, err
	}
	if ahead.Every, err = ParseEvery(text); err != nil {
		return false, ahead, every.Errorf("%s", err)
	}
	if move != nil {
		word, err := move.Choice([]string{"quiet", "always"})
		if ahead.MovesAlways = word == "always"; err != nil {
			return false, ahead, err
		}
	}
	n := int64(usualAhead)
	if count != nil {
		n, err = count.Int(1, mostAhead)
	}
	ahead.Count = int(n)
	return drop, ahead, err
}
