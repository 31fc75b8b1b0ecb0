package cli

import (
	"errors"
	"time"

	"github.com/spf13/cobra"
)

// momentFlag is a flag that holds a time with its zone, or a day in UTC.
type momentFlag struct{ time.Time }

func (m *momentFlag) Set(text string) (err error) {
	for _, layout := range []string{time.RFC3339Nano, "2006-01-02 15:04:05Z07:00", time.DateOnly} {
		// The zero time would read as "not given".
		if m.Time, err = time.Parse(layout, text); err == nil && !m.IsZero() {
			return nil
		}
	}
	return errors.New("write a time with its zone, like 2024-05-01T00:00:00Z, or a day in UTC, like 2024-05-01")
}

func (m *momentFlag) String() string {
	if m.IsZero() {
		return ""
	}
	return m.Format(time.RFC3339Nano)
}

func (*momentFlag) Type() string { return "time" }

// selection is the flags by which plan and run choose their rules and their moment.
type selection struct {
	rules []string
	asOf  momentFlag
}

func (s *selection) addFlags(cmd *cobra.Command) {
	// As a list, an empty --rule would vanish and mean all rules.
	cmd.Flags().StringArrayVar(&s.rules, "rule", nil, "only this rule; may be repeated")
	cmd.Flags().Var(&s.asOf, "as-of", "count periods back from this earlier moment instead of now")
}
