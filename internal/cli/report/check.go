package report

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/ebb/ebb/internal/ops/check"
	"github.com/ebb/ebb/internal/policy"
)

// Findings prints one line for each, which starts with its place as a compiler's would.
func Findings(w io.Writer, findings []check.Finding) {
	for _, f := range findings {
		fmt.Fprintln(w, Printable(policy.Position{File: f.File, Line: f.Line}.Errorf("%s [%s]", f.Message, f.Check).Error()))
	}
	if len(findings) == 0 {
		fmt.Fprintln(w, "no findings")
	}
}

// GitHub Actions reads a line as a command, so a name must not be able to end one or start another.
var (
	annotationText     = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	annotationProperty = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
)

// Annotations prints the findings so that GitHub shows each at its line.
func Annotations(w io.Writer, findings []check.Finding) {
	for _, f := range findings {
		fmt.Fprintf(w, "::error file=%s,line=%d,title=ebb %s::%s\n",
			annotationProperty.Replace(inRepository(f.File)), max(f.Line, 1), f.Check, annotationText.Replace(f.Message))
	}
	if len(findings) == 0 {
		fmt.Fprintln(w, "no findings")
	}
}

// inRepository names a file from the working folder, which is taken to be the top of the repository.
func inRepository(file string) string {
	if top, err := os.Getwd(); err == nil {
		if relative, err := filepath.Rel(top, file); err == nil && filepath.IsLocal(relative) {
			return relative
		}
	}
	return filepath.Clean(file)
}
