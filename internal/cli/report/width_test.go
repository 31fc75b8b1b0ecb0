package report

import (
	"strings"
	"testing"

	"github.com/jedib0t/go-pretty/v6/text"
	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/engine/survey"
	"github.com/ebb/ebb/internal/ops/dryrun"
	"github.com/ebb/ebb/job"
)

func TestOutputFitsATerminalAndLosesNoNumber(t *testing.T) {
	kept := job.Kept{Referenced: 36, Unless: 43, NoAge: 12}
	table := "shop." + strings.Repeat("注文", 12)
	plan := dryrun.Plan{Rules: []survey.Preview{{
		Rule: "orders-of-the-shop", Action: "archive", Counted: true, Kept: kept, Tables: []survey.TableDue{{Table: table, Due: 123_456_789}},
		Warnings: []string{strings.Repeat("a long warning ", 20)},
	}}}
	run := job.Report{Rules: []job.RuleReport{{
		Rule: "orders-of-the-shop", Kept: kept, Tables: []job.TableReport{{Table: table, Deleted: 123_456_789}}, Notes: plan.Rules[0].Warnings,
	}}}
	for width := 40; width <= 130; width++ {
		var out strings.Builder
		Plan(Sized{&out, width}, plan, false)
		Run(Sized{&out, width}, run)
		for line := range strings.Lines(out.String()) {
			require.LessOrEqual(t, text.StringWidth(strings.TrimSuffix(line, "\n")), width, out.String())
		}
		require.Equal(t, 2, strings.Count(out.String(), "123,456,789"), out.String())
		require.Equal(t, 2*20, strings.Count(out.String(), "long"), out.String())
	}
	var piped strings.Builder
	Run(&piped, run)
	require.Contains(t, piped.String(), keptText(kept))
	require.Contains(t, piped.String(), run.Rules[0].Notes[0])
}

func TestRulesThatKeepForeverTakeOneLineOfAPlan(t *testing.T) {
	var out strings.Builder
	Plan(&out, dryrun.Plan{KeptForever: []string{"users", "follows", "blocks", "tags", "stats"}}, false)
	require.True(t, strings.HasPrefix(out.String(), "kept forever: users, follows, blocks and 2 more rules\nno rule removes anything\n"), out.String())
}
