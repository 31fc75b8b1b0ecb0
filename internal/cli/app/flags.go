package app

import (
	"context"
	"errors"
	"time"

	"github.com/ebb/ebb/internal/policy"

	"github.com/spf13/cobra"
)

// MomentFlag is a flag that holds a time with its zone, or a day in UTC.
type MomentFlag struct{ time.Time }

func (m *MomentFlag) Set(text string) (err error) {
	for _, layout := range []string{time.RFC3339Nano, "2006-01-02 15:04:05Z07:00", time.DateOnly} {
		// The zero time would read as "not given".
		if m.Time, err = time.Parse(layout, text); err == nil && !m.IsZero() {
			return nil
		}
	}
	return errors.New("write a time with its zone, like 2024-05-01T00:00:00Z, or a day in UTC, like 2024-05-01")
}

func (m *MomentFlag) String() string {
	if m.IsZero() {
		return ""
	}
	return m.Format(time.RFC3339Nano)
}

func (*MomentFlag) Type() string { return "time" }

// Group is a command that only has subcommands, and refuses a name that is none of them.
func Group(use, short string, subcommands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() }}
	cmd.AddCommand(subcommands...)
	return cmd
}

// Command makes a command that takes no arguments.
func Command(use, short string, run func(context.Context) error) *cobra.Command {
	return &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return run(cmd.Context()) }}
}

// PeriodFlag is a flag that holds a period as a policy writes it. Its Length is nil until it is given.
type PeriodFlag struct{ Length *time.Duration }

func (p *PeriodFlag) Set(text string) error {
	period, err := policy.ParsePeriod(text)
	now := time.Now()
	p.Length = new(now.Sub(period.Before(now)))
	return err
}

func (p *PeriodFlag) String() string {
	if p.Length == nil {
		return ""
	}
	return policy.Period{Rest: *p.Length}.String()
}

func (*PeriodFlag) Type() string { return "period" }
