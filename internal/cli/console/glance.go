package console

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/pace"
	"github.com/ebb/ebb/internal/fleet"
	"github.com/ebb/ebb/job"
)

const (
	// watchInterval is how often the ledgers are read for the fleet's page, so that a view waits for no database.
	watchInterval = 10 * time.Second
	// glanceLife is the age from which a view does wait, as after the machine has slept.
	glanceLife = 3 * watchInterval
	// firstConcerns are shown unfolded.
	firstConcerns = 6
)

// FleetSummary is a fleet at one moment, the worst first.
type FleetSummary struct {
	ReadAt    time.Time        `json:"read_at"`
	Databases []fleet.Overview `json:"databases"`
}

// FleetSummaryOf keeps the readings' order.
func FleetSummaryOf(readings []fleet.Reading) FleetSummary {
	summary := FleetSummary{ReadAt: time.Now().UTC().Round(0)}
	for _, reading := range readings {
		summary.Databases = append(summary.Databases, reading.Overview)
	}
	return summary
}

// glance is one reading of the fleet. Its page is the same for all, and so is rendered once.
type glance struct {
	FleetSummary
	page func() ([]byte, error)
}

type watch struct {
	reading sync.Mutex
	latest  atomic.Pointer[glance]
}

func (s *Server) watchFleet(ctx context.Context) {
	for rest := time.Duration(0); pace.Sleep(ctx, rest) == nil; rest = watchInterval {
		s.glanceWithin(ctx, watchInterval/2)
	}
}

// glance goes on if its caller leaves, since others share the result.
func (s *Server) glance(ctx context.Context) *glance {
	return s.glanceWithin(context.WithoutCancel(ctx), glanceLife)
}

func (s *Server) glanceWithin(ctx context.Context, life time.Duration) *glance {
	isFresh := func(g *glance) bool { return g != nil && time.Since(g.ReadAt).Abs() < life }
	if g := s.watch.latest.Load(); isFresh(g) {
		return g
	}
	s.watch.reading.Lock()
	defer s.watch.reading.Unlock()
	if g := s.watch.latest.Load(); isFresh(g) {
		return g
	}
	readings := s.Fleet.Read(ctx, nil)
	view := fleetViewOf(readings, func(db *fleet.Database) string { return linkTo(db) })
	g := &glance{view.FleetSummary, sync.OnceValues(func() ([]byte, error) { return renderPage(s, call{tab: "Fleet"}, "fleet", view) })}
	s.watch.latest.Store(g)
	return g
}

func (s *Server) fleetPage(w http.ResponseWriter, r *http.Request) {
	if s.Single {
		http.Redirect(w, r, linkTo(s.Fleet[0]), http.StatusSeeOther)
		return
	}
	page, err := s.glance(r.Context()).page()
	s.send(w, http.StatusOK, page, err)
}

type fleetView struct {
	FleetSummary
	// InFile means that it will be read later, when "a minute ago" is no longer true.
	InFile bool
	Lines  []fleetLine
	// Concerns are the most urgent of all databases, and More the others.
	Concerns, More []concernView
	// Read is how many databases have answered.
	Sound, Read int
	// Counted is how many databases have figures of the present. Only those are in the sums.
	Counted    int
	Due, Bytes int64
	Erasures   int64
	// Uncounted is how many of their rules the sums lack.
	Uncounted int
}

type fleetLine struct {
	fleet.Overview
	Link string
	Runs []mark
}

type concernView struct {
	fleet.Concern
	Database, Link string
}

func fleetViewOf(readings []fleet.Reading, link func(*fleet.Database) string) fleetView {
	view := fleetView{FleetSummary: FleetSummaryOf(readings)}
	for _, r := range readings {
		view.Lines = append(view.Lines, fleetLine{r.Overview, link(r.Database()), runStrip(r.Recent)})
		for _, concern := range r.Concerns {
			view.Concerns = append(view.Concerns, concernView{concern, r.Name, link(r.Database())})
		}
		if r.Err == nil {
			view.Read++
		}
		if r.Health == fleet.Sound {
			view.Sound++
		}
		if view.Erasures += r.OpenErasures; r.Measured != nil && !r.Measured.Stale {
			view.Counted, view.Due, view.Bytes = view.Counted+1, view.Due+r.Due, view.Bytes+r.Bytes
			view.Uncounted += r.Uncounted
		}
	}
	slices.SortStableFunc(view.Concerns, func(a, b concernView) int { return cmp.Compare(a.Urgency(), b.Urgency()) })
	view.Concerns, view.More = foldConcerns(view.Concerns)
	return view
}

func foldConcerns(all []concernView) (first, more []concernView) {
	n := min(len(all), firstConcerns)
	return all[:n], all[n:]
}

// runStrip lays out a bar for each of some runs, which come newest first, in a box of 6 by 22 for each.
func runStrip(runs []ledger.Summary) (bars []mark) {
	var most int64 = 1
	for _, run := range runs {
		most = max(most, run.Deleted)
	}
	for i, run := range runs {
		height := tenths(5 + 17*float64(run.Deleted)/float64(most))
		if run.Status != job.StatusCompleted {
			height = 22
		}
		bars = append(bars, mark{X: float64(6 * (fleet.RecentRuns - 1 - i)), Y: tenths(22 - height), Width: 4, Height: height, Tone: toneOf(run.Status), Hint: runHint(run.Run, run.Status, run.Deleted, run.StartedAt)})
	}
	return bars
}
