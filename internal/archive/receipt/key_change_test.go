package receipt

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/archive/secret"
	"github.com/ebb/ebb/internal/engine/ledger"
)

// changeKeys writes a receipt under the first key, and then the change to the second as edit leaves it.
func (f fixture) changeKeys(edit func(*ledger.KeyChange)) ledger.KeyChange {
	old, _ := secret.Parse(strings.Repeat("1", secret.Size))
	next, _ := secret.Parse(strings.Repeat("2", secret.Size))
	change := NewKeyChange(old, next)
	edit(&change)
	f.write(firstKey, "a")
	require.NoError(f.t, f.book.ReceiptBook.AddEvent(f.t.Context(), ledger.Event{Kind: ledger.EventKey, Detail: ledger.EventDetail{KeyChange: &change}}))
	f.write(secondKey)
	return change
}

func TestEitherKeyVouchesAcrossAChangeAndTheOldOneSignsNothingAfterIt(t *testing.T) {
	f := newFixture(t)
	change := f.changeKeys(func(*ledger.KeyChange) {})
	require.Empty(t, f.faults(trusting(firstKey)))
	require.Empty(t, f.faults(trusting(secondKey)))
	require.Equal(t, []string{"1 damaged", "2 damaged"}, f.faults(trusting(keyOf("3"))))

	// A ledger from before the change learns of it from the receipts.
	f.Exec("DELETE FROM ebb.chain")
	f.happen("b")
	stale := f.writer(f.store, firstKey)
	stale.fingerprint = change.OldKey
	require.ErrorContains(t, stale.writeAll(t.Context()), "has replaced that key")

	stale.fingerprint = "" // as an earlier release would sign
	require.NoError(t, stale.writeAll(t.Context()))
	require.Equal(t, []string{"3 damaged"}, f.faults(trusting(firstKey, secondKey)))
}

func TestAChangeThatTheOldKeyDidNotSignPassesNoTrustOn(t *testing.T) {
	f := newFixture(t)
	f.changeKeys(func(change *ledger.KeyChange) { change.NewKey = "another" })
	require.Equal(t, []string{"2 damaged", "2 damaged"}, f.faults(trusting(firstKey)))
	require.Equal(t, []string{"1 damaged", "2 damaged"}, f.faults(trusting(secondKey)))
}
