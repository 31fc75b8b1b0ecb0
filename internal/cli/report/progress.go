package report

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync/atomic"
	"time"
	"unicode"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/term"

	"github.com/ebb/ebb/internal/human"
	"github.com/ebb/ebb/job"
)

const (
	// lineInterval is how often a log gets a line for a rule whose state has not changed.
	lineInterval = 5 * time.Second
	// rateWindow is how far back the rate looks.
	rateWindow = 15 * time.Second
	barScale   = 1000
)

// Progress shows rules as they work: a bar for each on a terminal, and plain lines elsewhere.
type Progress struct {
	out   io.Writer
	bars  *mpb.Progress
	rules map[string]*ruleProgress
}

type ruleProgress struct {
	samples []sample
	bar     *mpb.Bar
	text    atomic.Pointer[string]
	// What the last plain line said, and when.
	status  job.Status
	waiting string
	said    time.Time
}

type sample struct {
	at          time.Time
	rows, units int64
}

// NewProgress returns a display on out. It must be closed.
func NewProgress(out io.Writer) *Progress {
	p := &Progress{out: out, rules: map[string]*ruleProgress{}}
	if file, ok := out.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		p.bars = mpb.New(mpb.WithOutput(out), mpb.WithWidth(24))
	}
	return p
}

// PrintLine prints a line above the bars.
func (p *Progress) PrintLine(line string) {
	if p.bars != nil {
		fmt.Fprintln(p.bars, line)
		return
	}
	fmt.Fprintln(p.out, line)
}

// Show updates one rule.
func (p *Progress) Show(state job.Progress, now time.Time) {
	rule := p.rules[state.Rule]
	if rule == nil {
		rule = &ruleProgress{status: job.StatusPending}
		p.rules[state.Rule] = rule
	}
	text := rule.describe(state, now)
	if p.bars != nil {
		rule.text.Store(&text)
		p.draw(rule, state)
		return
	}
	since := now.Sub(rule.said)
	// The numbers in a reason change all the time, so they alone print no new line.
	reason := strings.Map(func(r rune) rune {
		if unicode.IsDigit(r) {
			return -1
		}
		return r
	}, state.Waiting)
	startsWaiting := reason != "" && reason != rule.waiting && since >= time.Second
	if state.Status != rule.status || state.Status == job.StatusRunning && since >= lineInterval || startsWaiting {
		fmt.Fprintf(p.out, "%s: %s\n", state.Rule, text)
		rule.status, rule.waiting, rule.said = state.Status, reason, now
	}
}

func (p *Progress) draw(rule *ruleProgress, state job.Progress) {
	if rule.bar == nil {
		rule.bar = p.bars.AddBar(barScale,
			mpb.PrependDecorators(decor.Name(state.Rule, decor.WCSyncSpaceR)),
			mpb.AppendDecorators(decor.Any(func(decor.Statistics) string { return *rule.text.Load() })))
	}
	if state.Status == job.StatusCompleted {
		rule.bar.SetCurrent(barScale)
		return
	}
	// The total is an estimate, so only the rule's end fills the bar.
	rule.bar.SetCurrent(min(barScale-1, barScale*(state.Units+state.Kept)/max(1, state.Expected)))
}

func (r *ruleProgress) describe(state job.Progress, now time.Time) string {
	rows := human.Counted(state.Rows, "row")
	switch state.Status {
	case job.StatusPending:
		if state.Waiting != "" {
			return Printable(state.Waiting)
		}
		return "waiting its turn"
	case job.StatusRunning:
	default:
		return fmt.Sprintf("%s, %s in %s", state.Status, rows, human.Seconds(state.Seconds))
	}
	latest := sample{at: now, rows: state.Rows, units: state.Units + state.Kept}
	r.samples = append(r.samples, latest)
	for len(r.samples) > 2 && now.Sub(r.samples[0].at) > rateWindow {
		r.samples = r.samples[1:]
	}
	text := rows
	if first := r.samples[0]; latest.units > first.units && now.After(first.at) {
		seconds := now.Sub(first.at).Seconds()
		text += ", " + human.Count(int64(float64(latest.rows-first.rows)/seconds)) + "/s"
		if left := state.Expected - latest.units; left > 0 {
			text += ", " + human.Seconds(float64(left)*seconds/float64(latest.units-first.units)) + " left"
		}
	}
	if state.Waiting != "" {
		text += " (" + Printable(state.Waiting) + ")"
	}
	return text
}

// Close leaves the bars on the screen as they stand.
func (p *Progress) Close() {
	if p.bars == nil {
		return
	}
	for _, rule := range p.rules {
		rule.bar.Abort(false)
	}
	p.bars.Wait()
	p.bars = nil
}
