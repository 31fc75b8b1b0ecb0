package stagecommand

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/ebb/ebb/internal/cli/report"
	"github.com/ebb/ebb/internal/human"
	"github.com/ebb/ebb/internal/stores/stage/queue"
	"github.com/ebb/ebb/job"
	staging "github.com/ebb/ebb/stores/stage"
)

// shownUnused is how many unused segment types a load names. Its JSON has all.
const shownUnused = 15

// StageActions is the result of a command that queued actions.
type StageActions struct {
	Status  job.Status     `json:"status"`
	Actions []queue.Action `json:"actions,omitempty"`
	// Failures has the first few items that each target refused.
	Failures map[string][]queue.FailedItem `json:"failures,omitempty"`
}

// Print writes the actions, and what went wrong in them.
func (s StageActions) Print(w io.Writer) {
	printActions(w, s.Actions)
	for _, target := range slices.Sorted(maps.Keys(s.Failures)) {
		printFailures(w, s.Actions[0].Pool, target, s.Failures[target])
	}
}

// StageLoad is the result of ebb stage load.
type StageLoad struct {
	StageActions
	// Files counts those that were loaded, and Refused has the error of each other one.
	Files   int      `json:"files"`
	Refused []string `json:"refused"`
	staging.Report
}

// Print writes what was taken in, and what was dropped and why.
func (s StageLoad) Print(w io.Writer) {
	fmt.Fprintf(w, "read %s, %s and %s; loaded %s\n", human.Counted(int64(s.Files), "file"),
		human.Counted(s.Documents, "document"), human.Counted(s.Segments, "segment"), human.Counted(s.RawItems, "raw item"))
	for _, drop := range []struct {
		segments int64
		reason   string
	}{
		{s.Dropped.RepeatedDocument, "in " + human.Counted(s.RepeatedDocuments, "document") + " loaded before"},
		{s.Dropped.MessageType, "in " + human.Counted(s.OtherDocuments, "document") + " of a message type that is not in the model"},
		{s.Dropped.Segment, "of a type that is not in the model"},
		{s.Dropped.Duplicate, "equal to the item just before"},
		{s.Dropped.NoKey, "with an empty key: check the model's key and its fields"},
	} {
		if drop.segments > 0 {
			fmt.Fprintf(w, "dropped %s %s\n", human.Counted(drop.segments, "segment"), drop.reason)
		}
	}
	if len(s.Unused) > 0 {
		fmt.Fprintln(w, "the sender could stop sending:")
		table := report.NewTable("message type", "segment", ">sent")
		for _, unused := range s.Unused[:min(len(s.Unused), shownUnused)] {
			table.Add(unused.MessageType, unused.Segment, human.Count(unused.Count))
		}
		if more := len(s.Unused) - shownUnused; more > 0 {
			table.Add("", fmt.Sprintf("%d more: see --json", more), "")
		}
		table.Print(w)
	}
	if len(s.Refused) > 0 {
		fmt.Fprintf(w, "refused %s, of which nothing was loaded\n", human.Counted(int64(len(s.Refused)), "file"))
	}
	s.StageActions.Print(w)
}

// warnings says what suggests that the pool now holds something else than the sender meant.
func (s StageLoad) warnings() (all []string) {
	if len(s.AbsentFields) > 0 {
		all = append(all, fmt.Sprintf("the model maps what never occurred (%s): check the spelling, and that another segment's field comes before the item; then load with --again",
			strings.Join(s.AbsentFields, ", ")))
	}
	return all
}

// StagePools is the result of ebb stage status.
type StagePools struct {
	Pools []queue.Status `json:"pools"`
}

// Print writes each pool's items and actions.
func (s StagePools) Print(w io.Writer) {
	if len(s.Pools) == 0 {
		fmt.Fprintln(w, "no pool has been loaded yet")
	}
	for _, pool := range s.Pools {
		fmt.Fprintf(w, "pool %s: %s\n", report.Printable(pool.Pool), human.Counted(pool.Documents, "document"))
		fmt.Fprintf(w, "  raw items: %s pending, %s composed\n", human.Count(pool.RawItems.Pending), human.Count(pool.RawItems.Composed))
		fmt.Fprintf(w, "  canonical items: %s current, %s superseded\n", human.Count(pool.CanonicalItems.Current), human.Count(pool.CanonicalItems.Superseded))
		for _, t := range pool.Targets {
			fmt.Fprintf(w, "  target %s: %s unpublished, %s published, %s failed\n", t.Target, human.Count(t.Unpublished), human.Count(t.Published), human.Count(t.Failed))
		}
		printActions(w, pool.Actions)
		for _, t := range pool.Targets {
			printFailures(w, pool.Pool, t.Target, t.Failures)
		}
	}
}

// actionLine tells of an action's present state.
func actionLine(action queue.Action) string {
	line := fmt.Sprintf("action %d, %s: %s, %s", action.ID, actionName(action), action.State, human.Counted(action.Count, "item"))
	if action.Error != "" {
		line += ": " + action.Error
	}
	return report.Printable(line)
}

func actionName(action queue.Action) string {
	return strings.TrimSuffix(string(action.Kind)+" to "+action.Target, " to ")
}

func printActions(w io.Writer, actions []queue.Action) {
	if len(actions) == 0 {
		return
	}
	table := report.NewTable(">action", "kind", "trigger", "state", ">count", ">failed", "queued", ">time")
	for _, action := range actions {
		var took string
		if action.StartedAt != nil && action.FinishedAt != nil {
			took = human.Seconds(action.FinishedAt.Sub(*action.StartedAt).Seconds())
		}
		table.Add(strconv.FormatInt(action.ID, 10), actionName(action), string(action.Trigger), string(action.State),
			human.Count(action.Count), human.Count(action.Failed), human.Moment(action.QueuedAt), took)
	}
	table.Print(w)
	for _, action := range actions {
		if action.Error != "" {
			fmt.Fprintf(w, "action %d: %s\n", action.ID, report.Printable(action.Error))
		}
	}
}

func printFailures(w io.Writer, pool, target string, failures []queue.FailedItem) {
	for _, item := range failures {
		fmt.Fprintln(w, report.Printable(fmt.Sprintf("%s refused %s %s: %s", target, item.Type, item.Key, item.Error)))
	}
	if len(failures) > 0 {
		fmt.Fprintf(w, "ebb_stage.failure lists every refused item; to send them again, run ebb stage publish --pool %s --target %s --failed\n", pool, target)
	}
}
