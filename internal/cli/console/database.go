package console

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/fleet"
	"github.com/ebb/ebb/internal/ops/recorded"
	"github.com/ebb/ebb/internal/ops/status"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/job"
)

const (
	// cardsListed is how many rules a page has, and runsCharted how many of each one's runs.
	cardsListed = 20
	runsCharted = 60
)

// databaseAnswer is an overview with the progress of the open runs.
type databaseAnswer struct {
	fleet.Overview
	Progress []runProgress `json:"progress"`
}

type runProgress struct {
	Run    int64      `json:"run"`
	Kind   string     `json:"kind"`
	Status job.Status `json:"status"`
	// Rules has one entry for all the tenants of a template.
	Rules []job.Progress `json:"rules"`
	Link  string         `json:"-"`
}

func readOverview(c call) (databaseAnswer, error) {
	reading := c.db.Read(c.Context(), nil)
	progress, err := readProgress(c, reading)
	return databaseAnswer{reading.Overview, progress}, err
}

func readProgress(c call, reading fleet.Reading) ([]runProgress, error) {
	all := []runProgress{}
	if len(reading.Open) == 0 {
		return all, nil
	}
	return askLedger(c, func(ctx context.Context, book *ledger.Ledger) ([]runProgress, error) {
		for _, run := range reading.Open[:min(len(reading.Open), listed)] {
			states, err := book.States(ctx, run.Run)
			if err != nil {
				return nil, err
			}
			states = slices.DeleteFunc(states, func(s ledger.RuleState) bool { return len(s.Tables) == 0 })
			all = append(all, runProgress{run.Run, run.Kind, run.Status, append([]job.Progress{}, ledger.SumProgress(states)...), c.link("runs", number(run.Run))})
		}
		return all, nil
	})
}

// askLedger is fleet.Ask for a question that needs no pool. The book may be nil.
func askLedger[Answer any](c call, question func(context.Context, *ledger.Ledger) (Answer, error)) (Answer, error) {
	return fleet.Ask(c.Context(), c.db, func(ctx context.Context, _ *pgxpool.Pool, book *ledger.Ledger) (Answer, error) {
		return question(ctx, book)
	})
}

// databaseView is the part of a database that its page and the report share.
type databaseView struct {
	fleet.Overview
	ReadAt         time.Time
	Concerns, More []concernView
	Notes          []string
	Cards          []card
	// Removed counts the rows of the recent runs.
	Removed, RecentRuns int64
	Read                bool
}

func databaseViewOf(r fleet.Reading) databaseView {
	view := databaseView{Overview: r.Overview, ReadAt: time.Now(), RecentRuns: int64(len(r.Recent)), Read: r.Err == nil}
	for _, concern := range r.Concerns {
		view.Concerns = append(view.Concerns, concernView{Concern: concern})
	}
	view.Concerns, view.More = foldConcerns(view.Concerns)
	for _, run := range r.Recent {
		view.Removed += run.Deleted
	}
	return view
}

type databasePage struct {
	databaseView
	Progress []runProgress
	Paging   Paging
}

func readDatabasePage(c call) (page databasePage, err error) {
	if page.Paging, err = c.paging(cardsListed); err != nil {
		return page, err
	}
	reading := c.db.Read(c.Context(), nil)
	if page.databaseView = databaseViewOf(reading); !page.Read {
		return page, nil
	}
	if page.Progress, err = readProgress(c, reading); err != nil {
		return page, err
	}
	cards := part(&page.Paging, cardsOf(reading, func(rule string) string { return c.link("rules", rule) }))
	page.Cards, err = askLedger(c, func(ctx context.Context, book *ledger.Ledger) ([]card, error) {
		return withHistory(ctx, book, cards, runsCharted)
	})
	return page, err
}

type rulesAnswer struct {
	Measured *fleet.Measured `json:"measured"`
	Rules    []status.Rule   `json:"rules"`
}

func readRules(c call) (rulesAnswer, error) {
	reading := c.db.Read(c.Context(), nil)
	rules := rulesAnswer{reading.Measured, []status.Rule{}}
	if reading.Status != nil {
		rules.Rules = append(rules.Rules, reading.Status.Rules...)
	}
	return rules, reading.Err
}

type ruleAnswer struct {
	Measured *fleet.Measured `json:"measured"`
	// Status is nil if the recording lacks the rule.
	Status *status.Rule    `json:"status"`
	Series recorded.Series `json:"series"`
	// Outcomes are oldest first.
	Outcomes []ledger.Outcome `json:"outcomes"`
}

func readRule(c call) (ruleAnswer, error) {
	page, err := readRulePage(c)
	if err == nil && page.Card.Tenants != nil {
		err = refusal{http.StatusNotFound, "this rule has a history for each tenant: name one, as RULE.SCHEMA"}
	}
	return ruleAnswer{page.Measured, page.Card.Status, page.Card.Series, page.Card.Outcomes}, err
}

type rulePage struct {
	Measured *fleet.Measured
	Card     card
	// Runs are newest first.
	Runs     []ledger.Outcome
	RunsLink string
	// Filter and Paging are for a template's tenants.
	Filter string
	Paging Paging
}

func readRulePage(c call) (page rulePage, err error) {
	reading := c.db.Read(c.Context(), nil)
	if reading.Err != nil {
		return page, reading.Err
	}
	p := reading.Policy
	if p == nil {
		_, err := c.db.Policy()
		return page, cmp.Or[error](err, refusal{http.StatusServiceUnavailable, "the policy has just changed: try again"})
	}
	name := c.PathValue("rule")
	rule := cmp.Or(p.Rule(name), p.Written(name))
	if rule == nil {
		return page, refusal{http.StatusNotFound, "the policy has no rule of this name: the database's overview lists them"}
	}
	page = rulePage{Measured: reading.Measured, RunsLink: c.link("runs"), Card: cardOf(reading, rule, func(rule string) string { return c.link("rules", rule) })}
	page.Card.Link = ""
	if tenants := page.Card.Tenants; tenants != nil {
		page.Filter = strings.TrimSpace(c.Form.Get("tenant"))
		page.Paging, err = c.paging(listed)
		page.Paging.query = "tenant=" + url.QueryEscape(page.Filter) + "&"
		tenants.More, tenants.Lines = 0, part(&page.Paging, slices.DeleteFunc(tenants.all, func(t tenantLine) bool {
			return !strings.Contains(strings.ToLower(t.Schema), strings.ToLower(page.Filter))
		}))
		return page, err
	}
	cards, err := askLedger(c, func(ctx context.Context, book *ledger.Ledger) ([]card, error) {
		return withHistory(ctx, book, []card{page.Card}, runsCharted)
	})
	if err != nil {
		return rulePage{}, err
	}
	page.Card, page.Runs = cards[0], slices.Clone(cards[0].Outcomes)
	slices.Reverse(page.Runs)
	return page, nil
}

// acts reports whether a run has anything to do for a rule.
func acts(rule *policy.Rule) bool { return !rule.Keep.Forever || rule.AwaitsArchive != nil }
