package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/ebb/ebb/internal/human"
	"github.com/ebb/ebb/internal/ops/doctor"
)

// Doctor prints each finding with its evidence and its remedy.
func Doctor(w io.Writer, result doctor.Report) {
	for _, f := range result.Findings {
		Paragraph(w, "", fmt.Sprintf("%s: %s: %s [%s]", f.Severity, f.Subject, f.Summary, f.Check))
		Paragraph(w, "  ", f.Evidence)
		for step := range strings.SplitSeq(f.Remedy, "\n") {
			fmt.Fprintf(w, "    %s\n", Printable(step))
		}
		fmt.Fprintln(w)
	}
	if len(result.Findings) == 0 {
		fmt.Fprintln(w, "no findings")
		return
	}
	fmt.Fprintln(w, human.Counted(int64(len(result.Findings)), "finding"))
}
