package ebbtest

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// Seeds reads one seed, or a range of them, from a variable. The default is 1.
func Seeds(t *testing.T, variable string) (first, last int) {
	from, to, _ := strings.Cut(cmp.Or(os.Getenv(variable), "1"), "-")
	first, last = wholeNumber(t, variable, from), wholeNumber(t, variable, cmp.Or(to, from))
	require.LessOrEqual(t, first, last, "write %s as 7 or 1-12", variable)
	return first, last
}

// Setting reads a whole number from a variable.
func Setting(t *testing.T, variable string, usual int) int {
	return wholeNumber(t, variable, cmp.Or(os.Getenv(variable), strconv.Itoa(usual)))
}

func wholeNumber(t *testing.T, variable, text string) int {
	n, err := strconv.ParseUint(text, 10, 16)
	require.NoError(t, err, "%s takes whole numbers", variable)
	return int(n)
}

// Tally counts by name what happens in trials that run side by side.
type Tally struct {
	mu     sync.Mutex
	counts map[string]int
}

// Add counts n more of something.
func (t *Tally) Add(name string, n int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.counts == nil {
		t.counts = map[string]int{}
	}
	t.counts[name] += n
}

// Counts is a copy of what has been counted.
func (t *Tally) Counts() map[string]int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return maps.Clone(t.counts)
}

// AddAll takes in another tally.
func (t *Tally) AddAll(other *Tally) {
	for name, n := range other.Counts() {
		t.Add(name, n)
	}
}

// Total is the sum of all counts.
func (t *Tally) Total() (sum int) {
	for _, n := range t.Counts() {
		sum += n
	}
	return sum
}

func (t *Tally) String() string {
	var text strings.Builder
	counts := t.Counts()
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		fmt.Fprintf(&text, "%7d  %s\n", counts[name], name)
	}
	return text.String()
}
