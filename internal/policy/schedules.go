package policy

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/robfig/cron/v3"

	"github.com/ebb/ebb/internal/suggest"
	"github.com/ebb/ebb/internal/yamlfile"
)

var (
	scheduleKeys = []string{"name", "cron", "time_zone", "window", "rules", "start", "skip"}
	weekdays     = []string{"sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday"}
)

// Schedule says when some rules run.
type Schedule struct {
	Name string
	// Cron is the expression as written. It means either Calendar or Every.
	Cron     string
	Calendar *cron.SpecSchedule
	// Every counts from 1970, as Temporal's intervals do.
	Every time.Duration
	Zone  *time.Location
	// Window is zero if a run may take as long as it needs.
	Window time.Duration
	// Rules is nil for all rules.
	Rules []string
	// Start is the earliest time of a run, or zero.
	Start        time.Time
	SkipWeekdays []time.Weekday
	// SkipDates are days in Zone, written as time.DateOnly.
	SkipDates []string
}

// Schedule returns the schedule of that name, or nil.
func (p *Policy) Schedule(name string) *Schedule {
	if i := slices.IndexFunc(p.Schedules, func(s Schedule) bool { return s.Name == name }); i >= 0 {
		return &p.Schedules[i]
	}
	return nil
}

func (r Reader) schedules(list *yamlfile.Node, p *Policy) ([]Schedule, error) {
	nodes, err := list.List()
	if err != nil {
		return nil, err
	}
	var schedules []Schedule
	for _, node := range nodes {
		schedule, err := r.schedule(node, p)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(schedules, func(s Schedule) bool { return s.Name == schedule.Name }) {
			return nil, node.Get("name").Errorf("another schedule is already named %q: rename one", schedule.Name)
		}
		schedules = append(schedules, schedule)
	}
	return schedules, nil
}

func (r Reader) schedule(node *yamlfile.Node, p *Policy) (Schedule, error) {
	s := Schedule{Zone: time.UTC}
	fields, err := node.Fields(scheduleKeys)
	if err != nil {
		return s, err
	}
	// The other keys are read in the zone.
	if field := node.Get("time_zone"); field != nil {
		name, err := timeZone(field)
		if err != nil {
			return s, err
		}
		s.Zone, _ = time.LoadLocation(name) // timeZone has loaded it
	}
	for _, field := range fields {
		if err := r.setScheduleKey(&s, field, p); err != nil {
			return s, err
		}
	}
	switch {
	case s.Name == "":
		return s, node.Errorf("this schedule has no name: add one")
	case s.Cron == "":
		return s, node.Errorf(`schedule %q has no cron: add one, such as cron: "0 2 * * *"`, s.Name)
	case s.Next(time.Now()).IsZero():
		return s, node.Errorf("schedule %q would never run: correct its cron or its skip", s.Name)
	}
	return s, nil
}

func (r Reader) setScheduleKey(s *Schedule, node *yamlfile.Node, p *Policy) (err error) {
	switch node.Name {
	case "rules":
		return s.setRules(node, p)
	case "skip":
		_, err = words(node, s.addSkip)
		return err
	}
	text, err := node.Text()
	if err != nil {
		return err
	}
	switch node.Name {
	case "name":
		s.Name, err = text, checkLabel("schedule", text, node)
	case "cron":
		err = s.setCron(text, node)
	case "window":
		s.Window, err = parseWindow(text, r.At(node))
	case "start":
		err = s.setStart(text, node)
	}
	return err
}

func (s *Schedule) setRules(node *yamlfile.Node, p *Policy) (err error) {
	if s.Rules, err = words(node, (*yamlfile.Node).Text); err != nil {
		return err
	}
	if len(s.Rules) == 0 {
		return node.Errorf("rules is empty: name a rule, or leave the key out to run all")
	}
	_, err = p.Select(s.Rules)
	if mistake, ok := errors.AsType[*Error](err); ok {
		return node.Errorf("%s", mistake.Message)
	}
	return err
}

func (s *Schedule) setCron(text string, node *yamlfile.Node) error {
	if strings.Contains(text, "TZ=") {
		return node.Errorf("cron names a time zone: give it as time_zone")
	}
	s.Cron = strings.TrimSpace(text)
	if every, ok := strings.CutPrefix(s.Cron, "@every "); ok {
		var err error
		if s.Every, err = ParseWindow(every); err != nil {
			return node.Errorf("cron %q has no usable interval: write it like @every 90min", text)
		}
		return nil
	}
	parsed, err := cron.ParseStandard(s.Cron)
	if err != nil {
		return node.Errorf(`cron %q cannot be read (%v): write minute, hour, day, month and weekday (0-6), as in "0 2 * * *"`, text, err)
	}
	s.Calendar, _ = parsed.(*cron.SpecSchedule) // only @every gives another kind
	s.Calendar.Location = s.Zone
	return nil
}

func (s *Schedule) setStart(text string, node *yamlfile.Node) error {
	for _, layout := range []string{time.DateOnly, "2006-01-02 15:04", time.DateTime, "2006-01-02T15:04:05", time.RFC3339} {
		if start, err := time.ParseInLocation(layout, text, s.Zone); err == nil && start.Year() >= 1970 {
			s.Start = start
			return nil
		}
	}
	return node.Errorf("start %q is not a time: write it like 2027-03-01 or 2027-03-01 18:00", text)
}

func (s *Schedule) addSkip(node *yamlfile.Node) (string, error) {
	text, err := node.Text()
	if err != nil {
		return "", err
	}
	word := strings.ToLower(text)
	if i := slices.IndexFunc(weekdays, func(name string) bool { return word == name || word == name[:3] }); i >= 0 {
		s.SkipWeekdays = append(s.SkipWeekdays, time.Weekday(i))
		return weekdays[i], nil
	}
	// Temporal's calendars know these years only.
	if date, err := time.Parse(time.DateOnly, text); err == nil && date.Year() >= 2000 && date.Year() <= 2100 {
		s.SkipDates = append(s.SkipDates, text)
		return text, nil
	}
	return "", node.Errorf("cannot skip %q%s", text, cmp.Or(suggest.Hint(word, weekdays), ": write a weekday, or a date like 2027-12-24"))
}

// ParseWindow reads a period of fixed length that is not zero.
func ParseWindow(text string) (time.Duration, error) { return parseWindow(text, Position{}) }

func parseWindow(text string, at Position) (time.Duration, error) {
	period, err := parsePeriod(text, at)
	if err == nil && (period.IsZero() || period.Months > 0) {
		err = at.Errorf("%q cannot be a window: write seconds, minutes, hours or days, as in 4h", text)
	}
	return time.Duration(period.Days)*day + period.Rest, err
}
