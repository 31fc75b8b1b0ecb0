package report

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/human"
	"github.com/ebb/ebb/job"
)

// The plot's edges within a chart of 360 by 170.
const (
	plotLeft, plotRight = 52.0, 354.0
	plotTop, plotBottom = 10.0, 146.0
	widestBar           = 28.0
)

// chart is one measure over a rule's runs, laid out for SVG.
type chart struct {
	Title string
	// Class picks the colour.
	Class string
	Ticks []tick
	Marks []mark
	// Line is a polyline's points, or "" for bars.
	Line        string
	First, Last string
}

type tick struct {
	Y     float64
	Label string
}

type mark struct {
	X, Y, Width, Height float64
	Hint                string
	// CutShort marks a run that did not complete.
	CutShort bool
}

// Middle is where a line passes through the mark.
func (m mark) Middle() float64 { return tenths(m.X + m.Width/2) }

func tenths(n float64) float64 { return math.Round(n*10) / 10 }

// measure is one thing to chart. value returns nil for a run in which it is unknown.
type measure struct {
	title, class string
	bytes        bool
	value        func(ledger.Outcome) *int64
}

var measures = []measure{
	{"Table size after the run", "size", true, func(o ledger.Outcome) *int64 { return o.TableBytes }},
	{"Backlog when the run began", "backlog", false, func(o ledger.Outcome) *int64 {
		if o.Left == nil {
			return nil
		}
		return new(o.Units + *o.Left)
	}},
	{"Rows removed", "removed", false, func(o ledger.Outcome) *int64 { return &o.Rows }},
}

// chart lays out one or more runs, oldest first.
func (m measure) chart(runs []ledger.Outcome) chart {
	const day = "2 Jan 15:04"
	c := chart{Title: m.title, Class: m.class, First: runs[0].AsOf.UTC().Format(day)}
	if len(runs) > 1 {
		c.Last = runs[len(runs)-1].AsOf.UTC().Format(day)
	}
	exact, brief, base := human.Count, briefCount, 1000.0
	if m.bytes {
		exact, brief, base = human.Size, briefSize, 1024
	}
	var highest int64
	for _, run := range runs {
		if value := m.value(run); value != nil {
			highest = max(highest, *value)
		}
	}
	step := roundStep(float64(highest)/2, base)
	y := func(value float64) float64 { return tenths(plotBottom - (plotBottom-plotTop)*value/(2*step)) }
	for n := range 3 {
		c.Ticks = append(c.Ticks, tick{y(float64(n) * step), brief(int64(float64(n) * step))})
	}
	slot := (plotRight - plotLeft) / float64(len(runs))
	width := tenths(max(0.5, min(widestBar, slot*0.7)))
	var points []string
	for i, run := range runs {
		value := m.value(run)
		if value == nil {
			continue
		}
		top := y(float64(*value))
		bar := mark{
			X: tenths(plotLeft + slot*(float64(i)+0.5) - width/2), Y: top, Width: width, Height: tenths(plotBottom - top), CutShort: run.Status != job.StatusCompleted,
			Hint: fmt.Sprintf("%s in run %d (%s), as of %s", exact(*value), run.Run, run.Status, human.Moment(run.AsOf)),
		}
		c.Marks, points = append(c.Marks, bar), append(points, fmt.Sprint(bar.Middle(), ",", top))
	}
	if m.bytes {
		c.Line = strings.Join(points, " ")
	}
	return c
}

// roundStep is the smallest round number that is at least n and at least 1, counted in powers of base.
func roundStep(n, base float64) float64 {
	for unit := 1.0; ; unit *= base {
		for _, digits := range []float64{1, 2, 3, 5, 10, 15, 20, 30, 50, 100, 150, 200, 300, 500} {
			if digits*unit >= n {
				return digits * unit
			}
		}
	}
}

func briefCount(n int64) string { return scaled(n, 1000, []string{"", "k", "M", "G", "T"}) }

func briefSize(bytes int64) string {
	return scaled(bytes, 1024, []string{" B", " kB", " MB", " GB", " TB"})
}

func scaled(n int64, base float64, units []string) string {
	value := float64(n)
	for ; value >= base && len(units) > 1; units = units[1:] {
		value /= base
	}
	if value >= 100 {
		value = math.Round(value)
	}
	return strconv.FormatFloat(tenths(value), 'f', -1, 64) + units[0]
}
