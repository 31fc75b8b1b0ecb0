package erase_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/archive/receipt"
	"github.com/ebb/ebb/internal/archive/storage"
	"github.com/ebb/ebb/internal/testkit/ebbtest"
)

// erasureReceipts verifies the whole chain, and returns the receipts of erasures.
func erasureReceipts(t *testing.T, p *ebbtest.Project, url string) (found []*receipt.Receipt) {
	t.Helper()
	store, err := storage.Open(t.Context(), url)
	require.NoError(t, err)
	for number := range ebbtest.Decode[receipt.Verdict](t, p.Ebb(0, "receipts", "verify", "--json")).Newest.Number {
		r, err := receipt.Read(t.Context(), store, number+1)
		require.NoError(t, err)
		if r.Erasure != nil {
			found = append(found, r)
		}
	}
	return found
}
