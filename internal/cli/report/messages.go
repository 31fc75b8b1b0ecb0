package report

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/ebb/ebb/internal/stores/messages/messageadmin"
)

// Interfaces prints the message store's register.
func Interfaces(w io.Writer, all []messageadmin.Interface) {
	if len(all) == 0 {
		fmt.Fprintln(w, "no interface is registered, so intake stamps every message DEL")
		return
	}
	table := NewTable("interface", "action", "since")
	for _, entry := range all {
		action := "DEL"
		if entry.Archive {
			action = "ARCH"
		}
		table.Add(entry.Name, action, Moment(entry.RegisteredAt))
	}
	table.Print(w)
}

// MessageStatus prints what the message store holds, and what keeps it there.
func MessageStatus(w io.Writer, status messageadmin.Status) {
	if status.Total == 0 {
		fmt.Fprintln(w, "the store has no messages")
		return
	}
	fmt.Fprintf(w, "messages  %s\nstate     %s\nadapter   %s\naction    %s\n",
		Count(status.Total), tally(status.ByState), tally(status.ByAdapter), tally(status.ByAction))
	due := Count(status.Due)
	if status.Estimated {
		due = "about " + due
	}
	if status.Due > 0 {
		due += ", which ebb run removes"
	}
	fmt.Fprintln(w, "due       "+due)
	if len(status.Blockers) > 0 {
		table := NewTable(">stay", "why", "for example", "remedy")
		for _, blocker := range status.Blockers {
			table.Add(Count(blocker.Messages), blocker.Why, blocker.Example, blocker.Remedy)
		}
		table.Print(w)
	}
	if len(status.BlockedQueues) > 0 {
		table := NewTable("blocked queue", "first message", "its state", ">behind it")
		for _, queue := range status.BlockedQueues {
			table.Add(queue.Queue, queue.First, queue.State, Count(queue.Holding))
		}
		table.Print(w)
	}
}

func tally(counts map[string]int64) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, Count(counts[name])+" "+name)
	}
	return strings.Join(parts, ", ")
}

// MessageListing prints some messages, and says how many it leaves out.
func MessageListing(w io.Writer, listing messageadmin.Listing) {
	table := NewTable("id", "interface", "queue", "state", "adapter", "changed", "error")
	for _, m := range listing.Messages {
		table.Add(m.ID, m.Interface, m.Queue, m.State, m.Adapter, Moment(m.ChangedAt), fmt.Sprintf("%.60s", m.Error))
	}
	if len(listing.Messages) > 0 {
		table.Print(w)
	}
	fmt.Fprintf(w, "listed %s of %s\n", Count(int64(len(listing.Messages))), Count(listing.Total))
}

// Finalization prints the messages that have been stuck for a period, and what became of them.
func Finalization(w io.Writer, result messageadmin.Finalization, period string) {
	if result.Total == 0 {
		fmt.Fprintf(w, "no message has been stuck for %s (--older-than sets that period)\n", period)
		return
	}
	MessageListing(w, result.Listing)
	if result.Applied {
		fmt.Fprintf(w, "finalized %d\n", result.Finalized)
	} else {
		fmt.Fprintln(w, "nothing was changed: --apply ends these messages, and has them archived")
	}
}

// MessageStats prints volume and latency.
func MessageStats(w io.Writer, volumes []messageadmin.Volume) {
	table := NewTable("from", "interface", ">accepted", ">delivered", ">failures", ">cancelled", ">median", ">95%", ">slowest")
	for _, v := range volumes {
		latency := func(seconds float64) string {
			switch {
			case v.Delivered == 0:
				return ""
			case seconds < 1:
				return fmt.Sprintf("%.0fms", 1000*seconds)
			}
			return Seconds(seconds)
		}
		table.Add(Moment(v.Start), v.Interface, Count(v.Accepted), Count(v.Delivered), Count(v.Failures), Count(v.Cancelled),
			latency(v.MedianSeconds), latency(v.P95Seconds), latency(v.MaxSeconds))
	}
	table.Print(w)
}

// Message prints a message's header, its audit trail and its latest payload.
func Message(w io.Writer, m messageadmin.Shown) {
	line := func(name, value string) {
		if value != "" {
			fmt.Fprintf(w, "%-11s%s\n", name, Printable(value))
		}
	}
	line("message", m.ID+", in the "+m.Source)
	line("interface", m.Interface)
	line("qos", m.QoS)
	line("queue", m.Queue)
	line("transport", m.TransportID)
	line("attributes", string(m.Attributes))
	line("state", m.State)
	line("error", m.Error)
	line("action", m.Action)
	line("adapter", m.Adapter)
	line("accepted", Moment(m.AcceptedAt))
	for _, entry := range m.Audit {
		line("audit", Moment(entry.WrittenAt)+" "+entry.Entry)
	}
	for _, version := range m.Versions {
		line("version", fmt.Sprintf("%s %s, %s bytes", Moment(version.SavedAt), version.Step, Count(int64(len(version.Bytes())))))
	}
	if m.Text == nil {
		fmt.Fprintln(w, "\nthe payload is not text: --raw prints it")
		return
	}
	fmt.Fprintf(w, "\n%s\n", strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return unicode.ReplacementChar
		}
		return r
	}, strings.TrimSuffix(strings.ReplaceAll(*m.Text, "\r\n", "\n"), "\n")))
}
