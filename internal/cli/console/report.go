package console

import (
	"context"
	"html/template"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/fleet"
	"github.com/ebb/ebb/internal/ops/status"
)

// reportedRuns is the most runs that a report lists for one database.
const reportedRuns = 15

// ReportOptions say what a report has.
type ReportOptions struct {
	// Fleet puts the line of each database first.
	Fleet bool
	// Runs is how many of each rule's runs to chart.
	Runs int
	// NextRunsInDoubt means that Temporal does not have the schedules as the policy does. The status's notes say how.
	NextRunsInDoubt bool
}

type reportView struct {
	Style template.CSS
	AsOf  time.Time
	// Fleet is nil in the report of one database.
	Fleet     *fleetView
	Databases []reportedDatabase
}

type reportedDatabase struct {
	databaseView
	Runs []runLine
}

// Report is one page that needs no other file and no script.
func Report(ctx context.Context, readings []fleet.Reading, options ReportOptions) ([]byte, error) {
	style, err := files.ReadFile("assets/console.css")
	if err != nil {
		return nil, err
	}
	view := reportView{Style: template.CSS(style), AsOf: time.Now()} // it is ebb's own
	if options.Fleet {
		view.Fleet = new(fleetViewOf(readings, func(db *fleet.Database) string { return "#" + db.Name }))
		view.Fleet.InFile = true
	}
	for _, reading := range readings {
		part, err := reportOn(ctx, reading, options)
		if err != nil && !options.Fleet {
			return nil, err
		}
		if err != nil {
			part.Notes = append(part.Notes, "its history was not read: "+err.Error())
		}
		view.Databases = append(view.Databases, part)
	}
	return render("report", view)
}

func reportOn(ctx context.Context, reading fleet.Reading, options ReportOptions) (reportedDatabase, error) {
	part := reportedDatabase{databaseView: databaseViewOf(reading)}
	// A file has no other pages to fold things away into.
	part.Concerns, part.More = append(part.Concerns, part.More...), nil
	if !part.Read {
		return part, nil
	}
	if reading.Status != nil {
		part.Notes = reading.Status.Notes
	}
	cards := cardsOf(reading, func(string) string { return "" })
	for i := range cards {
		if tenants := cards[i].Tenants; tenants != nil {
			tenants.Lines, tenants.More = tenants.all, 0
		}
		cards[i].NextRunInDoubt = options.NextRunsInDoubt
	}
	whole, err := fleet.Ask(ctx, reading.Database(), func(ctx context.Context, _ *pgxpool.Pool, book *ledger.Ledger) (whole reportedDatabase, err error) {
		if whole.Cards, err = withHistory(ctx, book, cards, options.Runs); err != nil || book == nil {
			return whole, err
		}
		latest, err := book.Latest(ctx, min(options.Runs, reportedRuns))
		for _, run := range latest {
			whole.Runs = append(whole.Runs, runLine{Summary: run})
		}
		return whole, err
	})
	part.Cards, part.Runs = whole.Cards, whole.Runs
	return part, err
}

// FleetHistory is a fleet's report as figures, the worst database first.
type FleetHistory struct {
	ReadAt    time.Time         `json:"read_at"`
	Databases []databaseHistory `json:"databases"`
}

type databaseHistory struct {
	fleet.Overview
	// History has each rule that was measured, each tenant's too.
	History []ruleHistory `json:"history"`
	// Error says why the history is missing.
	Error string `json:"error,omitempty"`
}

type ruleHistory struct {
	status.Rule
	// Outcomes are oldest first.
	Outcomes []ledger.Outcome `json:"outcomes"`
}

// HistoryOf adds each rule's latest runs to some readings.
func HistoryOf(ctx context.Context, readings []fleet.Reading, runs int) FleetHistory {
	all := FleetHistory{time.Now().UTC(), make([]databaseHistory, len(readings))}
	var reading sync.WaitGroup
	for i, r := range readings {
		reading.Go(func() {
			rules, err := []ruleHistory{}, r.Err
			if err == nil && r.Status != nil {
				rules, err = fleet.Ask(ctx, r.Database(), func(ctx context.Context, _ *pgxpool.Pool, book *ledger.Ledger) ([]ruleHistory, error) {
					return historyOfRules(ctx, book, r.Status.Rules, runs)
				})
			}
			if all.Databases[i] = (databaseHistory{Overview: r.Overview, History: append([]ruleHistory{}, rules...)}); err != nil {
				all.Databases[i].Error = err.Error()
			}
		})
	}
	reading.Wait()
	return all
}

func historyOfRules(ctx context.Context, book *ledger.Ledger, rules []status.Rule, runs int) (all []ruleHistory, err error) {
	for _, rule := range rules {
		outcomes := []ledger.Outcome{}
		if book != nil {
			if outcomes, err = book.Outcomes(ctx, rule.Rule, runs); err != nil {
				return nil, err
			}
		}
		slices.Reverse(outcomes)
		all = append(all, ruleHistory{rule, outcomes})
	}
	return all, nil
}
