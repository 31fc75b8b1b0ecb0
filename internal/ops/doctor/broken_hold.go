package doctor

import "strings"

// BrokenHold returns the name of the hold, if the finding says that one is broken.
func (f Finding) BrokenHold() (name string, broken bool) {
	name, named := strings.CutPrefix(f.Subject, "hold ")
	return name, named && f.Check == "hold" && f.Severity == Problem
}
