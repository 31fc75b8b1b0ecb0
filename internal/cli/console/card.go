package console

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/fleet"
	"github.com/ebb/ebb/internal/human"
	"github.com/ebb/ebb/internal/ops/growth"
	"github.com/ebb/ebb/internal/ops/recorded"
	"github.com/ebb/ebb/internal/ops/status"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/job"
)

// firstTenants is how many tenants a template's card lists.
const firstTenants = 5

// card is one rule of the policy, with all that is known of it.
type card struct {
	Name, Link string
	Terms      scheduleLine
	State      badge
	// Status is nil if the rule was not measured. A template has the sum of its tenants'.
	Status   *status.Rule
	Forecast growth.Forecast
	Series   recorded.Series
	// Outcomes are oldest first.
	Outcomes []ledger.Outcome
	Charts   []chart
	Kept     keptView
	// Saved is the sum over the outcomes that were weighed.
	Saved   job.Bytes
	Weighed int64
	// Tenants is nil unless the rule is a template.
	Tenants *tenantList
	// NextRunInDoubt means that Temporal does not have the schedules as the policy does.
	NextRunInDoubt bool
}

type tenantList struct {
	Lines               []tenantLine
	Count, Behind, More int64
	all                 []tenantLine
}

type tenantLine struct {
	status.Rule
	Schema, Link string
	State        badge
	Forecast     growth.Forecast
}

// badge is a word with a colour: good, warn, bad, busy or plain.
type badge struct{ Tone, Text string }

// cardsOf has the rules that are behind first, and otherwise the policy's order.
func cardsOf(r fleet.Reading, link func(rule string) string) (cards []card) {
	if r.Policy == nil {
		return nil
	}
	for _, rule := range r.Policy.AsWritten() {
		if acts(&rule) {
			cards = append(cards, cardOf(r, &rule, link))
		}
	}
	slices.SortStableFunc(cards, func(a, b card) int { return behindFirst(a.Status, b.Status) })
	return cards
}

func behindFirst(a, b *status.Rule) int {
	rank := func(rule *status.Rule) int {
		if rule != nil && rule.Behind {
			return 0
		}
		return 1
	}
	return rank(a) - rank(b)
}

func cardOf(r fleet.Reading, rule *policy.Rule, link func(string) string) card {
	c := card{Name: rule.Name, Link: link(rule.Name), Terms: scheduleLineOf(r.Policy, rule), Forecast: growth.Sum(nil)}
	if rule.Schemas != nil {
		c.Tenants = &tenantList{}
	}
	for i := 0; r.Status != nil && i < len(r.Status.Rules); i++ {
		switch state := &r.Status.Rules[i]; {
		case state.Rule == rule.Name:
			c.Status, c.Terms.Table = state, state.Table
		case state.Template == rule.Name && c.Tenants != nil:
			_, schema := r.Policy.TemplateOf(state.Rule)
			c.Tenants.all = append(c.Tenants.all, tenantLine{*state, cmp.Or(schema, state.Rule), link(state.Rule), stateOf(state, r.Measured), growth.Sum(state.Forecasts)})
		}
	}
	if c.Tenants != nil && len(c.Tenants.all) > 0 {
		c.sumTenants()
	}
	c.State = stateOf(c.Status, r.Measured)
	return c
}

// sumTenants has the longest delay and the oldest success. It lists first those that are behind, and then the largest.
func (c *card) sumTenants() {
	list := c.Tenants
	slices.SortStableFunc(list.all, func(a, b tenantLine) int {
		return cmp.Or(behindFirst(&a.Rule, &b.Rule), cmp.Compare(b.TableBytes, a.TableBytes))
	})
	sum := &status.Rule{NextRun: list.all[0].NextRun, LastSuccess: list.all[0].LastSuccess}
	var forecasts []growth.Forecast
	for _, t := range list.all {
		sum.Due, sum.TableBytes, sum.OverdueSeconds = sum.Due+t.Due, sum.TableBytes+t.TableBytes, max(sum.OverdueSeconds, t.OverdueSeconds)
		sum.Estimated = sum.Estimated || t.Estimated || t.Uncounted != ""
		if t.LastSuccess == nil || sum.LastSuccess != nil && t.LastSuccess.EndedAt.Before(sum.LastSuccess.EndedAt) {
			sum.LastSuccess = t.LastSuccess
		}
		if forecasts = append(forecasts, t.Forecast); t.Behind {
			sum.Behind, list.Behind = true, list.Behind+1
		}
	}
	c.Status, c.Forecast = sum, growth.Sum(forecasts)
	list.Count, list.Lines = int64(len(list.all)), list.all[:min(len(list.all), firstTenants)]
	list.More = list.Count - int64(len(list.Lines))
}

// stateOf is never green on the word of an old recording.
func stateOf(rule *status.Rule, measured *fleet.Measured) badge {
	switch {
	case rule == nil:
		return badge{"plain", "not measured"}
	case rule.Braked:
		return badge{"bad", "brake holds"}
	case rule.Behind:
		return badge{"bad", "behind"}
	case measured.Stale:
		return badge{"plain", "unknown"}
	case rule.LastRun != nil && rule.LastRun.Status == job.StatusFailed:
		return badge{"warn", "last run failed"}
	}
	return badge{"good", "keeping up"}
}

// withHistory returns the cards with their charts. The book may be nil.
func withHistory(ctx context.Context, book *ledger.Ledger, cards []card, runs int) (_ []card, err error) {
	cards = slices.Clone(cards)
	for i := range cards {
		c := &cards[i]
		if c.Outcomes = []ledger.Outcome{}; c.Tenants != nil {
			continue
		}
		if c.Series, err = recorded.SeriesOf(ctx, book, c.Name); err != nil {
			return nil, err
		}
		if book != nil {
			if c.Outcomes, err = book.Outcomes(ctx, c.Name, runs); err != nil {
				return nil, err
			}
		}
		slices.Reverse(c.Outcomes)
		c.Forecast, c.Charts = c.Series.Forecast, chartsOf(c.Series.Samples, c.Series.Forecast, c.Outcomes)
		for _, outcome := range c.Outcomes {
			if c.Saved.Add(outcome.Bytes); outcome.Bytes.Removed > 0 {
				c.Weighed++
			}
		}
		if len(c.Outcomes) > 0 {
			c.Kept = lastKept(c.Outcomes)
		}
	}
	return cards, nil
}

func forecastText(f growth.Forecast) string {
	switch f.Trend {
	case growth.Level:
		return "Level at " + human.Size(f.LevelBytes)
	case growth.Levelling:
		return fmt.Sprintf("Levels off at about %s around %s", human.Size(f.LevelBytes), f.LevelAt.UTC().Format("2 Jan 2006"))
	case growth.Growing:
		return "Grows by about " + human.Size(f.BytesPerDay) + " a day"
	}
	return "Too little history"
}

// keptView is what one run kept.
type keptView struct {
	Run     int64
	Reasons []keptReason
}

type keptReason struct {
	Units     int64
	Name, Why string
}

// lastKept goes by the last run that completed, since one that was cut short has not met every unit.
// A later one counts if it left units as busy or too large, which it does at its very end.
func lastKept(runs []ledger.Outcome) keptView {
	run := runs[len(runs)-1]
	for _, earlier := range slices.Backward(runs) {
		if earlier.Status == job.StatusCompleted || earlier.Kept.Busy+earlier.Kept.TooLarge > 0 {
			run = earlier
			break
		}
	}
	return keptView{run.Run, keptReasons(run.Kept)}
}

func keptReasons(kept job.Kept) []keptReason {
	return slices.DeleteFunc([]keptReason{
		{kept.Held, "held", "a hold protects one of their rows"},
		{kept.Referenced, "referenced", "a row that does not go with them still needs them"},
		{kept.Unless, "protected by unless", "the rule's unless, or a rule on a child, protects them"},
		{kept.NoAge, "with no age", "their age is NULL or unset"},
		{kept.Busy, "busy", "they were locked or changing at each try"},
		{kept.TooLarge, "too large", "they could not be removed in time, even one by one"},
		{kept.Newest, "kept by keep_last", "they are among the newest of their group, or in none"},
		{kept.Rejected, "rejected", "the database refused to write them"},
	}, func(r keptReason) bool { return r.Units == 0 })
}
