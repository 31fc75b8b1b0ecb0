package ledger

import (
	"fmt"
	"strings"
)

// partitionNotes is how many partitions a report names for one thing that befell them. A report
// travels as a Temporal payload, and a table may have 20,000 partitions.
const partitionNotes = 50

// Notes are stored as text, so these words both write a partition's note and tell it from the others.
const (
	droppedWords = "dropped partition "
	stayingWords = " has expired, but stays: "
)

// DroppedNote says that a partition is gone.
func DroppedNote(partition string, rows int64) string {
	return fmt.Sprintf("%s%s with %d rows", droppedWords, partition, rows)
}

// StayingNote says why an expired partition is still there.
func StayingNote(partition, why string) string { return "partition " + partition + stayingWords + why }

// foldNotes counts the partitions beyond partitionNotes. The ledger keeps every note.
func foldNotes(notes []string) []string {
	if len(notes) <= partitionNotes {
		return notes
	}
	var folded, crowded []string
	seen := map[string]int{}
	for _, note := range notes {
		fate := partitionsFate(note)
		seen[fate]++
		switch {
		case fate == "" || seen[fate] <= partitionNotes:
			folded = append(folded, note)
		case seen[fate] == partitionNotes+1:
			crowded = append(crowded, fate)
		}
	}
	for _, fate := range crowded {
		folded = append(folded, fmt.Sprintf("%d partitions in all %s", seen[fate], fate))
	}
	return folded
}

// partitionsFate is what a note says of a partition, without its name, or "" for any other note.
func partitionsFate(note string) string {
	if strings.HasPrefix(note, droppedWords) {
		return "were dropped"
	}
	if _, why, ok := strings.Cut(note, stayingWords); ok {
		return "have expired, but each stays: " + why
	}
	return ""
}
