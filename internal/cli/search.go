package cli

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/archive/search"
	"github.com/ebb/ebb/internal/archive/secret"
	"github.com/ebb/ebb/internal/cli/app"
	"github.com/ebb/ebb/internal/cli/report"
	"github.com/ebb/ebb/internal/human"
	"github.com/ebb/ebb/internal/ops/lookup"
	"github.com/ebb/ebb/internal/policy"
)

// tableUnits is how many units a search shows as a table, unless --limit says otherwise.
const tableUnits = 100

// unitFilter is the flags that choose archived units.
type unitFilter struct {
	rule        string
	match       []string
	from, to    app.MomentFlag
	skipDamaged bool
}

func (f *unitFilter) addPeriodFlags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.rule, "rule", "", "the rule that archived the units")
	cmd.Flags().Var(&f.from, "from", "only ages from this moment on")
	cmd.Flags().Var(&f.to, "to", "only ages before this moment")
}

func (f *unitFilter) addFlags(cmd *cobra.Command) {
	f.addPeriodFlags(cmd)
	_ = cmd.MarkFlagRequired("rule") // the flag exists
	cmd.Flags().StringArrayVar(&f.match, "match", nil, "name=value, for a key column or a search field; repeat a name to allow several values")
	cmd.Flags().BoolVar(&f.skipDamaged, "skip-damaged", false, "pass over the segments that have a missing or damaged file")
}

func (f *unitFilter) query() (search.Query, error) {
	query := search.Query{Rule: f.rule, From: f.from.UTC(), To: f.to.UTC(), Match: map[string][]string{}, SkipDamaged: f.skipDamaged}
	for _, match := range f.match {
		name, value, ok := strings.Cut(match, "=")
		if !ok || name == "" {
			return query, app.BadCallf("--match %q is not name=value: write it like --match id=42", match)
		}
		query.Match[name] = append(query.Match[name], value)
	}
	return query, nil
}

func (a commands) archiveSearchCommand() *cobra.Command {
	var chosen unitFilter
	var asCSV, withWaiting bool
	var limit uint
	cmd := &cobra.Command{
		Use:     "search --rule RULE",
		Short:   "Find archived units by key, by age and by the rule's search fields",
		Example: "  ebb archive search --rule orders --match customer=42 --from 2022-01-01 --to 2023-01-01",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if asCSV && a.JSON {
				return app.BadCallf("--csv and --json exclude each other: choose one")
			}
			if !asCSV && !a.JSON && !cmd.Flags().Changed("limit") {
				limit = tableUnits
			}
			return a.search(cmd.Context(), chosen, asCSV, withWaiting, int64(limit))
		},
	}
	chosen.addFlags(cmd)
	cmd.Flags().BoolVar(&asCSV, "csv", false, "print the rows as CSV")
	cmd.Flags().BoolVar(&withWaiting, "include-waiting", false, "also show the people who wait to be erased, as under a legal hold")
	cmd.Flags().UintVar(&limit, "limit", 0, "print at most this many units; 0 is all (default 100 for a table, else all)")
	return cmd
}

func (a commands) search(ctx context.Context, chosen unitFilter, asCSV, withWaiting bool, limit int64) error {
	query, err := chosen.query()
	if err != nil {
		return err
	}
	reader, p, err := a.readArchive(ctx)
	if err != nil {
		return err
	}
	selection, err := a.selectUnits(ctx, reader.Indexed(), p, query, withWaiting)
	if err != nil {
		return withSkipHint(err)
	}
	out := bufio.NewWriter(a.Stdout)
	printer, err := a.unitPrinter(report.Sized{Writer: out, Width: report.WidthOf(a.Stdout)}, selection, asCSV)
	if err != nil {
		return err
	}
	var shown int64
	var failure error
	for unit, err := range reader.Units(ctx, query, selection) {
		failure = err
		if err == nil {
			a.Printed, shown, failure = true, shown+1, printer.add(unit)
		}
		if failure != nil || shown == limit {
			break
		}
	}
	if failure != nil && shown == 0 {
		return withSkipHint(failure)
	}
	if err := cmp.Or(failure, printer.end(), out.Flush()); err != nil {
		return withSkipHint(err)
	}
	if total := selection.Units(); shown == limit && limit > 0 && total > shown {
		a.Say(fmt.Sprintf("these are the first %s of %s: --limit 0 shows all", human.Count(shown), human.Counted(total, "unit")))
	}
	if slices.ContainsFunc(selection.Picks, func(pick *search.Pick) bool { return pick.Unsure() }) {
		a.Say("a segment was not sealed when its ledger was lost, so some of these rows may still be live: run ebb archive reindex")
	}
	report.Faults(a.Stderr, selection.Skipped)
	others, err := reader.OtherRules(ctx, query)
	for _, note := range append(others, selection.Notes...) {
		a.Say(report.Printable(note))
	}
	return err
}

func (a commands) selectUnits(ctx context.Context, reader *search.Reader, p *policy.Policy, query search.Query, withWaiting bool) (*search.Selection, error) {
	if withWaiting {
		return reader.Select(ctx, query)
	}
	selection, withheld, err := lookup.Source{Pool: a.Pool, Policy: p, Key: secret.FromEnv}.Select(ctx, reader, query)
	if errors.Is(err, lookup.ErrWithheld) {
		return nil, fmt.Errorf("%w; or search with --include-waiting", err)
	}
	if withheld > 0 {
		selection.Notes = append(selection.Notes, fmt.Sprintf("left out %s that may have rows of people who wait to be erased: --include-waiting shows all", human.Counted(withheld, "unit")))
	}
	return selection, err
}

func withSkipHint(err error) error {
	if _, ok := errors.AsType[*format.Fault](err); ok {
		return fmt.Errorf("%w, or go on without its segment with --skip-damaged", err)
	}
	return err
}

// unitPrinter prints units as they come, since there may be more than fit in memory.
type unitPrinter struct {
	add func(search.Unit) error
	end func() error
}

func (a commands) unitPrinter(w io.Writer, selection *search.Selection, asCSV bool) (unitPrinter, error) {
	switch {
	case asCSV:
		lines, err := report.NewUnitsCSV(w, selection.Picks)
		return unitPrinter{lines.Add, lines.Close}, err
	case a.JSON:
		separator := ""
		_, err := io.WriteString(w, `{"units": [`)
		return unitPrinter{func(unit search.Unit) error {
			line, err := json.Marshal(unit)
			if err == nil {
				_, err = fmt.Fprintf(w, "%s\n  %s", separator, line)
			}
			separator = ","
			return err
		}, func() error {
			_, err := io.WriteString(w, "\n]}\n")
			return err
		}}, err
	}
	var units []search.Unit
	return unitPrinter{func(unit search.Unit) error {
		units = append(units, unit)
		return nil
	}, func() error {
		report.Units(w, units)
		if len(units) == 0 {
			fmt.Fprintln(w, "no archived unit matches")
		}
		return nil
	}}, nil
}
