// Package suggest finds the word that a user probably meant.
package suggest

import (
	"fmt"
	"strings"
)

// Nearest returns the known word that is closest to word, or "" if none is near.
// Case does not count, and the earlier of two equally close words wins.
func Nearest(word string, known []string) string {
	typed := []rune(strings.ToLower(word))
	if len(typed) == 0 {
		return ""
	}
	// One slip in three letters still leaves a word recognisable; more than three is another word.
	allowed := min(max(len(typed)/3, 1), 3)
	nearest, least := "", allowed+1
	for _, candidate := range known {
		letters := []rune(strings.ToLower(candidate))
		if max(len(letters)-len(typed), len(typed)-len(letters)) > allowed {
			continue
		}
		if slips := distance(typed, letters); slips < least && slips < max(len(typed), len(letters)) {
			nearest, least = candidate, slips
		}
	}
	return nearest
}

// Hint returns `: did you mean "x"?` to end an error with, or "" if no known word is near.
func Hint(word string, known []string) string {
	nearest := Nearest(word, known)
	if nearest == "" {
		return ""
	}
	return fmt.Sprintf(": did you mean %q?", nearest)
}

// distance counts the letters to add, drop, change or swap with a neighbour to turn a into b.
func distance(a, b []rune) int {
	older, previous, current := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range previous {
		previous[j] = j
	}
	for i := 1; i <= len(a); i++ {
		current[0] = i
		for j := 1; j <= len(b); j++ {
			change := previous[j-1]
			if a[i-1] != b[j-1] {
				change++
			}
			current[j] = min(change, previous[j]+1, current[j-1]+1)
			if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				current[j] = min(current[j], older[j-2]+1)
			}
		}
		older, previous, current = previous, current, older
	}
	return previous[len(b)]
}
