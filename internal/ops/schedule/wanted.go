package schedule

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
	commonpb "go.temporal.io/api/common/v1"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"

	"github.com/ebb/ebb/internal/human"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/job"
)

// minCatchUp gives a frequent schedule room for a slow server.
const minCatchUp = time.Minute

// wanted is a schedule as the policy would have it.
type wanted policy.Job

func wantedBy(p *policy.Policy) []wanted {
	var all []wanted
	for _, s := range p.Timetable() {
		request := job.Request{Rules: s.Rules, Schedule: s.Name, StartedBy: "schedule " + s.Name}
		if s.Window > 0 {
			request.Window = policy.Period{Rest: s.Window}.String()
		}
		input, _ := json.Marshal(request) // only text
		all = append(all, wanted{Schedule: s, Workflow: job.Housekeeping, Input: input})
	}
	for _, store := range p.Stores {
		for _, own := range store.Jobs {
			all = append(all, wanted(own))
		}
	}
	return all
}

// AnyIn reports whether the policy wants any schedule.
func AnyIn(p *policy.Policy) bool { return len(wantedBy(p)) > 0 }

func (w wanted) schedule(id, taskQueue, database string) client.Schedule {
	return client.Schedule{
		Spec: w.spec(),
		Action: &client.ScheduleWorkflowAction{
			ID: id, Workflow: w.Workflow, TaskQueue: taskQueue, Memo: map[string]any{databaseMemo: database}, StaticSummary: human.Markdown(w.summary()),
			Args: []any{&commonpb.Payload{Metadata: map[string][]byte{"encoding": []byte("json/plain")}, Data: w.Input}},
		},
		State: &client.ScheduleState{Note: w.summary()},
		// A window of one gap always holds the latest missed run, and skipping overlaps drops any others.
		Policy: &client.SchedulePolicies{Overlap: enums.SCHEDULE_OVERLAP_POLICY_SKIP, CatchupWindow: max(w.Gap(), minCatchUp)},
	}
}

// summary says in the Web UI what the schedule and each of its runs is for.
func (w wanted) summary() string {
	const mostRules = 10
	what := "all rules"
	switch {
	case w.Workflow != job.Housekeeping:
		what = w.Workflow
	case len(w.Rules) > mostRules:
		what = fmt.Sprintf("%d rules", len(w.Rules))
	case len(w.Rules) > 0:
		what = strings.Join(w.Rules, ", ")
	}
	text := fmt.Sprintf("schedule %s: %s, at %s in %s", w.Name, what, w.Cron, w.Zone)
	if w.Window > 0 {
		text += ", for at most " + policy.Period{Rest: w.Window}.String()
	}
	return text
}

func (w wanted) spec() *client.ScheduleSpec {
	spec := &client.ScheduleSpec{TimeZoneName: w.Zone.String(), StartAt: w.Start}
	if w.Calendar == nil {
		spec.Intervals = []client.ScheduleIntervalSpec{{Every: w.Every}}
	} else {
		spec.Calendars = calendars(w.Calendar)
	}
	for _, weekday := range w.SkipWeekdays {
		day := anyTime()
		day.DayOfWeek = only(int(weekday))
		spec.Skip = append(spec.Skip, day)
	}
	for _, text := range w.SkipDates {
		date, _ := time.Parse(time.DateOnly, text) // the policy has checked it
		day := anyTime()
		day.Year, day.Month, day.DayOfMonth = only(date.Year()), only(int(date.Month())), only(date.Day())
		spec.Skip = append(spec.Skip, day)
	}
	return spec
}

// calendars spells a cron expression out. Where it names both days and weekdays, cron means
// either of them, and one of Temporal's calendars would mean both.
func calendars(c *cron.SpecSchedule) []client.ScheduleCalendarSpec {
	const star = 1 << 63
	both := client.ScheduleCalendarSpec{
		Second: ranges(c.Second), Minute: ranges(c.Minute), Hour: ranges(c.Hour),
		DayOfMonth: ranges(c.Dom), Month: ranges(c.Month), DayOfWeek: ranges(c.Dow),
	}
	if (c.Dom|c.Dow)&star != 0 {
		return []client.ScheduleCalendarSpec{both}
	}
	days, weekdays := both, both
	days.DayOfWeek, weekdays.DayOfMonth = anyTime().DayOfWeek, anyTime().DayOfMonth
	return []client.ScheduleCalendarSpec{days, weekdays}
}

func ranges(set uint64) (all []client.ScheduleRange) {
	for n := range 60 {
		switch last := len(all) - 1; {
		case set&(1<<n) == 0:
		case last >= 0 && all[last].End == n-1:
			all[last].End = n
		default:
			all = append(all, only(n)...)
		}
	}
	return all
}

func between(first, last int) []client.ScheduleRange {
	return []client.ScheduleRange{{Start: first, End: last, Step: 1}}
}

func only(n int) []client.ScheduleRange { return between(n, n) }

func anyTime() client.ScheduleCalendarSpec {
	return client.ScheduleCalendarSpec{
		Second: between(0, 59), Minute: between(0, 59), Hour: between(0, 23),
		DayOfMonth: between(1, 31), Month: between(1, 12), DayOfWeek: between(0, 6),
	}
}

// meaning writes out each setting of a schedule that ebb decides, so that two schedules can be compared.
func meaning(s client.Schedule) string {
	action, ok := s.Action.(*client.ScheduleWorkflowAction)
	if !ok || s.Spec == nil || s.Policy == nil {
		return ""
	}
	var text strings.Builder
	spec := s.Spec
	fmt.Fprintln(&text, spec.Calendars, spec.Intervals, spec.Skip, spec.TimeZoneName, spec.StartAt.Unix(), spec.EndAt.Unix(), spec.Jitter,
		*s.Policy, action.ID, action.Workflow, action.TaskQueue)
	for _, arg := range action.Args {
		if payload, ok := arg.(*commonpb.Payload); ok {
			text.Write(payload.GetData())
		}
	}
	return text.String()
}

// Same reports whether two policies want the same schedules.
func Same(a, b *policy.Policy) bool {
	return slices.EqualFunc(wantedBy(a), wantedBy(b), func(a, b wanted) bool {
		return meaning(a.schedule(a.Name, "", "")) == meaning(b.schedule(b.Name, "", ""))
	})
}
