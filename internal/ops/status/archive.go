package status

import (
	"context"
	"slices"

	"github.com/ebb/ebb/internal/archive"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/postgres"
)

// archiveRefusal says why the archive is another database's, or is "".
// One that is out of reach is only noted, since the workers may have a folder or credentials that this process lacks.
func (s *Status) archiveRefusal(ctx context.Context, book *ledger.Ledger, q Question) string {
	if book == nil || !slices.ContainsFunc(q.Rules, (*plan.Rule).Copies) {
		return ""
	}
	ctx, cancel := context.WithTimeout(ctx, sizeTimeout)
	defer cancel()
	owns := false
	files, err := archive.OpenReader(ctx, q.Policy, book)
	if err == nil {
		owns, err = files.IsOwner(ctx)
	}
	if err != nil {
		s.Notes = append(s.Notes, "whether the archive is this database's is not known: "+postgres.Discreet(err).Error())
	} else if !owns {
		if err := files.CheckOwner(ctx); err != nil {
			return postgres.Discreet(err).Error()
		}
	}
	return ""
}
