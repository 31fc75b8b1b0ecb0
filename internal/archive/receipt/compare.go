package receipt

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/archive/storage"
	"github.com/ebb/ebb/internal/engine/ledger"
)

// Compare holds an archive's receipts against the newest that a ledger remembers, which finds a chain that is whole
// in itself but was rolled back or is another database's. It returns nil if they agree.
//
// If the ledger remembers none at the archive's URL, as for a copy or a moved archive, any of the chains may be the one.
func Compare(ctx context.Context, store storage.Reader, chains []ledger.Chain) (fault *format.Fault, err error) {
	if i := slices.IndexFunc(chains, func(c ledger.Chain) bool { return c.Archive == store.URL() }); i >= 0 {
		chains = chains[i : i+1]
	}
	for _, chain := range chains {
		key := format.ReceiptKey(chain.Number)
		r, err := Read(ctx, store, chain.Number)
		found, faulty := errors.AsType[*format.Fault](format.OrMissing(key, err))
		switch {
		case faulty && found.Kind == format.FaultMissing:
			fault = &format.Fault{Path: key, Kind: format.FaultMissing, Detail: fmt.Sprintf(
				"this database wrote it to %s, so the receipts were rolled back or are another database's: bring the newer ones back", chain.Archive)}
		case faulty:
			fault = found
		case err != nil:
			return nil, err
		case r.SHA256 != chain.SHA256:
			fault = &format.Fault{Path: key, Kind: format.FaultDamaged, Detail: fmt.Sprintf(
				"this database wrote another of that number to %s, so the receipts were replaced or are another database's: bring its own back, or check archive.url", chain.Archive)}
		default:
			return nil, nil
		}
	}
	return fault, nil
}
