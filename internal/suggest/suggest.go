// Package suggest finds the word that a user probably meant.
package suggest

import (
	"fmt"
	"strings"

	"github.com/hbollon/go-edlib"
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
		slips := edlib.OSADamerauLevenshteinDistance(string(typed), string(letters))
		if slips < least && slips < max(len(typed), len(letters)) {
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
