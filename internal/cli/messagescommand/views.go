package messagescommand

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/ebb/ebb/internal/cli/report"
	"github.com/ebb/ebb/internal/human"
	"github.com/ebb/ebb/internal/stores/messages/admin"
)

// printInterfaces prints the message store's register.
func printInterfaces(w io.Writer, all []admin.Interface) {
	if len(all) == 0 {
		fmt.Fprintln(w, "no interface is registered, so intake stamps every message DEL")
		return
	}
	table := report.NewTable("interface", "action", "since", "retries")
	for _, entry := range all {
		action := "DEL"
		if entry.Archive {
			action = "ARCH"
		}
		retries := "none"
		if entry.Retries > 0 {
			retries = fmt.Sprintf("%d, after %s and up to %s", entry.Retries, human.Seconds(entry.RetryAfterSeconds), human.Seconds(entry.RetryAtMostSeconds))
		}
		table.Add(entry.Name, action, human.Moment(entry.RegisteredAt), retries)
	}
	table.Print(w)
}

// printClaimed prints the leases that a claim gave.
func printClaimed(w io.Writer, claimed []admin.Claimed) {
	table := report.NewTable("id", ">attempt", "interface", "queue", ">bytes")
	for _, m := range claimed {
		table.Add(m.ID, strconv.Itoa(m.Attempt), m.Interface, m.Queue, human.Count(int64(len(m.Bytes()))))
	}
	if len(claimed) > 0 {
		table.Print(w)
	}
	fmt.Fprintf(w, "claimed %d\n", len(claimed))
}

// printMessageStatus prints what the message store holds, and what keeps it there.
func printMessageStatus(w io.Writer, status admin.Status) {
	if status.Total == 0 {
		fmt.Fprintln(w, "the store has no messages")
		return
	}
	fmt.Fprintf(w, "messages  %s\nstate     %s\nadapter   %s\naction    %s\n",
		human.Count(status.Total), tally(status.ByState), tally(status.ByAdapter), tally(status.ByAction))
	due := human.Count(status.Due)
	if status.Estimated {
		due = "about " + due
	}
	if status.Due > 0 {
		due += ", which ebb run removes"
	}
	fmt.Fprintln(w, "due       "+due)
	if len(status.Blockers) > 0 {
		table := report.NewTable(">stay", "why", "for example", "remedy")
		for _, blocker := range status.Blockers {
			table.Add(human.Count(blocker.Messages), blocker.Why, blocker.Example, blocker.Remedy)
		}
		table.Print(w)
	}
	if len(status.BlockedQueues) > 0 {
		table := report.NewTable("blocked queue", "first message", "its state", ">behind it")
		for _, queue := range status.BlockedQueues {
			table.Add(queue.Queue, queue.First, queue.State, human.Count(queue.Holding))
		}
		table.Print(w)
	}
}

func tally(counts map[string]int64) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, human.Count(counts[name])+" "+name)
	}
	return strings.Join(parts, ", ")
}

// printMessageListing prints some messages, and says how many it leaves out.
func printMessageListing(w io.Writer, listing admin.Listing) {
	table := report.NewTable("id", "interface", "queue", "state", "adapter", "changed", "error")
	for _, m := range listing.Messages {
		table.Add(m.ID, m.Interface, m.Queue, m.State, m.Adapter, human.Moment(m.ChangedAt), fmt.Sprintf("%.60s", m.Error))
	}
	if len(listing.Messages) > 0 {
		table.Print(w)
	}
	fmt.Fprintf(w, "listed %s of %s\n", human.Count(int64(len(listing.Messages))), human.Count(listing.Total))
}

// printFinalization prints the messages that have been stuck for a period, and what became of them.
func printFinalization(w io.Writer, result admin.Finalization, period string) {
	if result.Total == 0 {
		fmt.Fprintf(w, "no message has been stuck for %s (--older-than sets that period)\n", period)
		return
	}
	printMessageListing(w, result.Listing)
	if result.Applied {
		fmt.Fprintf(w, "finalized %d\n", result.Finalized)
	} else {
		fmt.Fprintln(w, "nothing was changed: --apply ends these messages, and has them archived")
	}
}

// printMessageStats prints volume and latency.
func printMessageStats(w io.Writer, volumes []admin.Volume) {
	table := report.NewTable("from", "interface", ">accepted", ">delivered", ">failures", ">cancelled", ">median", ">95%", ">slowest")
	for _, v := range volumes {
		latency := func(seconds float64) string {
			switch {
			case v.Delivered == 0:
				return ""
			case seconds < 1:
				return fmt.Sprintf("%.0fms", 1000*seconds)
			}
			return human.Seconds(seconds)
		}
		table.Add(human.Moment(v.Start), v.Interface, human.Count(v.Accepted), human.Count(v.Delivered), human.Count(v.Failures), human.Count(v.Cancelled),
			latency(v.MedianSeconds), latency(v.P95Seconds), latency(v.MaxSeconds))
	}
	table.Print(w)
}

// printMessage prints a message's header, its audit trail and its latest payload.
func printMessage(w io.Writer, m admin.Shown) {
	line := func(name, value string) {
		if value != "" {
			fmt.Fprintf(w, "%-11s%s\n", name, report.Printable(value))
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
	if !m.RetryAt.IsZero() {
		line("retry", human.Moment(m.RetryAt))
	}
	line("action", m.Action)
	line("adapter", m.Adapter)
	line("accepted", human.Moment(m.AcceptedAt))
	for _, entry := range m.Audit {
		line("audit", human.Moment(entry.WrittenAt)+" "+entry.Entry)
	}
	for _, version := range m.Versions {
		line("version", fmt.Sprintf("%s %s, %s", human.Moment(version.SavedAt), version.Step, human.Counted(int64(len(version.Bytes())), "byte")))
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
