package report

import (
	"fmt"
	"io"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/human"
	"github.com/ebb/ebb/internal/ops/erasures"
)

// Requests prints some requests to erase people, and then why any cannot go on.
func Requests(w io.Writer, requests []ledger.RequestState) {
	if len(requests) == 0 {
		return
	}
	table := NewTable("request", "subject", "reference", "requested", "not before", "state")
	for _, r := range requests {
		notBefore := ""
		if r.NotBefore != nil {
			notBefore = human.Moment(*r.NotBefore)
		}
		table.Add(r.Request, Printable(r.Subject), Printable(r.Reference), human.Moment(r.RequestedAt), notBefore, r.State)
	}
	table.Print(w)
	for _, r := range requests {
		if r.Detail != "" {
			fmt.Fprintf(w, "request %s waits: %s\n", r.Request, Printable(r.Detail))
		}
	}
}

// PersonsErasures prints whether and when one person was erased.
func PersonsErasures(w io.Writer, found []erasures.Finding) {
	if len(found) == 0 {
		fmt.Fprintln(w, "this database has no request for that ID")
	}
	for _, f := range found {
		switch {
		case f.Erasure == 0:
			fmt.Fprintf(w, "not erased yet: request %s (%s) has not begun\n", f.Token, f.Subject)
		case f.FinishedAt == nil:
			fmt.Fprintf(w, "not fully erased yet: erasure %d (%s) is %s, and ebb erasures shows what it waits for\n", f.Erasure, f.Subject, f.Status)
		case !f.Matched:
			fmt.Fprintf(w, "erasure %d (%s) ended at %s, and this ledger records no row that had the ID\n", f.Erasure, f.Subject, human.Moment(*f.FinishedAt))
		default:
			fmt.Fprintf(w, "erased at %s, by erasure %d (%s)\n", human.Moment(*f.FinishedAt), f.Erasure, f.Subject)
		}
		fmt.Fprintf(w, "  requested at %s by %s\n", human.Moment(f.RequestedAt), Printable(f.RequestedBy))
		if f.NotBefore != nil {
			fmt.Fprintln(w, "  not before "+human.Moment(*f.NotBefore))
		}
		if f.Reference != "" {
			fmt.Fprintln(w, "  reference "+Printable(f.Reference))
		}
		if f.Dismissed {
			fmt.Fprintln(w, "  later rows with the ID were left, as someone else's")
		}
		for _, receipt := range f.Receipts {
			fmt.Fprintf(w, "  receipt %s, with the hash %s\n", receipt.Path, receipt.SHA256)
		}
	}
}
