package fleet

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/ops/recorded"
	"github.com/ebb/ebb/internal/ops/status"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/job"
)

// StaleAfter is the age from which a recorded status no longer vouches for the present. A worker records every five to ten minutes.
const StaleAfter = 30 * time.Minute

// FindingsLife is that age for the doctor's findings. A worker records them each hour.
const FindingsLife = 3 * time.Hour

// RecentRuns is how many runs a Reading has.
const RecentRuns = 14

// Health is how a database stands.
type Health string

// The kinds of health, the worst first.
const (
	Down    Health = "unreachable"
	Trouble Health = "trouble"
	// Unknown means that nothing recent says how the rules stand.
	Unknown Health = "unknown"
	Sound   Health = "ok"
)

// Overview is one database in a line.
type Overview struct {
	Name   string `json:"name"`
	Health Health `json:"health"`
	// Concerns are the most urgent first.
	Concerns []Concern `json:"concerns"`
	// Measured says when the figures below were counted. It is nil if they never were.
	Measured *Measured `json:"measured"`
	Rules    int       `json:"rules"`
	Behind   int       `json:"behind"`
	Due      int64     `json:"due"`
	// Uncounted counts the rules that Due and Bytes leave out.
	Uncounted int   `json:"uncounted"`
	Bytes     int64 `json:"table_bytes"`
	// LastRun, Open and OpenErasures are always as of now.
	LastRun      *ledger.Summary  `json:"last_run"`
	Open         []ledger.Summary `json:"open_runs"`
	OpenErasures int64            `json:"open_erasures"`
}

// Measured says how old some figures are.
type Measured struct {
	At         time.Time `json:"at"`
	AgeSeconds float64   `json:"age_seconds"`
	// Recorded means that a worker counted them, and Stale that they no longer vouch for the present.
	Recorded bool `json:"recorded"`
	Stale    bool `json:"stale"`
}

// Reading is an overview with all that it was made of. Each pointer may be nil.
type Reading struct {
	Overview
	Policy   *policy.Policy     `json:"-"`
	Status   *status.Status     `json:"-"`
	Findings *recorded.Findings `json:"-"`
	// BrokenHolds says what is wrong with each broken hold, by its name.
	BrokenHolds map[string]string `json:"-"`
	// UncheckedHolds names those in force that were placed after the last check.
	UncheckedHolds []string `json:"-"`
	// Recent are the latest runs of rules that have ended, newest first.
	Recent []ledger.Summary `json:"-"`
	// Err says why the ledger was not read.
	Err error `json:"-"`

	db       *Database
	applied  ledger.Applied
	erasures ledger.ErasureTally
	failed   []ledger.FailedErasure
	// uncounted says why a count that was asked for did not come about.
	uncounted error
}

// Read reads all databases at once, and returns the worst first.
func (f Fleet) Read(ctx context.Context, count Counter) []Reading {
	readings := make([]Reading, len(f))
	var all sync.WaitGroup
	for i, db := range f {
		all.Go(func() { readings[i] = db.Read(ctx, count) })
	}
	all.Wait()
	slices.SortStableFunc(readings, func(a, b Reading) int { return cmp.Compare(a.urgency(), b.urgency()) })
	return readings
}

// Read says how the database stands. With no counter it reads only the ledger, and goes by what a worker has recorded.
// So it does where the count takes longer than the Timeout.
func (d *Database) Read(ctx context.Context, count Counter) Reading {
	r, err := Ask(ctx, d, d.readLedger)
	r.Name, r.db, r.Err, r.Open = d.Name, d, err, append([]ledger.Summary{}, r.Open...)
	var policyErr error
	if r.Policy, policyErr = d.Policy(); policyErr == nil && err == nil && count != nil {
		r.count(ctx, count)
	}
	if r.Err == nil && r.Measured != nil && r.Measured.Recorded {
		r.Err = r.catchUp(ctx)
	}
	r.sumUp()
	r.findConcerns(policyErr)
	return r
}

// Database is the one that was read.
func (r *Reading) Database() *Database { return r.db }

func (d *Database) readLedger(ctx context.Context, _ *pgxpool.Pool, book *ledger.Ledger) (r Reading, err error) {
	if book == nil {
		return r, nil
	}
	last, err := recorded.LastStatus(ctx, book, d.TaskQueue)
	if err != nil {
		return r, err
	}
	if last != nil {
		r.Status, r.Measured = &last.Status, &Measured{At: last.At, AgeSeconds: last.AgeSeconds, Recorded: true, Stale: last.Age() > StaleAfter}
	}
	if r.Findings, err = recorded.LastFindings(ctx, book, d.TaskQueue); err != nil {
		return r, err
	}
	if r.BrokenHolds, err = brokenHolds(ctx, book, r.Findings); err != nil {
		return r, err
	}
	if r.UncheckedHolds, err = recorded.UncheckedHolds(ctx, book, r.Findings); err != nil {
		return r, err
	}
	if r.Recent, err = book.EndedOnQueue(ctx, d.TaskQueue, RecentRuns); err != nil {
		return r, err
	}
	if len(r.Recent) > 0 {
		r.LastRun = &r.Recent[0]
	}
	if r.Open, err = book.Unended(ctx); err != nil {
		return r, err
	}
	if r.applied, err = book.Applied(ctx, d.TaskQueue); err != nil {
		return r, err
	}
	if r.erasures, err = book.ErasureBook.Tally(ctx, requestGrace); err != nil || r.erasures.Open == 0 {
		return r, err
	}
	r.OpenErasures = r.erasures.Open
	r.failed, err = book.ErasureBook.FailedErasures(ctx)
	return r, err
}

// brokenHolds goes by the doctor's findings, since trying a hold reads its table. It leaves out those that have ended since.
func brokenHolds(ctx context.Context, book *ledger.Ledger, findings *recorded.Findings) (map[string]string, error) {
	broken := map[string]string{}
	if findings == nil {
		return broken, nil
	}
	for _, finding := range findings.Findings {
		name, isBroken := finding.BrokenHold()
		if !isBroken {
			continue
		}
		holds, err := book.HoldBook.Holds(ctx, name)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(holds, func(h ledger.Hold) bool { return h.State == ledger.HoldInForce && h.PlacedAt.Before(findings.At) }) {
			broken[name] = finding.Evidence + ": " + finding.Remedy
		}
	}
	return broken, nil
}

func (r *Reading) sumUp() {
	if r.Status == nil {
		return
	}
	sizes := map[string]int64{} // several rules may have one table
	for _, rule := range r.Status.Rules {
		r.Rules, r.Due, sizes[rule.Table] = r.Rules+1, r.Due+rule.Due, max(sizes[rule.Table], rule.TableBytes)
		if rule.Behind {
			r.Behind++
		}
		if rule.Uncounted != "" {
			r.Uncounted++
		}
	}
	for _, size := range sizes {
		r.Bytes += size
	}
}

// Running reports whether a worker is on one of the database's runs.
func (o Overview) Running() bool {
	return slices.ContainsFunc(o.Open, func(run ledger.Summary) bool { return run.Status == job.StatusRunning })
}
