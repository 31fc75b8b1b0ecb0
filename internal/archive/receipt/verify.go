package receipt

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/archive/storage"
)

// Trust is what a verifier knows from elsewhere than the archive.
type Trust struct {
	// PublicKeys are all that may have signed. With none, any key passes, and so does a chain that nobody signed.
	PublicKeys []string
	// Includes are the hashes of receipts that must be there.
	Includes []string
}

// Verdict is the result of checking a whole chain.
type Verdict struct {
	Receipts int `json:"receipts"`
	Signed   int `json:"signed"`
	// Newest is the last receipt that agrees with its own seal.
	Newest *Entry `json:"newest,omitempty"`
	// PublicKeys are those that have signed, in the order of their first use.
	PublicKeys []string `json:"public_keys"`
	// KeysChecked is false if no key was given to hold them against.
	KeysChecked bool            `json:"keys_checked"`
	Faults      []*format.Fault `json:"faults"`
}

// Verify reads every receipt, and names each that is missing, edited, or not signed as it should be.
func Verify(ctx context.Context, store storage.Reader, trust Trust) (Verdict, error) {
	// The head is written after its receipt and read before it, so a writer at work makes nothing seem missing.
	newest, headFault, err := readHead(ctx, store)
	if err != nil {
		return Verdict{}, err
	}
	numbers, err := listNumbers(ctx, store)
	if err != nil {
		return Verdict{}, err
	}
	listing, err := readEntries(ctx, store, numbers)
	if err != nil {
		return Verdict{}, err
	}
	v := Verdict{Receipts: len(numbers), PublicKeys: []string{}, KeysChecked: len(trust.PublicKeys) > 0, Faults: listing.Faults}
	if len(numbers) == 0 && headFault != nil && headFault.Kind == format.FaultMissing {
		headFault = &format.Fault{Path: format.ReceiptsFolder, Kind: format.FaultMissing, Detail: "the archive has no receipt at all"}
	}
	if headFault != nil {
		v.Faults = append(v.Faults, headFault)
	}
	if entries := listing.Receipts; len(entries) > 0 {
		v.Newest = &entries[len(entries)-1]
	}
	v.findGaps(numbers, newest)
	v.checkLinks(listing.Receipts, newest)
	v.checkSigners(listing.Receipts, newest, trustAcrossChanges(listing.Receipts, trust.PublicKeys))
	v.checkKeyChanges(listing.Receipts)
	for _, hash := range trust.Includes {
		if !slices.ContainsFunc(listing.Receipts, func(e Entry) bool { return e.SHA256 == hash }) {
			v.Faults = append(v.Faults, &format.Fault{Path: format.ReceiptsFolder, Kind: format.FaultMissing, Detail: "no receipt has the hash " + hash})
		}
	}
	slices.SortStableFunc(v.Faults, func(a, b *format.Fault) int { return strings.Compare(a.Path, b.Path) })
	return v, nil
}

func (v *Verdict) damaged(key, why string, args ...any) {
	v.Faults = append(v.Faults, &format.Fault{Path: key, Kind: format.FaultDamaged, Detail: fmt.Sprintf(why, args...)})
}

func (v *Verdict) findGaps(numbers []int64, newest head) {
	next := int64(1)
	for _, number := range append(slices.Clip(numbers), newest.Newest+1) {
		if number > next {
			fault := &format.Fault{Path: format.ReceiptKey(next), Kind: format.FaultMissing}
			if number > next+1 {
				fault.Detail = "so is each up to " + format.ReceiptKey(number-1)
			}
			v.Faults = append(v.Faults, fault)
		}
		next = number + 1
	}
}

func (v *Verdict) checkLinks(entries []Entry, newest head) {
	for i, e := range entries {
		switch {
		case i+1 < len(entries) && entries[i+1].Number == e.Number+1 && entries[i+1].Previous != e.SHA256:
			v.damaged(e.Path, "it was edited or replaced, for the next receipt records another hash of it")
		case e.Number == newest.Newest && e.SHA256 != newest.NewestSHA256:
			v.damaged(e.Path, "it was edited or replaced, for %s records another hash of it", format.HeadKey)
		}
	}
}

// checkSigners lets unsigned receipts pass only ahead of the first signed one, whose chain of hashes covers them.
func (v *Verdict) checkSigners(entries []Entry, newest head, trusted []string) {
	for _, e := range entries {
		if e.Number == newest.Newest && e.PublicKey != newest.PublicKey {
			v.damaged(format.HeadKey, "it is not signed as the receipt is that it names")
		}
		if e.PublicKey == "" {
			if v.Signed > 0 {
				v.damaged(e.Path, "it has no signature, although an earlier receipt has")
			}
			continue
		}
		if v.Signed++; slices.Contains(v.PublicKeys, e.PublicKey) {
			continue
		}
		if v.PublicKeys = append(v.PublicKeys, e.PublicKey); v.KeysChecked && !slices.Contains(trusted, e.PublicKey) {
			v.damaged(e.Path, "it is the first that is signed by the key %s, which was not given: add --public-key only if you know that key", e.PublicKey)
		}
	}
	if v.KeysChecked && v.Signed == 0 && v.Newest != nil {
		v.damaged(v.Newest.Path, "neither it nor any other receipt is signed: the signatures were stripped, or none was written since the key was set")
	}
}
