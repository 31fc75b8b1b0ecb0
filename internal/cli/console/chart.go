package console

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/human"
	"github.com/ebb/ebb/internal/ops/growth"
	"github.com/ebb/ebb/job"
)

// The plot's edges within a chart of 360 by 160.
const (
	plotLeft, plotRight = 50.0, 354.0
	plotTop, plotBottom = 10.0, 136.0
	widestBar           = 22.0
)

const day = 24 * time.Hour

// chart is one measure over time, laid out for SVG.
type chart struct {
	Title string
	// Class picks the colour.
	Class string
	Ticks []tick
	// Line, Area and Forecast are lists of points. Dots lie on the line, and a chart has either those or Bars.
	Line, Area, Forecast string
	Dots, Bars           []mark
	// Now is where the forecast begins.
	Now         float64
	First, Last string
	// Text says in words what the chart shows.
	Text string
}

type tick struct {
	Y     float64
	Label string
}

type mark struct {
	X, Y, Width, Height float64
	Tone, Hint          string
}

type point struct {
	at    time.Time
	value int64
}

// unit says how a chart's numbers are written.
type unit struct {
	exact    func(int64) string
	base     float64
	suffixes []string
}

var (
	inBytes = unit{human.Size, 1024, []string{" B", " kB", " MB", " GB", " TB"}}
	inUnits = unit{human.Count, 1000, []string{"", "k", "M", "G", "T"}}
)

// chartsOf takes samples and outcomes oldest first. It returns none where there is neither.
func chartsOf(samples []ledger.Sample, forecast growth.Forecast, outcomes []ledger.Outcome) []chart {
	if len(samples)+len(outcomes) == 0 {
		return nil
	}
	var sizes, backlog []point
	for _, run := range outcomes {
		// A ledger of an earlier release has sizes only with its runs.
		if run.TableBytes != nil && (len(samples) == 0 || run.EndedAt.Add(time.Hour).Before(samples[0].At)) {
			sizes = append(sizes, point{run.EndedAt, *run.TableBytes})
		}
		if run.Left != nil {
			backlog = append(backlog, point{run.StartedAt, run.Units + *run.Left})
		}
	}
	for _, sample := range samples {
		sizes = append(sizes, point{sample.At, sample.Bytes()})
		// Without the run that it follows, a sample would show only the ebb of each day.
		if sample.Due != nil && (len(outcomes) == 0 || sample.At.After(outcomes[0].StartedAt)) {
			backlog = append(backlog, point{sample.At, *sample.Due})
		}
	}
	slices.SortStableFunc(backlog, func(a, b point) int { return a.at.Compare(b.at) })
	sizeChart := lineChart("Size on disk", "size", inBytes, sizes, pointsAhead(sizes, forecast))
	if sizeChart.Forecast != "" {
		sizeChart.Title += ", and forecast"
	}
	backlogChart := lineChart("Backlog", "backlog", inUnits, backlog, nil)
	if peaks := dailyPeaks(backlog); len(peaks) > 3 {
		backlogChart = lineChart("Backlog at each day's peak", "backlog", inUnits, peaks, nil)
	}
	return []chart{sizeChart, backlogChart, removedChart(outcomes)}
}

func dailyPeaks(points []point) (peaks []point) {
	for _, p := range points {
		switch last := len(peaks) - 1; {
		case last < 0 || !peaks[last].at.Truncate(day).Equal(p.at.Truncate(day)):
			peaks = append(peaks, p)
		case p.value > peaks[last].value:
			peaks[last] = p
		}
	}
	return peaks
}

// pointsAhead looks as far ahead as half of the history, or to where the size levels off if that is in sight.
func pointsAhead(history []point, f growth.Forecast) []point {
	if len(history) == 0 || f.Trend == growth.Unknown {
		return nil
	}
	last := history[len(history)-1]
	span := last.at.Sub(history[0].at)
	end := last.at.Add(span / 2)
	switch {
	case f.Trend == growth.Level:
		return []point{last, {end, f.LevelBytes}}
	case f.Trend == growth.Levelling && f.LevelAt.After(last.at) && f.LevelAt.Sub(last.at) < 2*span:
		return []point{last, {f.LevelAt, f.LevelBytes}, {f.LevelAt.Add(span / 4), f.LevelBytes}}
	}
	return []point{last, {end, last.value + int64(float64(f.BytesPerDay)*float64(span/2)/float64(day))}}
}

func lineChart(title, class string, u unit, history, ahead []point) chart {
	c, all := chart{Title: title, Class: class, Text: title + ": nothing is recorded"}, slices.Concat(history, ahead)
	if len(history) == 0 {
		return c
	}
	y := c.scale(u, all)
	first, last := all[0].at, all[len(all)-1].at
	c.label(first, last)
	x := func(at time.Time) float64 {
		if !last.After(first) {
			return (plotLeft + plotRight) / 2
		}
		return tenths(plotLeft + (plotRight-plotLeft)*float64(at.Sub(first))/float64(last.Sub(first)))
	}
	list := func(points []point) string {
		var pairs []string
		for _, p := range points {
			pairs = append(pairs, fmt.Sprint(x(p.at), ",", y(p.value)))
		}
		return strings.Join(pairs, " ")
	}
	now := history[len(history)-1]
	c.Line, c.Forecast, c.Now = list(history), list(ahead), x(now.at)
	c.Area = fmt.Sprint(x(first), ",", plotBottom, " ", c.Line, " ", c.Now, ",", plotBottom)
	c.Text = fmt.Sprintf("%s: from %s on %s to %s on %s", title, u.exact(history[0].value), moment(first), u.exact(now.value), moment(now.at))
	for i, p := range history {
		// Dots that would lie on each other only make the page heavy.
		if i == len(history)-1 || i == 0 || x(p.at)-c.Dots[len(c.Dots)-1].X >= 5 {
			c.Dots = append(c.Dots, mark{X: x(p.at), Y: y(p.value), Hint: u.exact(p.value) + " on " + moment(p.at)})
		}
	}
	return c
}

func removedChart(runs []ledger.Outcome) chart {
	c := chart{Title: "Rows removed by each run", Class: "removed", Text: "No run has covered this rule"}
	if len(runs) == 0 {
		return c
	}
	var points []point
	var total int64
	for _, run := range runs {
		points, total = append(points, point{run.StartedAt, run.Rows}), total+run.Rows
	}
	c.Text = fmt.Sprintf("%s removed %s", human.Counted(int64(len(runs)), "run"), human.Counted(total, "row"))
	y := c.scale(inUnits, points)
	c.label(points[0].at, points[len(points)-1].at)
	slot := (plotRight - plotLeft) / float64(len(runs))
	width := tenths(max(0.5, min(widestBar, slot*0.7)))
	for i, run := range runs {
		top := y(run.Rows)
		if run.Status != job.StatusCompleted {
			top = min(top, plotBottom-6) // it must show even if it removed nothing
		}
		c.Bars = append(c.Bars, mark{
			X: tenths(plotLeft + slot*(float64(i)+0.5) - width/2), Y: top, Width: width, Height: tenths(plotBottom - top),
			Tone: toneOf(run.Status), Hint: runHint(run.Run, run.Status, run.Rows, run.StartedAt),
		})
	}
	return c
}

func runHint(run int64, status job.Status, rows int64, at time.Time) string {
	return fmt.Sprintf("Run %d on %s: %s, %s", run, moment(at), status, human.Counted(rows, "row"))
}

// scale sets the ticks, and returns the place of a value.
func (c *chart) scale(u unit, points []point) func(int64) float64 {
	var highest int64
	for _, p := range points {
		highest = max(highest, p.value)
	}
	step := roundStep(float64(highest)/2, u.base)
	y := func(value int64) float64 { return tenths(plotBottom - (plotBottom-plotTop)*float64(value)/(2*step)) }
	for n := range 3 {
		value := int64(float64(n) * step)
		c.Ticks = append(c.Ticks, tick{y(value), u.brief(value)})
	}
	return y
}

func (c *chart) label(first, last time.Time) {
	layout := "2 Jan"
	switch span := last.Sub(first); {
	case span < 3*day:
		layout = "2 Jan 15:04"
	case span > 300*day:
		layout = "2 Jan 2006"
	}
	if c.First, c.Last = first.UTC().Format(layout), last.UTC().Format(layout); c.First == c.Last {
		c.Last = ""
	}
}

func tenths(n float64) float64 { return math.Round(n*10) / 10 }

// roundStep is the smallest round number that is at least n and at least 1, counted in powers of base.
func roundStep(n, base float64) float64 {
	for unit := 1.0; ; unit *= base {
		for _, digits := range []float64{1, 2, 3, 4, 5, 8, 10, 15, 20, 30, 40, 50, 75, 100, 150, 200, 300, 400, 500} {
			if digits*unit >= n {
				return digits * unit
			}
		}
	}
}

func (u unit) brief(n int64) string {
	if n == 0 {
		return "0"
	}
	value, suffixes := float64(n), u.suffixes
	for ; value >= u.base && len(suffixes) > 1; suffixes = suffixes[1:] {
		value /= u.base
	}
	if value >= 100 {
		value = math.Round(value)
	}
	return strconv.FormatFloat(tenths(value), 'f', -1, 64) + suffixes[0]
}
