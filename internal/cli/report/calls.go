package report

import (
	"fmt"
	"io"
	"time"

	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/stores/calls/rotation"
	"github.com/ebb/ebb/job"
)

// Pairs prints the state of the calls store.
func Pairs(w io.Writer, status rotation.Status) {
	table := NewTable("client", "pair", ">keep", "active table", ">rows", ">idle rows", ">kB", "rotated", "next turn")
	for _, pair := range status.Pairs {
		var keep, rotated, next string
		if period := time.Duration(pair.KeepSeconds) * time.Second; period > 0 {
			const day = 24 * time.Hour
			keep = policy.Period{Days: int(period / day), Rest: period % day}.String()
		}
		if !pair.RotatedAt.IsZero() {
			rotated = Moment(pair.RotatedAt)
		}
		if !pair.Next.IsZero() {
			next = Moment(pair.Next)
		}
		table.Add(pair.Client, pair.Kind, keep, pair.Active.Name, Count(pair.Active.Rows), Count(pair.Idle.Rows),
			Count((pair.Active.Bytes+pair.Idle.Bytes)>>10), rotated, next)
	}
	table.Print(w)
	for _, warning := range status.Warnings {
		fmt.Fprintln(w, "warning: "+warning)
	}
}

// Rotations prints the result of a RotateJob.
func Rotations(w io.Writer, result job.RotateReport) {
	table := NewTable("client", "pair", "rotated", "next turn")
	for _, pair := range result.Pairs {
		rotated := "no, too early"
		if pair.Rotated {
			rotated = "yes"
		}
		table.Add(pair.Client, pair.Kind, rotated, Moment(pair.Next))
	}
	table.Print(w)
}
