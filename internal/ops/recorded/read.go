// Package recorded keeps what runs and workers have measured in the ledger, so that a page can show it without
// reading a user's table. Reading needs only SELECT on the ledger. Nothing in it comes from a row.
//
// Each reader takes the result of ledger.Existing, which is nil where there is no ledger yet.
package recorded

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/ops/doctor"
	"github.com/ebb/ebb/internal/ops/growth"
	"github.com/ebb/ebb/internal/ops/status"
)

// The kinds of observation.
const (
	statusKind   = "status"
	findingsKind = "findings"
)

// Stamp says when something was recorded.
type Stamp struct {
	At         time.Time `json:"recorded_at"`
	AgeSeconds float64   `json:"age_seconds"`
}

// Age is how long ago that was when it was read.
func (s Stamp) Age() time.Duration { return time.Duration(s.AgeSeconds * float64(time.Second)) }

// Status is what ebb status would have said. Its rules have their forecasts.
type Status struct {
	Stamp
	status.Status
}

// Findings is what ebb doctor would have said, but for its write to the archive and its checks of the stores.
type Findings struct {
	Stamp
	doctor.Report
}

// Series is the history of one rule's tables. Its stamp is the last sample's.
type Series struct {
	Stamp
	// Samples are oldest first: one for each hour of the last two days at most, and one for each of 400 days before.
	Samples []ledger.Sample `json:"samples"`
	// Forecast is for all the rule's tables together, and Tables for each.
	Forecast growth.Forecast   `json:"forecast"`
	Tables   []growth.Forecast `json:"tables"`
}

// LastStatus returns nil if no worker has recorded one. A task queue of "" stands for any.
func LastStatus(ctx context.Context, book *ledger.Ledger, taskQueue string) (*Status, error) {
	found, stamp, err := last[status.Status](ctx, book, taskQueue, statusKind)
	if found == nil {
		return nil, err
	}
	return &Status{stamp, *found}, nil
}

// LastFindings returns nil if no worker has recorded any. A task queue of "" stands for any.
func LastFindings(ctx context.Context, book *ledger.Ledger, taskQueue string) (*Findings, error) {
	found, stamp, err := last[doctor.Report](ctx, book, taskQueue, findingsKind)
	if found == nil {
		return nil, err
	}
	return &Findings{stamp, *found}, nil
}

func last[Body status.Status | doctor.Report](ctx context.Context, book *ledger.Ledger, taskQueue, kind string) (*Body, Stamp, error) {
	if book == nil {
		return nil, Stamp{}, nil
	}
	seen, err := book.Observation(ctx, taskQueue, kind)
	if err != nil || seen == nil {
		return nil, Stamp{}, err
	}
	var body Body
	if err := json.Unmarshal(seen.Body, &body); err != nil {
		return nil, Stamp{}, fmt.Errorf("the recorded %s cannot be read: %w: run the same version of ebb here as on the workers", kind, err)
	}
	return &body, Stamp{seen.At, seen.Age.Round(time.Second).Seconds()}, nil
}

// SeriesOf returns a rule's samples and its forecast. With no samples, the stamp is zero and the trend unknown.
func SeriesOf(ctx context.Context, book *ledger.Ledger, rule string) (series Series, err error) {
	series = Series{Samples: []ledger.Sample{}, Forecast: growth.Sum(nil), Tables: []growth.Forecast{}}
	if book == nil {
		return series, nil
	}
	samples, err := book.Samples(ctx, rule, 0)
	if err != nil || len(samples) == 0 {
		return series, err
	}
	at := samples[len(samples)-1].At
	series.Stamp, series.Samples = Stamp{at, max(0, time.Since(at)).Round(time.Second).Seconds()}, samples
	series.Tables = growth.OfTables(slices.DeleteFunc(slices.Clone(samples), func(s ledger.Sample) bool { return time.Since(s.At) > growth.Span }))
	series.Forecast = growth.Sum(series.Tables)
	return series, nil
}

// UncheckedHolds names the holds in force that the findings, which may be nil, are too old to know of.
func UncheckedHolds(ctx context.Context, book *ledger.Ledger, findings *Findings) (names []string, _ error) {
	holds, err := book.HoldBook.Holds(ctx, "")
	for _, hold := range holds {
		if hold.State == ledger.HoldInForce && (findings == nil || !hold.PlacedAt.Before(findings.At)) {
			names = append(names, hold.Name)
		}
	}
	return names, err
}
