package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/ebb/ebb/internal/engine/convert"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/tableswitch"
	"github.com/ebb/ebb/internal/human"
	"github.com/ebb/ebb/job"
)

// Conversion prints the dry run of a conversion.
func Conversion(w io.Writer, preview convert.Preview) {
	for i, step := range preview.Steps {
		fmt.Fprintf(w, "-- %d. %s\n-- lock: %s\n", i+1, step.Does, step.Lock)
		for _, sql := range step.Statements {
			lines := strings.Split(sql, "\n")
			for j := range lines {
				lines[j] = Printable(lines[j])
			}
			fmt.Fprintf(w, "%s;\n", strings.Join(lines, "\n"))
		}
		fmt.Fprintln(w)
	}
	fmt.Fprintf(w, "%s would have these partitions:\n", Printable(preview.Table))
	for _, p := range preview.Partitions {
		fmt.Fprintf(w, "  %s from %s to %s\n", Printable(p.Name), p.From, p.To)
	}
	if preview.Default != "" {
		fmt.Fprintf(w, "  %s for late rows, whose partition has been dropped\n", Printable(preview.Default))
	}
	fmt.Fprintln(w, "\nWhat the application must know:")
	for _, fact := range preview.MustKnow {
		fmt.Fprintf(w, "- %s\n", Printable(fact))
	}
	fmt.Fprintln(w, "\nThis was a dry run, and nothing has changed.")
}

// Compaction prints the dry run of a compaction.
func Compaction(w io.Writer, c tableswitch.Compaction) {
	fmt.Fprintf(w, "%s takes %s with its indexes, and would take about %s, for which the disk needs room until the swap\n",
		Printable(c.Table), human.Size(c.Bytes), human.Size(c.LiveBytes))
}

// Reshape prints how a conversion or a compaction has ended.
func Reshape(w io.Writer, kind ledger.Kind, request ledger.ReshapeRequest, r job.ReshapeReport) {
	table := Printable(r.Table)
	switch {
	case !r.Swapped:
		fmt.Fprintf(w, "%s is as it was\n", table)
	case kind == ledger.CompactKind:
		fmt.Fprintf(w, "%s took %s, and now takes %s\n", table, human.Size(r.BytesBefore), human.Size(r.BytesAfter))
	default:
		fmt.Fprintf(w, "%s is partitioned by %s\n", table, Printable(request.Key))
	}
	for _, note := range r.Notes {
		fmt.Fprintf(w, "note: %s\n", Printable(note))
	}
	if r.Swapped && kind == ledger.PartitionKind {
		fmt.Fprintf(w, "to have runs make and drop its partitions, add this to its rule: partitions: {drop: true, every: %s}\n", request.Every)
	}
	if r.Status != job.StatusCompleted {
		fmt.Fprintf(w, "%s: %s\n", r.Status, Printable(r.Reason))
	}
}
